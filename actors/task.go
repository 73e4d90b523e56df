package actors

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/failpoint"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// role is what sets sources, partitions and sinks apart.
type role interface {
	// open restores the task's state.
	open() error
	receive(message any) error
	// work does all that can be done without waiting. It follows every message.
	work() error
	// measure brings up to date the counts that are worked out only when someone asks.
	measure()
	// close is called even if open failed.
	close() error
}

// taskActor is the life that every task shares: it opens, works until it fails or is stopped, and closes. It never
// restarts, since state is only ever restored for a whole generation.
type taskActor struct {
	*Generation
	Task
	role role

	self, coordinator *actor.PID
	outlet            *outlet
	counts            *messages.Counts
	stopwatch         stopwatch
	started, failed   bool
	flushCost         time.Duration // What the barrier in hand has cost for state that is on disk.
	ticker            *time.Timer
	background        sync.WaitGroup
}

// tick wakes a task that watches the clock.
type tick struct{}

// stored is the end of a capture's write.
type stored struct {
	report *messages.Report
	err    error
}

// Receive implements [actor.Actor].
func (t *taskActor) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started:
		t.self, t.coordinator = ctx.Self(), t.host.Locate(t.Coordinator())
	case *actor.Stopping:
		return
	case *actor.Stopped:
		t.stop()
		return
	}
	if t.failed {
		return
	}
	t.stopwatch.start(t.counts)
	defer func() { t.stopwatch.stop(t.counts, t.outlet.paused()) }()
	if err := guarded(t.Label, func() error { return t.handle(ctx.Message()) }); err != nil {
		t.failed, err = true, t.job.Hide(err)
		t.failures.Store(t.number, err)
		t.report(&messages.Report{Event: messages.Report_FAILED, Failure: err.Error(), Permanent: IsPermanent(err)})
	}
}

func (t *taskActor) handle(message any) (err error) {
	switch message := message.(type) {
	case *actor.Started:
		t.outlet = newOutlet(t)
		if err = t.role.open(); err == nil {
			t.report(&messages.Report{Event: messages.Report_READY})
		}
	case *messages.Start:
		t.started = true
		err = t.role.receive(message)
	case *messages.Poll:
		t.role.measure()
		t.report(&messages.Report{})
	case *messages.Credit:
		err = t.outlet.credit(message)
	case stored:
		if err = message.err; err == nil {
			t.report(message.report)
		}
	default:
		err = t.role.receive(message)
	}
	if err != nil || !t.started {
		return err
	}
	return t.role.work()
}

func (t *taskActor) stop() {
	defer t.running.Done()
	if t.ticker != nil {
		t.ticker.Stop()
	}
	t.background.Wait()
	if err := guarded(t.Label, t.role.close); err != nil {
		t.host.Log.Warn("could not close", "step", t.Label, "error", err)
	}
}

func (t *taskActor) report(report *messages.Report) {
	report.Task, report.Counts = uint32(t.number), proto.CloneOf(t.counts)
	report.Lines = t.lines.take()
	t.send(t.coordinator, report)
}

// tickAfter asks for one tick.
func (t *taskActor) tickAfter(delay time.Duration) {
	t.ticker = time.AfterFunc(delay, func() { t.send(t.self, tick{}) })
}

// capture has save collect the task's share of an epoch, and writes that while the task goes on.
func (t *taskActor) capture(epoch uint64, save func(*snapshot.Capture) ([]*messages.Part, error)) error {
	t.role.measure()
	report := &messages.Report{Event: messages.Report_CAPTURED, Epoch: epoch, AtBarrier: proto.CloneOf(t.counts)}
	const flushShare = 5 // Flushes also do the job's work, so they may take this many times the share that captures do.
	report.CaptureNanos, t.flushCost = int64(t.flushCost/flushShare), 0
	if t.host.Chunks == nil {
		t.report(report)
		return nil
	}
	began := time.Now()
	capture := &snapshot.Capture{Generation: t.plan.Job.Generation, Epoch: epoch, Task: uint32(t.number)}
	const maxHeldBytes = 16 << 20 // Or a large snapshot would be a second copy of the state.
	capture.Stream(t.ctx, t.host.Chunks, min(t.host.Spill.CaptureBytes(), maxHeldBytes))
	parts, err := save(capture)
	if err = cmp.Or(err, capture.Err()); err != nil {
		return err
	}
	report.Parts, report.CaptureNanos = parts, report.CaptureNanos+int64(time.Since(began))
	t.background.Go(func() {
		holders, err := t.host.Chunks.Put(t.ctx, capture)
		failpoint.Reach("after-snapshot")
		for _, part := range parts {
			part.Holders = holders
		}
		t.send(t.self, stored{report, err})
	})
	return nil
}

// permanent is an error that is in the job or its data.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks an error that no retry can cure.
func Permanent(err error) error { return permanent{err} }

// IsPermanent reports whether running the job again would only fail in the same way.
func IsPermanent(err error) bool {
	return errors.As(err, new(permanent)) || errors.As(err, new(connectors.Permanent))
}

// guarded turns a panic into the failure of one job.
func guarded(step string, do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = permanent{fmt.Errorf("panic in %q: %v\n%s", step, cause, debug.Stack())}
		}
	}()
	return do()
}
