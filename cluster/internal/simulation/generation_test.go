package simulation

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/cluster/internal/placement"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// shape is a job of one keyed stage. Its tasks are numbered: the sources, the partitions, the sink, the dead letters.
type shape struct{ sources, partitions int }

func (s shape) sink() int { return s.sources + s.partitions }

func (s shape) slots() (slots []placement.Slot) {
	for stage, tasks := range []int{s.sources, s.partitions, 1, 1} {
		for partition := range tasks {
			slots = append(slots, placement.Slot{Name: fmt.Sprint(stage, "/", partition), Stage: fmt.Sprint(stage)})
		}
	}
	return slots
}

// generation is a coordinator around the real protocol, and its model tasks.
type generation struct {
	*world
	shape
	record   *messages.JobRecord
	protocol *snapshot.Protocol
	leader   *node
	boots    map[*node]int
	tasks    []*task
	severed  map[[2]*node]bool
	lostDisk bool
}

func newGeneration(w *world, s shape, plan placement.Plan, leader *node) *generation {
	g := &generation{world: w, shape: s, record: w.job().Record, leader: leader, boots: map[*node]int{}, severed: map[[2]*node]bool{}}
	for _, n := range w.nodes {
		g.boots[n] = n.boot
	}
	var sources []int
	for number, slot := range s.slots() {
		g.tasks = append(g.tasks, &task{generation: g, number: number, node: w.nodes[plan.Owners[slot.Name]], second: w.nodes[plan.Copies[slot.Name]]})
		if number < s.sources {
			sources = append(sources, number)
		}
	}
	g.protocol = snapshot.NewProtocol(g.record, len(g.tasks), sources, []int{s.sink(), s.sink() + 1})
	for _, t := range g.tasks {
		g.send(leader, t.node, "control", t.open)
	}
	return g
}

// send delivers in order, or from some point on not at all.
func (g *generation) send(from, to *node, kind string, deliver func()) {
	if g.severed[[2]*node{from, to}] {
		return
	}
	if from != to {
		g.messages[kind]++
	}
	to.lastArrival[from] = max(to.lastArrival[from]+1, g.now+g.random.Int64N(maxDelay))
	g.after(to.lastArrival[from]-g.now, to, g.boots[to], deliver)
}

func (g *generation) coordinate(delay int64, event func()) {
	g.after(delay, g.leader, g.boots[g.leader], func() {
		event()
		g.act()
	})
}

func (g *generation) stop() { g.coordinate(0, g.protocol.Stop) }

func (g *generation) act() {
	for {
		switch barrier := g.protocol.Barrier; g.protocol.Next() {
		case snapshot.Wait:
			return
		case snapshot.StartTasks:
			g.tell(g.tasks[:g.sources], (*task).read)
			g.scheduleEpoch()
		case snapshot.BeginEpoch:
			started := barrier()
			g.tell(g.tasks[:g.sources], func(t *task) { t.pass(started) })
		case snapshot.Commit:
			g.write(&messages.Command{Change: &messages.Command_Commit{Commit: g.protocol.Manifest()}})
		case snapshot.Publish:
			epoch := barrier().Epoch
			g.tell(slices.Concat(g.tasks[:g.sources], g.tasks[g.sink():]), func(t *task) { t.publish(epoch) })
		case snapshot.RecordPublished:
			g.write(&messages.Command{Change: &messages.Command_Published{Published: barrier().Epoch}})
		case snapshot.EndEpoch:
			g.scheduleEpoch()
		case snapshot.Finish:
			if g.protocol.Finished() {
				g.write(&messages.Command{Change: &messages.Command_End_{End: &messages.Command_End{State: messages.JobState_FINISHED}}})
			} else if g.current == g {
				g.restart()
			}
		}
	}
}

func (g *generation) scheduleEpoch() { g.coordinate(epochInterval, g.protocol.Due) }

func (g *generation) tell(tasks []*task, do func(*task)) {
	for _, t := range tasks {
		g.send(g.leader, t.node, "control", func() { do(t) })
	}
}

// write reaches the catalog even if the leader is lost meanwhile, which may then never learn that it did.
func (g *generation) write(command *messages.Command) {
	command.Generation = g.record.Generation
	g.events.Set(g.now+g.random.Int64N(2*maxDelay), func() {
		if g.apply(command) {
			g.coordinate(g.random.Int64N(maxDelay), g.protocol.Stored)
		}
	})
}
