//go:build unix

package kafka

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/millrace-engine/millrace/internal/kafkatest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestCommittedEpochOutlastsTheTransactionTimeout(t *testing.T) {
	for _, failpoint := range []string{"before-publish", "after-marker", "in-transaction", "after-publish"} {
		t.Run(failpoint, func(t *testing.T) {
			r := newRig(t)
			from, to, markers := r.Topic(1), r.Topic(2), kafkatest.Name()
			r.Write(from, 0, ids(1, 10)...)
			script := strings.Replace(r.copying(from, to, fromStart), `'5000'`, `'3000', 'sink.marker-topic' = '`+markers+`'`, 1)
			r.arm(failpoint)
			r.start(script).Expect(t, -1)
			if seen := len(r.Records(to)); seen > 0 && failpoint != "after-publish" {
				t.Fatalf("%d records are out before their transaction has committed", seen)
			}
			time.Sleep(4500 * time.Millisecond) // The broker looks for transactions that have timed out once a second.
			r.run(script, "--once")
			r.want(r.Values(to), ids(1, 10)...)
		})
	}
}

func TestLatestOffsetSkipsNothingAfterTheFirstStart(t *testing.T) {
	for name, end := range map[string]func(*rig, *testkit.Process){"stopped": (*rig).stop, "killed": func(_ *rig, p *testkit.Process) { p.Kill() }} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			from, to, group := r.Topic(2), r.Topic(1), kafkatest.Name()
			r.Write(from, 0, ids(100, 101)...)
			r.Write(from, 1, ids(102, 104)...)
			// No epoch comes due by the clock, so the kill is before the first that has any row.
			script := strings.Replace(r.copying(from, to, `'scan.startup.mode' = 'latest-offset'`, `'properties.group.id' = '`+group+`'`), "100 ms", "1 h", 1)
			p := r.start(script)
			r.awaitCommit(p, group, from, 1, 3)
			r.Write(from, 0, ids(1, 3)...)
			end(r, p)
			r.Write(from, 0, ids(4, 6)...)
			r.Write(from, 1, ids(7, 10)...)
			r.run(script, "--once")
			r.want(r.Values(to), ids(1, 10)...)
		})
	}
}

func TestNothingIsReadUntilTheStartIsSaved(t *testing.T) {
	r := newRig(t)
	topic := r.Topic(1)
	r.Write(topic, 0, ids(1, 3)...)
	r.arm("before-commit")
	r.want(lines(r.start(r.table("t", "id INT", topic, fromStart)+"SELECT * FROM t;", "--data-dir", "state").Expect(t, -1)))
}

func TestAddedPartitionsAreReadFromTheirFirstRows(t *testing.T) {
	r := newRig(t)
	from, to, group := r.Topic(1), r.Topic(1), kafkatest.Name()
	script := r.copying(from, to, `'scan.startup.mode' = 'latest-offset'`, `'properties.group.id' = '`+group+`'`,
		`'scan.topic-partition-discovery.interval' = '1 s'`)
	p := r.start(script)
	r.awaitCommit(p, group, from, 0, 0)
	r.Grow(from, 2)
	r.Write(from, 1, ids(1, 5)...)
	r.awaitRecords(p, to, 5)
	r.stop(p)
	r.Grow(from, 3)
	r.Write(from, 2, ids(6, 10)...)
	r.run(script, "--once")
	r.want(r.Values(to), ids(1, 10)...)
}

func TestPatternFindsTopicsThatComeLater(t *testing.T) {
	r := newRig(t)
	prefix, to := kafkatest.Name(), r.Topic(1)
	script := r.copying("", to, `'topic-pattern' = '`+prefix+`-\d'`, `'scan.startup.mode' = 'latest-offset'`, `'scan.topic-partition-discovery.interval' = '300 ms'`)
	r.run(script, "--once") // There is no topic yet.
	r.Write(r.Create(prefix+"-1", 1), 0, ids(1, 2)...)
	p := r.start(script)
	r.awaitRecords(p, to, 2)
	r.Write(r.Create(prefix+"-22", 1), 0, ids(100, 100)...)
	r.Write(r.Create(prefix+"-2", 1), 0, ids(3, 4)...)
	r.awaitRecords(p, to, 4)
	r.stop(p)
	r.want(r.Values(to), ids(1, 4)...)
}

const goOn = `'scan.on-data-loss' = 'continue'`

func TestDeletedRecordsStopTheJob(t *testing.T) {
	r := newRig(t)
	from, to := r.Topic(1), r.Topic(1)
	r.Write(from, 0, ids(1, 3)...)
	r.run(r.copying(from, to, fromStart), "--once")
	r.Write(from, 0, ids(4, 10)...)
	var first kadm.Offsets
	first.AddOffset(from, 0, 7, -1)
	_, err := r.Admin.DeleteRecords(t.Context(), first)
	r.Check(err)
	r.fails(r.copying(from, to, fromStart), "topic "+from+", partition 0: offsets 3 to 6 were deleted before they were read")
	r.run(r.copying(from, to, fromStart, goOn), "--once")
	r.want(r.Values(to), append(ids(1, 3), ids(8, 10)...)...)
}

