package actors

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/windowing"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

const chunkRows = 1000

// clockwork is a source, and its one split, whose chunk number n has rows at n times its stride.
type clockwork struct {
	chunks, strideMillis int64
	read                 atomic.Int64
	gate                 chan struct{} // If set, reading waits for it to close.
}

func (*clockwork) String() string                  { return "clockwork" }
func (*clockwork) ID() string                      { return "clockwork" }
func (*clockwork) Endless() bool                   { return false }
func (*clockwork) Replayable() bool                { return false }
func (*clockwork) Wait(context.Context) error      { return io.EOF }
func (*clockwork) Close() error                    { return nil }
func (*clockwork) Peek() (connectors.Chunk, error) { return nil, nil }

func (c *clockwork) Open(context.Context, connectors.ReadRequest) (connectors.Reader, error) {
	return c, nil
}

func (c *clockwork) Poll() (connectors.Listing, error) {
	return connectors.Listing{Ready: []connectors.Split{c}}, nil
}

func (c *clockwork) Read() (connectors.Fetch, error) {
	if c.gate != nil && c.read.Load() > 0 {
		<-c.gate
	}
	if c.read.Load() == c.chunks {
		return connectors.Fetch{Then: connectors.Drained}, nil
	}
	return connectors.Fetch{Chunk: moment(c.read.Add(1) * c.strideMillis)}, nil
}

type moment int64

func (moment) Origin(int) connectors.Origin { return connectors.Origin{Record: []byte("tick")} }
func (moment) Release()                     {}

func (m moment) Decode(into *column.Batch) ([]connectors.BadRecord, error) {
	for ; into.Len < chunkRows; into.Len++ {
		into.Columns[0].Ints = append(into.Columns[0].Ints, int64(m))
	}
	return nil, nil
}

func (c *clockwork) scan(job *dataflow.Job) *dataflow.Node {
	at := types.Timestamp(3)
	return job.Scan(dataflow.Scan{Table: "t", Source: c, Stored: []types.Field{{Name: "ts", Type: at}}, Columns: []int{0},
		Time: expr.Column(0, "ts", at), Watermark: expr.Column(1, "ts", at)})
}

// tally is a sink that counts rows, once its gate is open.
type tally struct {
	rows atomic.Int64
	gate chan struct{}
}

func (*tally) String() string                 { return "tally" }
func (*tally) Mode() connectors.OutputMode    { return connectors.Append }
func (*tally) Transactional() bool            { return false }
func (*tally) Stage(uint64) ([][]byte, error) { return nil, nil }
func (*tally) Publish([][]byte) error         { return nil }
func (*tally) Close(bool) error               { return nil }

func (s *tally) Open(context.Context, connectors.WriteRequest) (connectors.Writer, error) {
	return s, nil
}

func (s *tally) Write(rows *column.Batch) error {
	if s.gate != nil {
		<-s.gate
	}
	s.rows.Add(int64(rows.Len))
	return nil
}

type noCatalog struct{}

func (noCatalog) Commit(context.Context, *messages.Manifest) error    { return nil }
func (noCatalog) Published(context.Context, *messages.Manifest) error { return nil }

// running is a generation that counts how often its coordinator has polled its tasks.
type running struct {
	*Generation
	*Coordinator
	polls atomic.Int64
}

func start(t *testing.T, job *dataflow.Job) *running {
	layout := NewLayout(job, &messages.Plan{Job: snapshot.NewJobRecord(8), Parallelism: 2})
	r := &running{Generation: NewGeneration(layout, Host{System: NewSystem(), DeadLetters: new(tally), Log: slog.New(slog.DiscardHandler)})}
	t.Cleanup(r.Generation.Stop)
	r.Coordinator = r.Coordinate(Supervision{Catalog: noCatalog{}, EpochInterval: time.Millisecond, PollInterval: time.Millisecond,
		Progress: func(Progress) { r.polls.Add(1) }})
	return r
}

