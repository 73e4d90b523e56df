package actors

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/millrace-engine/millrace/internal/failpoint"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Catalog records a job's epochs. Both of its methods refuse a generation that is not the latest.
type Catalog interface {
	// Commit is the one write that decides whether an epoch happened.
	Commit(context.Context, *messages.Manifest) error
	// Published notes that the committed epoch has no output left to publish.
	Published(context.Context, *messages.Manifest) error
}

// Supervision is how a generation is coordinated.
type Supervision struct {
	Catalog       Catalog
	EpochInterval time.Duration // 0 takes only the last epoch.
	FirstInterval time.Duration // Before the first epoch, if that differs.
	// Progress, if set, is called every PollInterval, on the coordinator's goroutine.
	Progress     func(Progress)
	PollInterval time.Duration
}

// Outcome is how a generation ended.
type Outcome struct {
	Progress
	Finished bool // It read all of its input. If not, and there is no error, it was asked to stop.
	Err      error
	Earlier  *messages.Counts // Of the generations that the same run took before this one.
}

// Total adds up the counts of the whole run.
func (o Outcome) Total() *messages.Counts {
	return Sum([]*messages.Counts{o.Earlier, o.Progress.Total()})
}

// Coordinator is a handle on the actor that takes a generation through its epochs.
type Coordinator struct {
	// Done gets the outcome. The generation's actors are still there until [Generation.Stop].
	Done <-chan Outcome

	generation *Generation
	pid        *actor.PID
}

// Coordinate starts the generation's coordinator here, which sets the tasks going.
func (g *Generation) Coordinate(supervision Supervision) *Coordinator {
	done := make(chan Outcome, 1)
	c := &coordinator{Generation: g, Supervision: supervision, done: done,
		protocol: snapshot.NewProtocol(g.plan.Job, len(g.Tasks), g.numbers(Source), g.numbers(Sink)),
		observer: newObserver(g.Layout, supervision)}
	if !g.spawn(g.Coordinator(), func() actor.Actor { return c }) {
		done <- Outcome{Err: errStopped}
	}
	return &Coordinator{Done: done, generation: g, pid: g.Local(g.Coordinator())}
}

// Stop asks for a last epoch, after which the generation ends.
func (c *Coordinator) Stop() { c.generation.send(c.pid, stopRequest{}) }

// Abandon ends the generation with an error and no further epoch.
func (c *Coordinator) Abandon(cause error) { c.generation.send(c.pid, abandonRequest{cause: cause}) }

// AbandonUnlessEnding is like Abandon, but lets a last epoch that is under way finish.
func (c *Coordinator) AbandonUnlessEnding(cause error) {
	c.generation.send(c.pid, abandonRequest{cause: cause, spareLast: true})
}

type (
	stopRequest    struct{}
	abandonRequest struct {
		cause     error
		spareLast bool
	}
	epochDue     struct{}
	epochRequest struct{}
	pollDue      struct{}
	catalogWrite struct{ err error }
)

var errStopped = errors.New("the generation was stopped")

// coordinator carries out what a [snapshot.Protocol] decides.
type coordinator struct {
	*Generation
	Supervision
	protocol *snapshot.Protocol
	done     chan<- Outcome

	self                  *actor.PID
	tasks                 []*actor.PID
	observer              *observer
	manifest              *messages.Manifest
	began                 time.Time     // When the last epoch did.
	capture               time.Duration // The longest that a task took to capture it.
	epochTimer, pollTimer *time.Timer
	writing               sync.WaitGroup
	stopping, over        bool
}

// Receive implements [actor.Actor].
func (c *coordinator) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		c.start(ctx.Self())
	case *actor.Stopped:
		c.end(Outcome{Err: errStopped})
		c.epochTimer.Stop()
		c.pollTimer.Stop()
		c.writing.Wait()
		c.running.Done()
		return
	case *messages.Report:
		c.hear(message)
	case catalogWrite:
		if message.err != nil {
			c.end(Outcome{Err: message.err})
		}
		c.protocol.Stored()
	case epochRequest:
		c.protocol.Request()
	case epochDue:
		c.protocol.Due()
	case stopRequest:
		c.protocol.Stop()
		c.stopping = true
	case abandonRequest:
		if !message.spareLast || !c.protocol.Barrier().Last {
			c.end(Outcome{Err: message.cause})
		}
	case pollDue:
		c.poll()
	}
	for acted := true; acted && !c.over; {
		acted = c.act(c.protocol.Next())
	}
}

