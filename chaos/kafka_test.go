//go:build unix

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-engine/millrace/internal/kafkatest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

// ownBroker is a broker that one test has to itself, and so can kill.
type ownBroker struct {
	*kafkatest.Broker
	t    *testing.T
	port int
}

func startBroker(t *testing.T, port int) ownBroker {
	kafkatest.Connect(t) // Where there is one broker, there can be another.
	b := ownBroker{t: t, port: port}
	t.Cleanup(func() { b.control("stop") })
	b.control("start")
	b.Broker = kafkatest.At(t, fmt.Sprint("127.0.0.1:", port))
	return b
}

func (b ownBroker) control(verb string) {
	b.t.Helper()
	command := exec.Command("../.ci/servers/kafka", verb)
	command.Env = append(os.Environ(), fmt.Sprint("KAFKA_PORT=", b.port))
	if output, err := command.CombinedOutput(); err != nil {
		b.t.Fatalf("cannot %s Kafka: %v\n%s", verb, err, output)
	}
}

// topics is the model's job from a topic of CSV to topics of JSON.
type topics struct {
	ownBroker
	dir                string
	producer, consumer *kgo.Client

	mutex  sync.Mutex
	random *rand.Rand
	events []event
	failed error // The first input that was not written.

	rows map[string]map[result]int
}

const inputTopic, inputPartitions = "events", 4

func newTopics(b ownBroker, dir string) *topics {
	w := &topics{ownBroker: b, dir: dir, random: seeded(inputStream), rows: map[string]map[result]int{}}
	b.Create(inputTopic, inputPartitions)
	for _, table := range tables {
		w.rows[b.Create(table, 2)] = map[result]int{}
	}
	w.producer = b.Client(kgo.MaxBufferedRecords(1<<20), kgo.UnknownTopicRetries(-1))
	w.consumer = b.Client(kgo.ConsumeTopics(tables...), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(200*time.Millisecond))
	must(b.t, w.feed(100))
	return w
}

func (w *topics) args(endless bool) []string {
	options := func(format, topic string) string {
		return fmt.Sprintf("'connector' = 'kafka', 'properties.bootstrap.servers' = '%s', 'format' = '%s', 'topic' = '%s'", w.Address, format, topic)
	}
	source, path := options("csv", inputTopic)+", 'scan.startup.mode' = 'earliest-offset', 'properties.group.id' = 'chaos'", filepath.Join(w.dir, "watch.sql")
	if must(w.t, w.producer.Flush(w.t.Context())); !endless {
		source, path = source+", 'scan.bounded.mode' = 'latest-offset'", filepath.Join(w.dir, "finish.sql")
	}
	testkit.WriteFile(w.t, path, modelScript(300*time.Millisecond, source, func(table string) string { return options("json", table) }, extra{}))
	return []string{path}
}

func (w *topics) feed(rows int) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for range rows {
		id := len(w.events)
		w.events = append(w.events, newEvent(w.random, int64(id)))
		record := &kgo.Record{Topic: inputTopic, Partition: int32(id % inputPartitions), Value: []byte(strings.TrimSpace(w.events[id].csv()))}
		w.producer.Produce(context.Background(), record, func(_ *kgo.Record, err error) {
			if w.mutex.Lock(); w.failed == nil {
				w.failed = err
			}
			w.mutex.Unlock()
		})
	}
	return w.failed
}

func (w *topics) fed() int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return len(w.events)
}

// published takes in what a consumer of committed records has been given.
func (w *topics) published() int {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 10*time.Millisecond)
	defer cancel()
	for record := range w.consumer.PollFetches(ctx).RecordsAll() {
		w.count(w.rows, record)
	}
	return len(w.rows["raw_rows"])
}

func (w *topics) count(rows map[string]map[result]int, record *kgo.Record) {
	w.t.Helper()
	var row result
	must(w.t, json.Unmarshal(record.Value, &row))
	if rows[record.Topic][row]++; rows[record.Topic][row] > 1 {
		w.t.Fatalf("wrong output: %s repeats %+v at offset %d of partition %d", record.Topic, row, record.Offset, record.Partition)
	}
}

// audit has nothing to look for until the end, since a log does not change.
func (w *topics) audit() { w.published() }

func (w *topics) check() {
	w.t.Helper()
	final := map[string]map[result]int{}
	for _, table := range tables {
		final[table] = map[result]int{}
		for _, record := range w.Settled(table) {
			w.count(final, record)
		}
	}
	compareWithModel(w.t, w.events, final)
	w.t.Logf("checked %d rows, %d windows and %d sessions", len(final["raw_rows"]), len(final["windows"]), len(final["sessions"]))
}

func (w *topics) faults() []fault {
	faults := []fault{
		{"restart-broker", func(*trial) { w.control("restart") }},
		{"restart-broker-in-transaction", func(tr *trial) {
			n := tr.reach("in-transaction", "stop")
			w.control("restart")
			tr.release(n)
			tr.freeze(n)()
		}},
		{"kill-in-transaction", func(tr *trial) { tr.killAt("in-transaction") }},
		{"freeze-in-transaction", func(tr *trial) { tr.freezeAt("in-transaction") }},
		// The node has read that its epoch is not out yet, and wakes when it is.
		{"freeze-after-marker", func(tr *trial) {
			tr.awaitWhole()
			first := tr.reach("before-publish", "kill")
			heal := tr.kill(first)
			tr.release(first)
			tr.arm("after-marker", "stop")
			heal()
			n := tr.awaitTrip("after-marker")
			tr.awaitProgress()
			tr.awaitProgress()
			tr.release(n)
			tr.freeze(n)()
		}},
	}
	return append(faults, matching(`^(freeze-before-publish|kill-after-publish)$`, processFaults())...)
}

// With -faults, it goes on to that many of all the faults that there are.
func TestKafkaToKafkaSurvivesFaults(t *testing.T) {
	t.Parallel()
	const port = 19192
	broker := startBroker(t, port)
	f := newFleet(t).found(3)
	w := newTopics(broker, f.dir)
	tr := f.begin(w)
	tr.endure(len(w.faults()), w.faults())
	onlyInFiles := regexp.MustCompile(`-after-(fence|inherit)$`)
	tr.endure(*faultCount, append(w.faults(), slices.DeleteFunc(processFaults(), func(f fault) bool { return onlyInFiles.MatchString(f.name) })...))
	tr.endure(1, matching(`^savepoint$`, processFaults()))
	tr.finish()
}
