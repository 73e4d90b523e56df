package backfill

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors/blackhole"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/kafkatest"
	"github.com/millrace-engine/millrace/internal/linked"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

func TestAGoJobHasNoLateRows(t *testing.T) {
	type event struct{ At time.Time }
	dir := t.TempDir()
	testkit.WriteFile(t, filepath.Join(dir, "in", "1.csv"), "2024-01-01 00:01:00\n2024-01-01 00:09:00\n2024-01-01 00:01:01\n2024-01-01 00:00:00\n")
	job := stream.NewJob("j")
	events := stream.From(job, "t", file.Watch[event](filepath.Join(dir, "in"), csv.Format(), time.Hour), stream.EventTime(func(e event) time.Time { return e.At }, 0))
	panes := stream.Aggregate(events.WindowAll(windowing.Tumbling(time.Minute)), "count", agg.Count[event]())
	stream.Map(panes, "n", func(p stream.Pane[struct{}, int64]) int64 { return p.Value }).To("counts", blackhole.Discard[int64]())
	b := Backfill{From: "2024-01-01 00:01:00", Into: filepath.Join(dir, "history")}
	if err := b.Job(t.Context(), (*bridge.Job)(job).Graph()); err != nil {
		t.Fatal(err)
	}
	if outcome := (*bridge.Job)(job).Run(t.Context(), engine.Options{DeadLetterDir: dir}); outcome.Err != nil {
		t.Fatal(outcome.Err)
	}
	type row struct{ Value int }
	if rows := testkit.PublishedRows[row](t, filepath.Join(b.Into, "counts")); !slices.Equal(rows, []row{{2}, {1}}) {
		t.Errorf("got %v, want 2 and 1", rows)
	}
}

func TestKafkaIsReadFromItsStartAndItsGroupIsLeftAlone(t *testing.T) {
	broker := kafkatest.Connect(t)
	in, live, rebuilt, group := broker.Topic(2), broker.Topic(1), broker.Topic(1), kafkatest.Name()
	broker.Write(in, 0, "1", "2")
	broker.Write(in, 1, "4")
	script := fmt.Sprintf(`
		CREATE TABLE t (n INT) WITH ('connector' = 'kafka', 'properties.bootstrap.servers' = '%s', 'format' = 'csv', 'topic' = '%s',
			'properties.group.id' = '%s', 'scan.startup.mode' = 'latest-offset');
		CREATE TABLE total (n INT) WITH ('connector' = 'kafka', 'properties.bootstrap.servers' = '%[1]s', 'format' = 'csv', 'topic' = '%[4]s');
		INSERT INTO total SELECT SUM(n) FROM t`, broker.Address, in, group, live)
	b := Backfill{Options: map[string]map[string]string{"total": {"topic": rebuilt}}}
	jobs, err := b.Script(t.Context(), "job.sql", script, sql.Config{Registry: linked.Registry()})
	if err == nil {
		err = engine.Run(t.Context(), jobs[0], engine.Options{DeadLetterDir: t.TempDir()}).Err
	}
	broker.Check(err)
	if got, inLive := broker.Values(rebuilt), broker.Values(live); !slices.Equal(got, []string{"7"}) || len(inLive) > 0 {
		t.Errorf("got %q, and %q in the live topic; want only 7", got, inLive)
	}
	if offsets, err := broker.Admin.FetchOffsets(t.Context(), group); len(offsets) > 0 {
		t.Errorf("the group has the offsets %v (%v)", offsets, err)
	}
}
