package actors

import (
	"fmt"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/windowing"
)

// delivery is a message of a channel. Within a process its rows are a pooled batch, which the receiver releases.
type delivery struct {
	*messages.Delivery
	batch *column.Batch
}

var batches = sync.Pool{New: func() any { return new(column.Batch) }}

func borrowBatch() *column.Batch { return batches.Get().(*column.Batch) }

// outlet is the sending ends of a task's channels. What has no credit waits in its channel, and while anything does,
// the task is paused: it makes no more output, but still takes messages.
type outlet struct {
	*Generation
	counts   *messages.Counts
	channels []channel
	capacity uint64 // Of each channel, in bytes.
	waiting  int
	idle     bool
	corked   bool
	held     bool // It is paused whatever its credit.
}

// creditStep is the least credit that a receiver gives back, and so a channel's reserved minimum: with less than
// that in flight, a batch of any size passes.
const creditStep = 32 << 10

// batchOverhead is what a batch costs beyond its rows.
const batchOverhead = 512

type channel struct {
	edge     *edge
	to       *actor.PID
	input    uint32
	sequence uint64
	inFlight uint64
	queue    []delivery

	watermark int64
}

func newOutlet(t *taskActor) *outlet {
	o := &outlet{Generation: t.Generation, counts: t.counts, capacity: t.channelBytes()}
	for _, e := range t.stage.out {
		for _, receiver := range t.Tasks[e.to.firstTask:][:e.to.partitions] {
			o.channels = append(o.channels, channel{edge: e, to: t.host.Locate(receiver.Identity),
				input: uint32(e.firstInput + t.Partition), watermark: windowing.Beginning})
		}
	}
	return o
}

// channelBytes shares a sixteenth of the memory budget among the job's channels.
func (g *Generation) channelBytes() uint64 {
	const least, most = 64 << 10, 2 << 20
	if g.host.MemoryBytes == 0 {
		return most
	}
	channels := 0
	for _, s := range g.stages {
		channels += s.partitions * s.outputs
	}
	return uint64(min(max(g.host.MemoryBytes/16/int64(channels), least), most))
}

func (o *outlet) paused() bool { return o.waiting > 0 || o.held }

// rows sends a pooled batch.
func (o *outlet) rows(output int, b *column.Batch) {
	if o.channels[output].edge.node != nil {
		o.counts.RowsOut += uint64(b.Len)
	}
	o.enqueue(&o.channels[output], delivery{&messages.Delivery{Cost: uint64(b.Size() + batchOverhead)}, b})
}

// watermark sends a watermark on each channel of an edge, if it is news. Most sinks wait only for the end.
func (o *outlet) watermark(e *edge, millis int64) {
	if e.to.untimed && millis != windowing.End {
		return
	}
	for i := range e.to.partitions {
		if c := &o.channels[e.firstOutput+i]; millis > c.watermark {
			c.watermark = millis
			o.sendWatermark(c)
		}
	}
}

// setIdle says whether the task has stopped holding back its receivers' watermarks.
func (o *outlet) setIdle(idle bool) {
	if idle == o.idle {
		return
	}
	o.idle = idle
	for i := range o.channels {
		o.sendWatermark(&o.channels[i])
	}
}

func (o *outlet) sendWatermark(c *channel) {
	watermark := &messages.Watermark{Millis: c.watermark, Idle: o.idle}
	if last := len(c.queue) - 1; last >= 0 && c.queue[last].Barrier == nil && !c.queue[last].Exhausted {
		c.queue[last].Watermark = watermark
	} else {
		o.enqueue(c, delivery{Delivery: &messages.Delivery{Watermark: watermark}})
	}
}

// together holds back what send sends until it returns, so that a watermark can ride with the rows before it.
func (o *outlet) together(send func()) {
	o.corked = true
	send()
	o.corked = false
	for i := range o.channels {
		o.flush(&o.channels[i])
	}
}

func (o *outlet) barrier(barrier *messages.Barrier) {
	for i := range o.channels {
		o.enqueue(&o.channels[i], delivery{Delivery: &messages.Delivery{Barrier: barrier}})
	}
}

func (o *outlet) exhausted() {
	for i := range o.channels {
		o.enqueue(&o.channels[i], delivery{Delivery: &messages.Delivery{Exhausted: true}})
	}
}

func (o *outlet) credit(credit *messages.Credit) error {
	if int(credit.Output) >= len(o.channels) {
		return fmt.Errorf("credit for channel %d of %d", credit.Output, len(o.channels))
	}
	c := &o.channels[credit.Output]
	c.inFlight -= credit.Bytes
	o.flush(c)
	return nil
}

func (o *outlet) enqueue(c *channel, d delivery) {
	d.Input, d.Sequence = c.input, c.sequence
	c.sequence, c.queue = c.sequence+1, append(c.queue, d)
	if o.waiting++; !o.corked {
		o.flush(c)
	}
}

// flush sends what there is credit for.
func (o *outlet) flush(c *channel) {
	sent := 0
	for _, d := range c.queue {
		if d.Cost > 0 && c.inFlight >= creditStep && c.inFlight+d.Cost > o.capacity {
			break
		}
		c.inFlight, sent = c.inFlight+d.Cost, sent+1
		if c.to.Address == o.host.System.Address() {
			o.send(c.to, d)
			continue
		}
		if d.batch != nil {
			d.Rows = d.batch.Marshal(nil)
			o.counts.BytesSent += uint64(len(d.Rows))
			batches.Put(d.batch)
		}
		o.send(c.to, d.Delivery)
	}
	left := copy(c.queue, c.queue[sent:])
	clear(c.queue[left:])
	c.queue, o.waiting = c.queue[:left], o.waiting-sent
}