func TestRecreatedTopicStopsTheJob(t *testing.T) {
	for _, running := range []bool{false, true} {
		t.Run(fmt.Sprint("running=", running), func(t *testing.T) {
			r := newRig(t)
			from, to := r.Topic(1), r.Topic(1)
			r.Write(from, 0, ids(1, 3)...)
			p := r.start(r.copying(from, to, fromStart))
			if r.awaitRecords(p, to, 3); running {
				r.Check(p.Process.Signal(syscall.SIGSTOP))
			} else {
				r.stop(p)
			}
			_, err := r.Admin.DeleteTopic(t.Context(), from)
			r.Check(err)
			testkit.Eventually(t, "the topic to go", func() bool {
				topics, err := r.Admin.ListTopics(t.Context())
				return err == nil && !topics.Has(from)
			})
			r.Write(r.Create(from, 1), 0, ids(4, 10)...)
			if running {
				r.Check(p.Process.Signal(syscall.SIGCONT))
			} else {
				p = r.start(r.copying(from, to, fromStart))
			}
			r.failed(p, "was deleted and created again; what partition 0 of the old one had from offset 3 on is gone")
			r.run(r.copying(from, to, fromStart, goOn), "--once")
			r.want(r.Values(to), ids(1, 10)...)
		})
	}
}

const (
	timed       = "id INT, millis BIGINT, ts AS TO_TIMESTAMP_LTZ(millis, 3), WATERMARK FOR ts AS ts"
	countWindow = "SELECT COUNT(*) AS n FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' SECOND)) GROUP BY window_start, window_end;"
)

func at(millis ...int) (values []string) {
	for _, m := range millis {
		values = append(values, fmt.Sprintf(`{"millis":%d}`, m))
	}
	return values
}

func TestPartitionWithNoRowsDoesNotHoldWindows(t *testing.T) {
	r := newRig(t)
	topic := r.Topic(3)
	r.Write(topic, 0, at(100, 200, 1500)...)
	r.Write(topic, 1, at(300, 1600)...)
	p := r.start(r.table("t", timed, topic, fromStart) + countWindow)
	r.await(p, "a window", func() bool { return len(lines(p)) > 0 })
	r.want(lines(p), `{"n":3}`)
}

// The job's standard output is a pipe that is read slowly, with pauses longer than the idle timeout. One partition
// has few records and the other many, so that the second would be late if it were ever taken for idle.
func TestBacklogIsNeverIdle(t *testing.T) {
	const windows, dense = 200, 200
	r := newRig(t)
	topic, padding := r.Topic(3), strings.Repeat("x", 200)
	var few, many []string
	for window := range windows {
		few = append(few, at(window*1000)...)
		many = append(many, slices.Repeat([]string{fmt.Sprintf(`{"millis":%d,"padding":"%s"}`, window*1000, padding)}, dense)...)
	}
	r.Write(topic, 0, append(few, at(windows*1000)...)...)
	r.Write(topic, 1, append(many, at(windows*1000)...)...)
	script := "SET 'table.exec.source.idle-timeout' = '1 s';\n" + r.table("t", "padding STRING, "+timed, topic, fromStart) +
		r.table("counts", "n BIGINT", r.Create(topic+"-counts", 1), `'sink.delivery-guarantee' = 'at-least-once'`) +
		"CREATE TABLE slow (padding STRING) WITH ('connector' = 'print');\n" +
		"EXECUTE STATEMENT SET BEGIN INSERT INTO slow SELECT padding FROM t; INSERT INTO counts " + countWindow + " END;"
	command := r.command(script)
	command.Stdout = &slowWriter{pauses: 3}
	p := testkit.StartCommand(t, command)
	r.awaitRecords(p, topic+"-counts", windows)
	r.stop(p)
	r.want(r.Values(topic+"-counts"), slices.Repeat([]string{fmt.Sprintf(`{"n":%d}`, dense+1)}, windows)...)
}

type slowWriter struct{ pauses, written int }

func (w *slowWriter) Write(data []byte) (int, error) {
	if w.written += len(data); w.pauses > 0 && w.written > 1<<20 {
		w.pauses, w.written = w.pauses-1, 0
		time.Sleep(1500 * time.Millisecond)
	}
	return len(data), nil
}

func TestCutOffMessageIsNamedAndCanBeSetAside(t *testing.T) {
	r := newRig(t)
	from, to := r.Topic(2), r.Topic(1)
	r.Write(from, 1, ids(1, 4)...)
	p := r.start(r.copying(from, to, fromStart))
	r.awaitRecords(p, to, 4)
	r.Write(from, 1, slices.Concat(ids(5, 6), []string{`{"id":`}, ids(7, 10))...)
	r.failed(p, "topic "+from+", partition 1, offset 6: ")
	r.run(r.copying(from, to, fromStart, `'on-error' = 'dead-letter'`), "--once", "--data-dir", ".millrace")
	r.want(r.Values(to), ids(1, 10)...)

	type letter struct {
		Source, Record string
		Line           int
	}
	got := testkit.PublishedRows[letter](t, filepath.Join(r.dir, ".millrace", "dead-letters"))
	if !slices.Equal(got, []letter{{"topic " + from + ", partition 1", `{"id":`, 6}}) {
		t.Errorf("the dead letters are %v", got)
	}
}
