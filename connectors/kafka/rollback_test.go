package kafka

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/millrace-engine/millrace/internal/kafkatest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

// operate runs a command on the directory of a job that has stopped.
func (r *rig) operate(code int, args ...string) *testkit.Process {
	r.t.Helper()
	return testkit.Start(r.t, r.dir, append(args, "--data-dir", ".millrace")...).Expect(r.t, code)
}

func (r *rig) lastEpoch() string {
	return strconv.Itoa(testkit.Rows[struct{ Epoch int }](r.t, r.operate(0, "epochs", "job", "--format", "json").Out.String())[0].Epoch)
}

func (r *rig) deleteBefore(topic string, partition int32, offset int64) {
	var first kadm.Offsets
	first.AddOffset(topic, partition, offset, -1)
	_, err := r.Admin.DeleteRecords(r.t.Context(), first)
	r.Check(err)
}

func TestARollbackNeedsTheRecordsThatItWouldReadAgain(t *testing.T) {
	r := newRig(t)
	from, to := r.Topic(1), r.Topic(1)
	var epochs []string
	read := func(partition, id int) {
		r.Write(from, partition, ids(id, id)...)
		r.run(r.copying(from, to, fromStart), "--once")
		epochs = append(epochs, r.lastEpoch())
	}
	for id := range 3 {
		read(0, id)
	}
	r.deleteBefore(from, 0, 2)
	r.failed(r.operate(1, "rollback", "job", epochs[0]), "offsets 1 to 1 have been deleted")
	r.operate(0, "rollback", "job", epochs[1], "--dry-run")

	r.Grow(from, 2)
	read(1, 3)
	read(0, 4)
	r.deleteBefore(from, 1, 1)
	r.failed(r.operate(1, "rollback", "job", epochs[2]), "partition 1: offsets 0 to 0 have been deleted")
	r.operate(0, "rollback", "job", epochs[3], "--dry-run")

	_, err := r.Admin.DeleteTopic(t.Context(), from)
	r.Check(err)
	r.Create(from, 2)
	r.failed(r.operate(1, "rollback", "job", epochs[3]), "was deleted and created again")
}

func TestWhatARollbackSaysOfEachSinkIsTrue(t *testing.T) {
	r := newRig(t)
	from, copies, totals, changes, group := r.Topic(2), r.Topic(1), r.Topic(1), r.Topic(1), kafkatest.Name()
	const upserts, counting = `'connector' = 'upsert-kafka'`, " SELECT id % 10, COUNT(*) FROM input GROUP BY id % 10;"
	script := "SET 'execution.checkpointing.interval' = '100 ms';" + r.table("input", "id INT", from, fromStart, `'properties.group.id' = '`+group+`'`) +
		r.table("copies", "id INT", copies) + r.table("changes", "k INT, n BIGINT", changes, `'format' = 'debezium-json'`) +
		r.table("totals", "k INT PRIMARY KEY NOT ENFORCED, n BIGINT", totals, upserts, `'key.format' = 'csv'`, `'value.format' = 'csv'`) +
		"CREATE TABLE files (id INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');" +
		"EXECUTE STATEMENT SET BEGIN INSERT INTO copies SELECT id FROM input; INSERT INTO files SELECT id FROM input;" +
		"INSERT INTO totals" + counting + "INSERT INTO changes" + counting + "END"
	inFiles := func() (rows []string) {
		for _, path := range testkit.Published(filepath.Join(r.dir, "out")) {
			rows = append(rows, strings.Fields(testkit.ReadFile(t, path))...)
		}
		return rows
	}
	api := testkit.FreeAddress(t)
	ask := func(args ...string) string {
		return testkit.Run(t, r.dir, append(args, "--server", api)...).Out.String()
	}

	r.Write(from, 0, ids(1, 2)...)
	r.run(script, "--once")
	good, goodTotals, goodChanges := r.lastEpoch(), r.Values(totals), r.Values(changes)
	r.Write(from, 0, ids(11, 11)...)
	r.Write(from, 1, ids(3, 3)...)
	r.run(script, "--once")
	laterTotals, laterChanges := r.Values(totals)[len(goodTotals):], r.Values(changes)[len(goodChanges):]
	r.want(laterTotals, "1,2", "3,1")

	job := r.start(script, "--http", api)
	r.await(job, "the console", func() bool { return strings.Contains(job.Err.String(), "the console is at") })
	r.await(job, "the job", func() bool { return strings.Contains(ask("jobs"), "running") })
	foretold, said := ask("rollback", "job", good, "--dry-run"), ask("rollback", "job", good)
	if !strings.Contains(said, "were moved to out/.withdrawn") || strings.Replace(foretold, "would be", "were", 1) != said {
		t.Errorf("a dry run said:\n%s\nand the rollback:\n%s", foretold, said)
	}
	for sink, want := range map[string]string{
		copies:       "the rows of later epochs stay, and will be repeated",
		totals:       "it is sent the whole result again when the job resumes",
		changes:      "the changes of later epochs stay and are not retracted, and their input will make changes again",
		"out (json)": "the rows of later epochs, in ",
	} {
		if !strings.Contains(said, fmt.Sprint(sink, ": ", want)) {
			t.Errorf("of %s, it does not say %q:\n%s", sink, want, said)
		}
	}
	all, later := append(ids(1, 3), ids(11, 11)...), append(ids(3, 3), ids(11, 11)...)
	r.want(inFiles(), ids(1, 2)...)
	r.want(r.Values(copies), all...)
	job.Kill()

	r.run(script, "--once")
	r.want(inFiles(), all...)
	r.want(r.Values(copies), slices.Concat(all, later)...)
	r.want(r.Values(changes), slices.Concat(goodChanges, laterChanges, laterChanges)...)
	resent := map[string]string{}
	for _, record := range r.Settled(totals)[len(goodTotals)+len(laterTotals):] {
		resent[string(record.Key)] = string(record.Value)
	}
	r.want(slices.Collect(maps.Values(resent)), "1,2", "2,1", "3,1")
}
