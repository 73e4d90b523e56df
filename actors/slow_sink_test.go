package actors

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

func TestARationFollowsItsWriter(t *testing.T) {
	const ms = time.Millisecond
	type cost struct{ fixed, row time.Duration }
	for name, c := range map[string]struct {
		costs       []cost // One after another.
		least, most int
	}{
		"a fast writer gets whole batches":           {[]cost{{0, 50 * time.Nanosecond}}, 100_000, 1 << 30},
		"a slow one gets few rows":                   {[]cost{{0, 5 * ms}}, 8, 40},
		"a long round trip is shared among many":     {[]cost{{300 * ms, 10 * time.Microsecond}}, 50_000, 1 << 30},
		"one that slows down gets fewer":             {[]cost{{0, time.Microsecond}, {0, 5 * ms}}, 8, 40},
		"one whose round trip grows is not starved":  {[]cost{{ms, time.Microsecond}, {500 * ms, time.Microsecond}}, 50_000, 1 << 30},
		"one that recovers gets whole batches again": {[]cost{{0, 5 * ms}, {0, 50 * time.Nanosecond}}, 100_000, 1 << 30},
	} {
		speed := newWriteSpeed()
		for _, cost := range c.costs {
			for range 300 {
				speed.wrote(speed.rows, cost.fixed+time.Duration(speed.rows)*cost.row)
			}
		}
		if speed.rows < c.least || speed.rows > c.most {
			t.Errorf("%s: the ration is %d", name, speed.rows)
		}
	}
}

func TestAFastPublisherSoonHasNoRation(t *testing.T) {
	speed := newPublishSpeed()
	var epochs []int
	for ; !speed.fast && len(epochs) < 10; speed.published(speed.rows, 20*time.Millisecond+time.Duration(speed.rows)*time.Microsecond) {
		epochs = append(epochs, speed.rows)
	}
	if !slices.Equal(epochs, []int{16, 257, 4113}) {
		t.Errorf("its epochs had %v rows", epochs)
	}
	if speed.published(3, 20*time.Millisecond); !speed.fast {
		t.Error("an epoch with few rows made it slow")
	}
}

// hoard is a sink that holds a kibibyte for each row, until it is staged.
type hoard struct {
	tally
	staged atomic.Int64
}

func (*hoard) Transactional() bool { return true }
func (h *hoard) HeldBytes() int    { return int(h.rows.Load()-h.staged.Load()) << 10 }

func (h *hoard) Open(context.Context, connectors.WriteRequest) (connectors.Writer, error) {
	return h, nil
}

func (h *hoard) Stage(uint64) ([][]byte, error) {
	h.staged.Store(h.rows.Load())
	return nil, nil
}

// stuckCatalog commits nothing until it is opened.
type stuckCatalog struct {
	noCatalog
	open chan struct{}
}

func (c stuckCatalog) Commit(ctx context.Context, _ *messages.Manifest) error {
	select {
	case <-c.open:
	case <-ctx.Done():
	}
	return nil
}

func TestUnpublishedOutputIsCappedWhileAnEpochCommits(t *testing.T) {
	const chunks = 1000
	job, sink, catalog := dataflow.NewJob(dataflow.DefaultSettings()), new(hoard), stuckCatalog{open: make(chan struct{})}
	(&clockwork{chunks: chunks, strideMillis: 10}).scan(job).Write(dataflow.Output{Sink: sink})
	layout := NewLayout(job, &messages.Plan{Job: snapshot.NewJobRecord(8), Parallelism: 2})
	r := &running{Generation: NewGeneration(layout, Host{System: NewSystem(), DeadLetters: new(tally), Log: slog.New(slog.DiscardHandler)})}
	t.Cleanup(r.Generation.Stop)
	r.Coordinator = r.Coordinate(Supervision{Catalog: catalog, PollInterval: time.Millisecond, Progress: func(Progress) { r.polls.Add(1) }})

	testkit.Eventually(t, "the sink to fill again", func() bool { return sink.staged.Load() > 0 && sink.HeldBytes() > maxHeldBytes })
	if r.settle(t); sink.HeldBytes() > maxHeldBytes+chunkRows<<10 {
		t.Errorf("it holds %d bytes", sink.HeldBytes())
	}
	close(catalog.open)
	r.wantRows(t, &sink.tally, chunks*chunkRows)
}