func (c *coordinator) start(self *actor.PID) {
	const never = time.Duration(math.MaxInt64)
	c.self = self
	for _, task := range c.Tasks {
		c.tasks = append(c.tasks, c.host.Locate(task.Identity))
	}
	c.tell(&messages.Poll{}, Sink, Partition, Source) // A task is activated by its first message.
	c.epochTimer = time.AfterFunc(never, func() { c.send(self, epochDue{}) })
	c.pollTimer = time.AfterFunc(never, func() { c.send(self, pollDue{}) })
	if c.Progress != nil {
		c.pollTimer.Reset(c.PollInterval)
	}
}

func (c *coordinator) hear(report *messages.Report) {
	if int(report.Task) >= len(c.Tasks) {
		return
	}
	c.observer.hear(report)
	c.capture = max(c.capture, time.Duration(report.CaptureNanos))
	if report.Event != messages.Report_FAILED {
		c.protocol.Hear(report)
	} else if local, here := c.failures.Load(int(report.Task)); here {
		c.end(Outcome{Err: local.(error)})
	} else if err := errors.New(report.Failure); report.Permanent {
		c.end(Outcome{Err: permanent{err}})
	} else {
		c.end(Outcome{Err: err})
	}
}

func (c *coordinator) act(action snapshot.Action) (acted bool) {
	if action == snapshot.Wait {
		return false
	}
	c.observer.see(action, c.manifest, time.Now())
	switch action {
	case snapshot.StartTasks:
		c.began = time.Now()
		c.tell(&messages.Start{}, Sink, Partition, Source)
		c.scheduleEpoch(cmp.Or(c.FirstInterval, c.EpochInterval))
		c.poll()
	case snapshot.BeginEpoch:
		c.epochTimer.Stop()
		c.began, c.capture = time.Now(), 0
		c.tell(c.protocol.Barrier(), Sink, Source)
	case snapshot.Commit:
		c.manifest = c.protocol.Manifest()
		if c.host.Chunks != nil {
			c.describeStates(c.manifest)
		}
		c.manifest.TakenAtMillis = c.began.UnixMilli()
		failpoint.Reach("before-commit")
		c.write(c.Catalog.Commit)
	case snapshot.Publish:
		failpoint.Reach("after-commit")
		unsafe := c.host.Chunks == nil && Sum(c.observer.epoch.Tasks).WaitingRows > 0
		c.tell(&messages.Publish{Epoch: c.manifest.Epoch, Unsafe: unsafe, Stopping: c.stopping}, Sink, Source)
	case snapshot.RecordPublished:
		c.write(c.Catalog.Published)
	case snapshot.EndEpoch:
		c.scheduleEpoch(c.EpochInterval)
	case snapshot.Finish:
		c.end(Outcome{Finished: c.protocol.Finished()})
	}
	return true
}

// scheduleEpoch spaces epochs out so that no task spends over a twentieth of its time capturing.
func (c *coordinator) scheduleEpoch(interval time.Duration) {
	if interval > 0 {
		c.epochTimer.Reset(time.Until(c.began.Add(max(interval, 20*c.capture))))
	}
}

func (c *coordinator) tell(message any, kinds ...Kind) {
	for _, kind := range kinds {
		for _, task := range c.numbers(kind) {
			c.send(c.tasks[task], message)
		}
	}
}

func (c *coordinator) write(to func(context.Context, *messages.Manifest) error) {
	manifest := c.manifest
	c.writing.Go(func() { c.send(c.self, catalogWrite{to(c.ctx, manifest)}) })
}

func (c *coordinator) poll() {
	if c.Progress != nil && !c.over {
		c.Progress(c.observer.progress(c.protocol.Awaited()))
		for _, task := range c.observer.toPoll(time.Now()) {
			c.send(c.tasks[task], &messages.Poll{})
		}
		c.pollTimer.Reset(c.PollInterval)
	}
}

func (c *coordinator) end(outcome Outcome) {
	if !c.over {
		c.over, outcome.Progress = true, c.observer.progress(nil)
		c.done <- outcome
	}
}
