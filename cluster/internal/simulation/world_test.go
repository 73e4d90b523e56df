package simulation

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/millrace-engine/millrace/cluster/internal/placement"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/windowing"
)

// flaws takes safeguards out, to show that the checks would notice.
type flaws struct{ noCatalogFence, noSinkFence, oneCopy bool }

// world is a cluster with one job, whose input is the numbers below rows and whose output should be each of them once.
type world struct {
	flaws
	random *rand.Rand
	now    int64
	events windowing.Timers[func()]

	rows    int
	nodes   map[string]*node
	catalog *messages.Catalog
	current *generation
	outside outside

	messages map[string]int // Between nodes, by kind.
	failure  error
}

type node struct {
	id          string
	boot        int   // Rises with each crash, which ends its actors.
	frozenUntil int64 // While it is frozen or down.
	backlog     []func()
	disk        map[string][]int // Nil once it is wiped.
	lastArrival map[*node]int64  // Links keep their order.
}

// outside is the system that the sink writes to. Staged parts are named by epoch, and only the latest generation to
// have opened can change them.
type outside struct {
	generation        uint64
	staged, published map[uint64][]int
}

const jobName = "job"

func newWorld(seed uint64, nodes, rows int, f flaws) *world {
	w := &world{flaws: f, random: rand.New(rand.NewPCG(seed, 0)), rows: rows, nodes: map[string]*node{}, messages: map[string]int{},
		outside: outside{staged: map[uint64][]int{}, published: map[uint64][]int{}}}
	for range nodes {
		w.addNode()
	}
	w.apply(&messages.Command{Change: &messages.Command_Submit_{Submit: &messages.Command_Submit{Record: &messages.JobRecord{Id: jobName}}}})
	return w
}

func (w *world) addNode() {
	id := fmt.Sprint("n", len(w.nodes))
	w.nodes[id] = &node{id: id, disk: map[string][]int{}, lastArrival: map[*node]int64{}}
}

func (w *world) job() *messages.Job { return w.catalog.Jobs[jobName] }

func (w *world) fail(format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf("at %d: %s", w.now, fmt.Sprintf(format, args...))
	}
}

func (w *world) apply(command *messages.Command) bool {
	if command.Job = jobName; w.noCatalogFence {
		command.Generation = w.catalog.GetJobs()[jobName].GetRecord().GetGeneration()
	}
	var err error
	w.catalog, err = catalog.Apply(w.catalog, command)
	w.messages["catalog"] += len(w.nodes) - 1
	return err == nil
}

// after runs an action on a node, later, unless the given start of the node has ended by then.
func (w *world) after(delay int64, on *node, boot int, action func()) {
	w.events.Set(w.now+delay, func() {
		on.backlog = append(on.backlog, func() {
			if on.boot == boot {
				action()
			}
		})
		w.work(on)
	})
}

// work does what has fallen due on a node, in order, once it is not frozen.
func (w *world) work(on *node) {
	if on.frozenUntil > w.now {
		w.events.Set(on.frozenUntil, func() { w.work(on) })
		return
	}
	for ; len(on.backlog) > 0; on.backlog = on.backlog[1:] {
		on.backlog[0]()
	}
}

func (w *world) live() (ids []string) {
	for _, id := range slices.Sorted(maps.Keys(w.nodes)) {
		if w.nodes[id].frozenUntil <= w.now {
			ids = append(ids, id)
		}
	}
	return ids
}

func (w *world) pick(ids []string) *node { return w.nodes[ids[w.random.IntN(len(ids))]] }

// restart begins a generation, as a leader would that has noticed trouble. The one before is told nothing.
func (w *world) restart() {
	live, job := w.live(), w.job()
	if !catalog.Active(job) {
		return
	}
	reachable := len(live) >= 2
	for _, part := range catalog.Needed(job.Record) {
		reachable = reachable && slices.ContainsFunc(part.Holders, func(id string) bool { return slices.Contains(live, id) })
	}
	if !reachable {
		w.events.Set(w.now+patience, w.restart)
		return
	}
	shape := shape{sources: len(live), partitions: max(12, 4*len(live))}
	if len(live) < 10 {
		shape.partitions = 1 + w.random.IntN(5)
	}
	plan := placement.Place(jobName, shape.slots(), live, live, placement.Plan{Owners: job.Placement.GetOwners(), Copies: job.Placement.GetCopies()})
	w.apply(&messages.Command{Generation: job.Record.Generation,
		Change: &messages.Command_Begin{Begin: &messages.Placement{Owners: plan.Owners, Copies: plan.Copies}}})
	w.current = newGeneration(w, shape, plan, w.pick(live))
}

// The simulation's time is in ticks, of which a message takes up to maxDelay.
const (
	maxDelay      = 100
	epochInterval = 300
	patience      = 400
)

// fault does one harmful thing. All but a join are noticed after a while, and a new generation then starts.
func (w *world) fault() {
	live := w.live()
	if len(live) == 0 {
		return
	}
	victim, outage := w.pick(live), w.now+w.random.Int64N(8*patience)
	switch w.random.IntN(7) {
	case 0: // A crash.
		victim.boot, victim.frozenUntil = victim.boot+1, outage
	case 1: // Of every node.
		for _, n := range w.nodes {
			n.boot, n.frozenUntil = n.boot+1, max(n.frozenUntil, outage)
		}
	case 2, 3: // A pause, after which its actors carry on as if nothing had happened.
		victim.frozenUntil = outage
	case 4:
		w.current.severed[[2]*node{victim, w.pick(live)}] = true
	case 5:
		w.wipe(victim)
	case 6:
		w.addNode()
		w.current.stop()
		return
	}
	w.events.Set(w.now+w.random.Int64N(patience), w.restart)
}

// wipe loses a disk. Two copies allow for one such loss until an epoch has replaced what it held.
func (w *world) wipe(victim *node) {
	for _, part := range catalog.Needed(w.job().Record) {
		if slices.ContainsFunc(part.Holders, func(id string) bool { return w.nodes[id].disk == nil }) {
			return
		}
	}
	if w.current.lostDisk {
		return
	}
	w.current.lostDisk = true
	victim.boot, victim.frozenUntil, victim.disk = victim.boot+1, windowing.End/4, nil
	w.addNode()
}

// run plays out a schedule with some faults, and checks the output.
func (w *world) run(faults int) error {
	const limit = 1 << 24
	w.restart()
	for at := int64(0); faults > 0; faults-- {
		at += w.random.Int64N(6 * epochInterval)
		w.events.Set(at, w.fault)
	}
	for w.failure == nil && w.events.Earliest() < limit {
		w.now = w.events.Earliest()
		event, _ := w.events.Pop(w.now)
		event()
	}
	if w.job().State != messages.JobState_FINISHED {
		w.fail("the job is stuck")
	}
	var output []int
	for _, part := range w.outside.published {
		output = append(output, part...)
	}
	if slices.Sort(output); len(output) != w.rows || len(slices.Compact(output)) != w.rows {
		w.fail("%d rows were published, of %d", len(output), w.rows)
	}
	return w.failure
}
