package actors

import (
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/windowing"
)

// inlet is the receiving ends of a task's channels. It checks their order, aligns their barriers and combines their
// watermarks. What it holds is bounded by the senders' credits.
type inlet struct {
	*Generation
	inputs    []input
	queue     []delivery
	held      []delivery // What came after a barrier that other inputs have yet to send.
	aligned   int
	ended     int
	exhausted int
	rows      int // In the queue, or held.
	frontier  *windowing.Frontier
}

type input struct {
	from     *actor.PID
	output   uint32
	place    int
	owed     uint64 // Credit that has yet to be given back.
	sequence uint64
	blocked  bool
	ended    bool
}

func newInlet(t *taskActor) *inlet {
	in := &inlet{Generation: t.Generation, frontier: windowing.NewFrontier(windowing.Beginning)}
	for _, e := range t.stage.in {
		for _, sender := range t.Tasks[e.from.firstTask:][:e.from.partitions] {
			in.frontier.Hold(len(in.inputs), windowing.Beginning)
			in.inputs = append(in.inputs, input{from: t.host.Locate(sender.Identity), output: uint32(e.firstOutput + t.Partition), place: e.place})
		}
	}
	return in
}

// accept queues a delivery. A gap means that a link lost something, from which only a new generation recovers.
func (in *inlet) accept(d delivery) error {
	if int(d.Input) >= len(in.inputs) || d.Sequence != in.inputs[d.Input].sequence {
		return fmt.Errorf("channel %d lost a message before number %d", d.Input, d.Sequence)
	}
	in.inputs[d.Input].sequence++
	if d.Rows != nil {
		d.batch = borrowBatch()
		if err := d.batch.Unmarshal(d.Rows); err != nil {
			return err
		}
		d.Rows = nil
	}
	if d.batch != nil {
		d.batch.Input = in.inputs[d.Input].place
		in.rows += d.batch.Len
	}
	in.queue = append(in.queue, d)
	return nil
}

// next returns rows or a watermark or both, or else a barrier or the word that input is exhausted, once every input
// has sent it.
func (in *inlet) next() (d delivery, ok bool) {
	for len(in.queue) > 0 {
		d, in.queue[0], in.queue = in.queue[0], delivery{}, in.queue[1:]
		switch from := &in.inputs[d.Input]; {
		case from.blocked:
			in.held = append(in.held, d)
		case d.GetBarrier() != nil:
			if from.blocked, in.aligned = true, in.aligned+1; in.aligned == len(in.inputs) {
				in.unblock()
				return d, true
			}
		case d.Exhausted:
			if in.exhausted++; in.exhausted == len(in.inputs) {
				return d, true
			}
		default:
			if d.batch != nil {
				in.rows -= d.batch.Len
			}
			return d, true
		}
	}
	return delivery{}, false
}

func (in *inlet) unblock() {
	for i := range in.inputs {
		in.inputs[i].blocked = false
	}
	in.queue, in.held, in.aligned = append(in.held, in.queue...), nil, 0
}

// note takes the watermark of a delivery whose rows are done with.
func (in *inlet) note(d delivery) {
	i, watermark := int(d.Input), d.Watermark
	switch from := &in.inputs[i]; {
	case from.ended:
	case watermark.Millis == windowing.End:
		from.ended = true
		in.ended++
		in.frontier.Release(i, windowing.Beginning)
	case watermark.Idle:
		in.frontier.Release(i, watermark.Millis)
	default:
		in.frontier.Hold(i, watermark.Millis)
	}
}

func (in *inlet) watermark() int64 {
	if in.ended == len(in.inputs) {
		return windowing.End
	}
	return in.frontier.Advance()
}

func (in *inlet) idle() bool { return !in.frontier.Held() && in.ended < len(in.inputs) }

// release gives back a delivery's batch and its credit.
func (in *inlet) release(d delivery) {
	batches.Put(d.batch)
	from := &in.inputs[d.Input]
	if from.owed += d.Cost; from.owed >= creditStep {
		in.send(from.from, &messages.Credit{Output: from.output, Bytes: from.owed})
		from.owed = 0
	}
}
