package kafka

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/kafkatest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

// history is a job with a row in each of January's first three days, and markers that hold up no other test.
func (r *rig) history(sink string) string {
	from := r.Topic(1)
	r.Write(from, 0, `{"id":1,"ts":"2024-01-01 12:00:00"}`, `{"id":2,"ts":"2024-01-02 12:00:00"}`, `{"id":3,"ts":"2024-01-03 12:00:00"}`)
	return r.table("input", "id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts", from, fromStart) + sink + "INSERT INTO output SELECT id FROM input"
}

func (r *rig) ownMarkers(topic string) string {
	return r.table("output", "id INT", topic, `'sink.marker-topic' = '`+kafkatest.Name()+`'`, `'properties.transaction.timeout.ms' = '2000'`)
}

func (r *rig) backfill(script string, flags ...string) *testkit.Process {
	command := r.command(script, flags...)
	command.Args[1] = "backfill"
	return testkit.StartCommand(r.t, command)
}

func (r *rig) killed(p *testkit.Process) {
	r.t.Helper()
	if testkit.Eventually(r.t, "a failpoint", p.Exited); p.ProcessState.Exited() {
		r.t.Fatalf("it was not killed: %s", &p.Err)
	}
}

func TestABackfillNeedsAnEmptyTopic(t *testing.T) {
	r := newRig(t)
	rebuilt := r.Topic(3)
	script, elsewhere := r.history(r.ownMarkers(r.Topic(1))), "--set=output.topic="+rebuilt
	r.arm("in-transaction")
	r.killed(r.backfill(script, elsewhere))
	r.backfill(script, elsewhere).Expect(t, 0)
	r.failed(r.backfill(script, elsewhere), "is not empty")
	r.want(r.Values(rebuilt), ids(1, 3)...)
	r.backfill(script, elsewhere, "--allow-repeats").Expect(t, 0)
	r.want(r.Values(rebuilt), slices.Repeat(ids(1, 3), 2)...)

	script = r.history(r.table("output", "id INT PRIMARY KEY NOT ENFORCED", r.Topic(1),
		`'connector' = 'upsert-kafka'`, `'key.format' = 'json'`, `'value.format' = 'json'`))
	r.backfill(script, elsewhere).Expect(t, 0)
}

func TestABackfillInPlaceIsNotPublishedTwice(t *testing.T) {
	r := newRig(t)
	live := r.Topic(2)
	r.Write(live, 0, ids(0, 0)...)
	script := r.history(r.ownMarkers(live))
	for _, point := range []string{"in-transaction", "after-publish"} {
		r.arm(point)
		r.killed(r.backfill(script, "--in-place", "--to=2024-01-03"))
	}
	r.failed(r.backfill(script, "--in-place", "--to=2024-01-03"), "from the beginning to 2024-01-03 00:00:00")
	r.failed(r.backfill(script, "--in-place", "--from=2024-01-02"), "could be doubled")
	r.failed(r.backfill(script, "--in-place", "--from=2024-01-03", "--set=output.sink.delivery-guarantee=at-least-once"), "leaves no marker")
	r.backfill(script, "--in-place", "--from=2024-01-03").Expect(t, 0)
	r.want(r.Values(live), ids(0, 3)...)

	other := r.Topic(1) // It shares the markers.
	r.backfill(strings.ReplaceAll(script, live, other), "--in-place", "--to=2024-01-03").Expect(t, 0)
	r.want(r.Values(other), ids(1, 2)...)
}