// settle gives the job ample chance to do something that it should not.
func (r *running) settle(t *testing.T) {
	t.Helper()
	enough := r.polls.Load() + 200
	testkit.Eventually(t, "the coordinator to poll", func() bool { return r.polls.Load() > enough })
}

func (r *running) wantRows(t *testing.T, sink *tally, rows int64) {
	t.Helper()
	if outcome := <-r.Done; !outcome.Finished || sink.rows.Load() != rows {
		t.Fatalf("wrote %d rows of %d: %v", sink.rows.Load(), rows, outcome.Err)
	}
}

func TestAStuckSinkStopsTheSourceWithinItsCredit(t *testing.T) {
	job, source, sink := dataflow.NewJob(dataflow.DefaultSettings()), &clockwork{chunks: 3000, strideMillis: 10}, &tally{gate: make(chan struct{})}
	source.scan(job).Write(dataflow.Output{Sink: sink})
	r := start(t, job)
	r.settle(t)
	if bytes := source.read.Load() * chunkRows * 16; bytes > 3<<20 {
		t.Errorf("%d bytes were read for a sink that takes none", bytes)
	}
	close(sink.gate)
	r.wantRows(t, sink, 3000*chunkRows)
}

func TestOneChunkCanFanOutFarBeyondAnyBuffer(t *testing.T) {
	job, sink := dataflow.NewJob(dataflow.DefaultSettings()), new(tally)
	scan := (&clockwork{chunks: 2, strideMillis: 10}).scan(job)
	scan.Windows(nil, dataflow.Window{Time: scan.Refs()[1], Fixed: windowing.Hopping(2*time.Second, time.Millisecond)}).Write(dataflow.Output{Sink: sink})
	start(t, job).wantRows(t, sink, 2*chunkRows*2000)
}

func TestASourceWaitsForAnotherThatIsFarBehind(t *testing.T) {
	job, sink := dataflow.NewJob(dataflow.DefaultSettings()), new(tally)
	fast, slow := &clockwork{chunks: 500, strideMillis: 1000}, &clockwork{chunks: 500, strideMillis: 1000, gate: make(chan struct{})}
	job.Union(fast.scan(job), slow.scan(job)).Write(dataflow.Output{Sink: sink})
	r := start(t, job)
	r.settle(t)
	if ahead := fast.read.Load(); ahead > 30 {
		t.Errorf("one source read %d chunks while the other was at its first", ahead)
	}
	close(slow.gate)
	r.wantRows(t, sink, 1000*chunkRows)
}

func TestAPanicFailsTheJobWithItsStack(t *testing.T) {
	job := dataflow.NewJob(dataflow.DefaultSettings())
	scan := (&clockwork{chunks: 50, strideMillis: 1}).scan(job)
	step := scan.Calc(nil, scan.Refs())
	step.Operator = func(operators.Env) operators.Operator {
		return consumer(func(*column.Batch) error { panic(errors.New("millstone")) })
	}
	step.Write(dataflow.Output{Sink: new(tally)})
	if err := (<-start(t, job).Done).Err; !IsPermanent(err) || !strings.Contains(err.Error(), "millstone") || !strings.Contains(err.Error(), "actors_test.go") {
		t.Errorf("got %v", err)
	}
}

func TestAGapInAChannelFailsTheGeneration(t *testing.T) {
	job, source := dataflow.NewJob(dataflow.DefaultSettings()), &clockwork{chunks: 5, strideMillis: 1, gate: make(chan struct{})}
	defer close(source.gate)
	source.scan(job).Write(dataflow.Output{Sink: new(tally)})
	r := start(t, job)
	r.send(r.Local(r.Tasks[1].Identity), &messages.Delivery{Sequence: 1 << 40})
	if err := (<-r.Done).Err; err == nil || IsPermanent(err) || !strings.Contains(err.Error(), "lost a message") {
		t.Errorf("got %v", err)
	}
}
