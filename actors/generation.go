// Package actors runs a job on protoactor-go. Sources, partitions and sinks are tasks that pass batches, watermarks
// and barriers over channels bounded by credits, and a coordinator takes them through epochs. The package does not
// care where an actor runs: a [Host] says that. Start at [Generation].
//
// This is a part of the engine, and not a stable API: applications run jobs with packages millrace, stream and frame.
package actors

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/spill"
	"github.com/millrace-engine/millrace/internal/tap"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/windowing"
)

// Host is what a process gives a job's actors.
type Host struct {
	System *actor.ActorSystem
	// Locate returns the actor with an identity, on whichever node. If it is nil, all of them are here.
	Locate func(identity string) *actor.PID
	// Chunks keeps the job's snapshots. If it is nil, epochs save no state.
	Chunks snapshot.Chunks
	// DeadLetters takes rows of [DeadLetterColumns].
	DeadLetters connectors.Sink
	Taps        *tap.Set // It can be nil.
	SpillDir    string   // Takes state that does not fit in memory; "" is the system's temporary folder.
	Log         *slog.Logger
	Tuning
}

// Tuning changes how fast a job runs, and never its results. A zero field takes its default.
type Tuning struct {
	Workers     int   // How many chunks of a source are worked on at once.
	ChunkBytes  int   // How much input is in a chunk.
	BatchRows   int   // The most rows that a step is given at once; 0 for no limit.
	MemoryBytes int64 // The process's budget, of which channels take a small share.
	// Spill moves state to disk when the heap nears its budget. Nil is the process's own pool.
	Spill *spill.Pool
}

// NewSystem returns an actor system that logs nothing: tasks report their own failures, and messages to a finished
// generation are expected and can hold users' rows.
func NewSystem() *actor.ActorSystem {
	return actor.NewActorSystem(actor.WithDeadLetterThrottleInterval(time.Microsecond), // Its goroutine lives that long.
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
}

// Generation is one run of a job, from a committed epoch until it ends or fails, as far as this process hosts it.
type Generation struct {
	*Layout
	host   Host
	ctx    context.Context
	cancel context.CancelFunc
	sides  sideTables
	lines  lines
	// failures has the error of each task that failed here, by its number, since a report carries only the text.
	failures sync.Map

	mutex   sync.Mutex
	spawned map[string]*actor.PID
	running sync.WaitGroup
}

// NewGeneration returns a generation with no actor yet.
func NewGeneration(layout *Layout, host Host) *Generation {
	if host.ChunkBytes == 0 {
		host.ChunkBytes = 512 << 10
	}
	if host.Spill == nil {
		host.Spill = spill.Process()
	}
	host.Workers = max(1, host.Workers)
	host.ChunkBytes = min(host.ChunkBytes, host.Spill.ChunkBytes(host.Workers))
	g := &Generation{Layout: layout, host: host, spawned: map[string]*actor.PID{}}
	g.host.Log = Tee(host.Log, g.lines.add)
	if host.Locate == nil {
		g.host.Locate = g.Local
	}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	return g
}

// activate starts a task, unless it has been or the generation is over. It restores its state and then waits for its
// coordinator.
func (g *Generation) activate(task Task) {
	g.spawn(task.Identity, func() actor.Actor {
		base := &taskActor{Generation: g, Task: task, counts: &messages.Counts{Watermark: windowing.Beginning}}
		switch task.Kind {
		case Source:
			base.role = &source{taskActor: base}
		case Partition:
			base.role = &partition{taskActor: base}
		case Sink:
			base.role = &sink{partition: partition{taskActor: base}}
		}
		return base
	})
}

func (g *Generation) spawn(identity string, produce actor.Producer) (running bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.spawned[identity] == nil && g.ctx.Err() == nil {
		g.running.Add(1)
		pid, err := g.host.System.Root.SpawnNamed(actor.PropsFromProducer(produce), identity)
		if err != nil {
			panic(err) // A generation's number is used once.
		}
		g.spawned[identity] = pid
	}
	return g.spawned[identity] != nil
}

// Stop ends the generation's actors here, without an epoch, and waits for them.
func (g *Generation) Stop() {
	g.mutex.Lock()
	g.cancel()
	for _, pid := range g.spawned {
		g.host.System.Root.Stop(pid)
	}
	clear(g.spawned)
	g.mutex.Unlock()
	g.running.Wait()
}

// Local returns the actor with an identity that belongs here, and activates it if it is a task.
func (g *Generation) Local(identity string) *actor.PID {
	if task, isTask := g.Task(identity); isTask {
		g.activate(task)
	}
	return g.host.System.NewLocalPID(identity)
}

// send says nothing once the generation has been stopped, since an application's system may log what finds no actor.
func (g *Generation) send(to *actor.PID, message any) {
	if g.ctx.Err() == nil {
		g.host.System.Root.Send(to, message)
	}
}

// restoredWatermark returns the watermark that a node starts from: the furthest that any partition had come.
func (l *Layout) restoredWatermark(node *dataflow.Node) int64 {
	if node.Feeds != nil {
		node = node.Feeds
	}
	watermark := windowing.Beginning
	if node.State != "" && node.Operator != nil {
		for _, part := range l.saved(node) {
			watermark = max(watermark, part.Watermark)
		}
	}
	// An end of input fires windows that the clock has yet to pass. New rows belong in those again, not in later ones.
	if watermark > windowing.Beginning && watermark < windowing.End && node.FollowsClock() {
		return min(watermark, l.laidOutAtMillis)
	}
	return watermark
}
