//go:build unix

package chaos

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/postgrestest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

// database is the model's job from a topic of CSV to tables that have no key, and so would show any repeat.
type database struct {
	*topics
	schema  *postgrestest.Schema
	restart func()
	raw     int
}

func newDatabase(input *topics, port int) *database {
	w := &database{topics: input}
	w.schema, w.restart = postgrestest.Own(w.t, port)
	for _, table := range tables {
		w.schema.Exec("CREATE TABLE " + table + " (start int8 DEFAULT 0, key int8 DEFAULT 0, n int8 DEFAULT 0, ids int8)")
	}
	return w
}

var outputTopic = regexp.MustCompile(`'connector' = 'kafka'[^)]*'format' = 'json', 'topic' = '(\w+)'`)

// args returns the job from Kafka to Kafka, with a table in place of each output.
func (w *database) args(endless bool) []string {
	args := w.topics.args(endless)
	script := testkit.ReadFile(w.t, args[0])
	testkit.WriteFile(w.t, args[0], outputTopic.ReplaceAllString(script, postgrestest.Options(w.schema.Address, w.schema.Name, "${1}")))
	return args
}

func (w *database) published() int {
	w.t.Helper()
	var rows, distinct int
	_, err := fmt.Sscanf(w.schema.Rows("SELECT count(*), count(DISTINCT ids) FROM raw_rows")[0], "%d|%d", &rows, &distinct)
	if must(w.t, err); rows != distinct || rows < w.raw {
		w.t.Fatalf("wrong output: raw_rows has %d rows with %d ids, and had %d before", rows, distinct, w.raw)
	}
	w.raw = rows
	return rows
}

func (w *database) audit() { w.published() }

func (w *database) check() {
	w.t.Helper()
	final := map[string]map[result]int{}
	for _, table := range tables {
		final[table] = map[result]int{}
		for _, row := range testkit.Rows[result](w.t, strings.Join(w.schema.Rows("SELECT to_json(t) FROM "+table+" t"), "\n")+"\n") {
			final[table][row]++
		}
	}
	compareWithModel(w.t, w.events, final)
	w.t.Logf("checked %d rows, %d windows and %d sessions", len(final["raw_rows"]), len(final["windows"]), len(final["sessions"]))
}

func (w *database) faults() []fault {
	return append([]fault{
		{"restart-database", func(*trial) { w.restart() }},
		{"restart-database-in-transaction", func(tr *trial) {
			n := tr.reach("in-transaction", "stop")
			w.restart()
			tr.release(n)
			tr.freeze(n)()
		}},
		// The node holds the marker's lock, and wakes when its heir has published.
		{"freeze-in-transaction", func(tr *trial) { tr.freezeAt("in-transaction") }},
	}, matching(`^(freeze-before-publish|kill-after-publish)$`, processFaults())...)
}

// With -faults, it goes on to that many of all the faults that there are.
func TestKafkaToPostgresSurvivesFaults(t *testing.T) {
	t.Parallel()
	const kafkaPort, postgresPort = 19292, 15632
	postgrestest.Connect(t)
	broker := startBroker(t, kafkaPort)
	f := newFleet(t).found(3)
	w := newDatabase(newTopics(broker, f.dir), postgresPort)
	tr := f.begin(w)
	tr.endure(len(w.faults()), w.faults())
	onlyInFiles := regexp.MustCompile(`-after-(fence|inherit)$`)
	tr.endure(*faultCount, slices.Concat(w.faults(), matching(`^(restart-broker|kill-in-transaction)$`, w.topics.faults()),
		slices.DeleteFunc(processFaults(), func(f fault) bool { return onlyInFiles.MatchString(f.name) })))
	tr.endure(1, matching(`^savepoint$`, processFaults()))
	tr.finish()
}
