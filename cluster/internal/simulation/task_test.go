package simulation

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/messages"
)

// task models a source, a partition or a sink. What it holds is rows: a source those that it has yet to read, a
// partition those of its open window, and a sink those of the epoch under way.
type task struct {
	*generation
	number       int
	node, second *node
	held         []int
	over         bool

	aligned map[int]bool // The senders whose barrier has come.
	blocked []func()     // What they have sent since.
}

const (
	unread = "unread"
	window = "window"
	output = "output"
)

func (t *task) state() string {
	switch {
	case t.number < t.sources:
		return unread
	case t.number < t.sink():
		return window
	}
	return output
}

func (t *task) owner(state string, row int) int {
	if state == unread {
		return row % t.sources
	}
	return t.sources + row/7%t.partitions
}

func (t *task) report(event messages.Report_Event, epoch uint64, parts ...*messages.Part) {
	report := &messages.Report{Task: uint32(t.number), Event: event, Epoch: epoch, Parts: parts}
	t.send(t.node, t.leader, "control", func() {
		t.protocol.Hear(report)
		if t.random.IntN(10) == 0 {
			t.protocol.Hear(report) // A repeat must do no harm.
		}
		t.act()
	})
}

func (t *task) open() {
	t.aligned = map[int]bool{}
	for row := range t.rows {
		if t.record.Committed == nil && t.owner(unread, row) == t.number {
			t.held = append(t.held, row)
		}
	}
	if t.number == t.sink() && !t.takeOverOutside() {
		return
	}
	for _, part := range catalog.Needed(t.record) {
		if part.State != t.state() || part.State == output {
			continue
		}
		for _, row := range t.fetch(part) {
			if t.owner(part.State, row) == t.number {
				t.held = append(t.held, row)
			}
		}
	}
	t.report(messages.Report_READY, 0)
	if t.number >= t.sink() { // A sink here is never behind, so the sources alone say when the job has finished.
		t.report(messages.Report_EXHAUSTED, 0)
	}
}

func (t *task) fetch(part *messages.Part) []int {
	for _, id := range part.Holders {
		if rows, found := t.nodes[id].disk[part.Sections[0].Name]; found {
			return rows
		}
	}
	if t.current == t.generation {
		t.fail("committed state is lost")
	}
	return nil
}

func (t *task) fenced() bool { return t.outside.generation > t.record.Generation && !t.noSinkFence }

func (t *task) takeOverOutside() bool {
	if t.fenced() {
		return false
	}
	t.outside.generation = t.record.Generation
	for _, part := range catalog.Needed(t.record) {
		if part.Output {
			t.publishPart(t.record.Committed.Epoch)
		}
	}
	clear(t.outside.staged)
	return true
}

func (t *task) publishPart(epoch uint64) {
	staged, isStaged := t.outside.staged[epoch]
	published, isPublished := t.outside.published[epoch]
	switch {
	case t.job().Record.Committed.GetEpoch() < epoch:
		t.fail("epoch %d is published before it commits", epoch)
	case isPublished && isStaged && !slices.Equal(staged, published):
		t.fail("the published part of epoch %d has changed", epoch)
	case isStaged:
		t.outside.published[epoch] = staged
		delete(t.outside.staged, epoch)
	case !isPublished:
		t.fail("the committed part of epoch %d is lost", epoch)
	}
}

func (t *task) publish(epoch uint64) {
	if t.number == t.sink() && t.fenced() {
		return
	}
	if _, staged := t.outside.staged[epoch]; t.number == t.sink() && staged {
		t.publishPart(epoch)
	}
	t.report(messages.Report_PUBLISHED, epoch)
}

func (t *task) read() {
	switch {
	case t.over:
	case len(t.held) == 0:
		t.report(messages.Report_EXHAUSTED, 0)
	default:
		t.emit(t.owner(window, t.held[0]), t.held[:1])
		t.held = t.held[1:]
		t.after(t.random.Int64N(3*maxDelay), t.node, t.boots[t.node], t.read)
	}
}

func (t *task) emit(to int, rows []int) {
	receiver := t.tasks[to]
	t.channel(receiver, "rows", func() {
		if receiver.held = slices.Concat(receiver.held, rows); receiver.state() == window && len(receiver.held) >= 3 {
			receiver.fire()
		} else if receiver.state() == output {
			receiver.report(messages.Report_HAS_OUTPUT, 0)
		}
	})
}

func (t *task) fire() {
	if len(t.held) > 0 {
		t.emit(t.sink(), t.held)
		t.held = nil
	}
}

// channel sends something that waits at the receiver while that is aligning a barrier which this task has sent.
func (t *task) channel(to *task, kind string, take func()) {
	var arrive func()
	arrive = func() {
		if to.aligned[t.number] {
			to.blocked = append(to.blocked, arrive)
		} else {
			take()
		}
	}
	t.send(t.node, to.node, kind, arrive)
}

func (t *task) receivers() (receivers []*task) {
	switch t.state() {
	case unread:
		return append(slices.Clone(t.tasks[t.sources:t.sink()]), t.tasks[t.sink()+1])
	case window:
		return t.tasks[t.sink():]
	}
	return t.tasks[t.number+1:]
}

func (t *task) senders() int {
	switch {
	case t.state() == window:
		return t.sources
	case t.number == t.sink():
		return t.partitions
	}
	return len(t.tasks) - 1
}

// pass sends a barrier on, and captures the task's state.
func (t *task) pass(barrier *messages.Barrier) {
	if t.over = barrier.Last; t.state() == window && barrier.Last && t.protocol.Finished() {
		t.fire()
	}
	for _, receiver := range t.receivers() {
		t.channel(receiver, "barrier", func() { receiver.align(t.number, barrier) })
	}
	part, rows := &messages.Part{State: t.state(), Output: t.state() == output}, t.held
	if part.Output && len(rows) > 0 {
		if t.fenced() {
			return
		}
		t.outside.staged[barrier.Epoch], t.held = rows, nil
	}
	if len(rows) == 0 {
		t.report(messages.Report_CAPTURED, barrier.Epoch, part)
		return
	}
	t.store(part, rows, barrier.Epoch)
}

func (t *task) store(part *messages.Part, rows []int, epoch uint64) {
	name := fmt.Sprint(t.record.Generation, "/", epoch, "/", t.number)
	part.Sections, part.Holders, t.node.disk[name] = []*messages.Section{{Name: name}}, []string{t.node.id, t.second.id}, rows
	t.send(t.node, t.second, "copy", func() {
		if !t.oneCopy {
			t.second.disk[name] = rows
		}
		t.send(t.second, t.node, "copy", func() { t.report(messages.Report_CAPTURED, epoch, part) })
	})
}

func (t *task) align(sender int, barrier *messages.Barrier) {
	if t.aligned[sender] = true; len(t.aligned) < t.senders() {
		return
	}
	t.pass(barrier)
	clear(t.aligned)
	blocked := t.blocked
	t.blocked = nil
	for _, arrive := range blocked {
		arrive()
	}
}
