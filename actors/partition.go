package actors

import (
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/spill"
	"github.com/millrace-engine/millrace/internal/tap"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/windowing"
)

// partition runs a stage's operators for a range of key groups, on one delivery at a time.
type partition struct {
	*taskActor
	inlet   *inlet
	steps   []*step
	keyed   []*spill.Operator // Those of the steps that have state.
	letters *deadLetters
	owed    []*step // Restatements, which come before any delivery.
	// staged is how a sink adds its output to an epoch.
	staged func(*messages.Barrier) (save func(*snapshot.Capture) []*messages.Part, err error)

	current   delivery // What the steps are working on.
	watermark int64
	ticks     bool
	ticking   bool // A tick is on its way.
	stamps    bool // Its watermark follows the clock, so it is never idle.
	stirred   bool // The steps are owed a signal, for rows or a tick since the last.
	exhausted bool // All that the sources had has come.
	over      bool // The last barrier has passed.
}

// tickInterval is how late a processing-time window can fire.
const tickInterval = 20 * time.Millisecond

func (p *partition) open() error { return p.openWith(nil) }

func (p *partition) openWith(operatorFor func(*dataflow.Node) operators.Operator) (err error) {
	p.inlet, p.letters = newInlet(p.taskActor), newDeadLetters(p.Generation, p.stage)
	p.watermark, p.stirred = windowing.Beginning, true
	p.ticks = slices.ContainsFunc(p.stage.Nodes, func(node *dataflow.Node) bool { return node.Ticks })
	p.stamps = slices.ContainsFunc(p.stage.Nodes, func(node *dataflow.Node) bool { return node.Stamps })
	if p.steps, err = p.newChain(p.stage, p.letters, operatorFor); err != nil {
		return err
	}
	for _, s := range p.steps {
		if keyed, isKeyed := s.operator.(operators.Stateful); isKeyed {
			if err := p.restoreKeyed(s, keyed); err != nil {
				return err
			}
		}
	}
	p.owed = p.restatements()
	return nil
}

func (p *partition) receive(message any) error {
	switch message := message.(type) {
	case delivery:
		return p.inlet.accept(message)
	case *messages.Delivery:
		return p.inlet.accept(delivery{Delivery: message})
	case *messages.Start, tick:
		p.stirred, p.ticking = true, false
		if p.ticks {
			p.keepTicking()
		}
	}
	return nil
}

func (p *partition) keepTicking() {
	if !p.ticking {
		p.ticking = true
		p.tickAfter(tickInterval)
	}
}

func (p *partition) work() error {
	for !p.over {
		if busy, err := p.step(); !busy || err != nil {
			return err
		}
	}
	return nil
}

// step sends the output that is in hand, and then proceeds.
func (p *partition) step() (busy bool, err error) {
	done, err := p.restate()
	if done {
		done, err = p.steps[0].drain(p.outlet)
	}
	if p.letters.flush(p.outlet, p.counts); !done {
		return false, err
	}
	return p.proceed()
}

// proceed takes the next step with the delivery in hand, or starts on another. All earlier output has been sent.
func (p *partition) proceed() (busy bool, err error) {
	switch d := p.current; {
	case d.batch != nil:
		p.current.batch = nil
		p.inlet.release(d)
		if slices.ContainsFunc(p.keyed, (*spill.Operator).WantsSignal) {
			p.signal(false)
		}
	case d.GetWatermark() != nil:
		p.current = delivery{}
		p.advance(d)
	case d.GetBarrier() != nil:
		p.current, p.over = delivery{}, d.Barrier.Last
		p.outlet.barrier(d.Barrier)
		return true, p.save(d.Barrier)
	case d.GetExhausted():
		p.current, p.exhausted = delivery{}, true
		p.outlet.exhausted()
	default:
		return p.begin()
	}
	return true, nil
}

func (p *partition) begin() (busy bool, err error) {
	p.outlet.setIdle(p.inlet.idle() && !p.stamps && !p.behind())
	switch p.current, busy = p.inlet.next(); {
	case p.current.batch != nil:
		if p.stirred = true; p.stage.Head().Exchange == dataflow.ByKey {
			p.counts.RowsReceived += uint64(p.current.batch.Len)
		}
		if output := p.stage.Nodes[len(p.stage.Nodes)-1].Output; output != nil {
			p.host.Taps.Offer(tap.Table{JobID: p.plan.Job.Id, Name: output.Table}, p.current.batch)
		}
		err = p.steps[0].push(p.current.batch)
	case p.current.GetBarrier() != nil:
		p.signal(true)
	case !busy && p.stirred: // With nothing more to do, nothing is held back.
		p.signal(false)
		return true, nil
	case !busy && p.behind():
		p.keepTicking()
	}
	return busy, err
}

func (p *partition) advance(d delivery) {
	p.inlet.note(d)
	if watermark := p.inlet.watermark(); watermark > p.watermark {
		p.watermark, p.counts.Watermark = watermark, watermark
		p.signal(false)
	}
}

func (p *partition) signal(flush bool) {
	p.stirred = false
	p.steps[0].advance(operators.Signal{Watermark: p.watermark, Flush: flush})
}

func (p *partition) save(barrier *messages.Barrier) (err error) {
	var saveOutput func(*snapshot.Capture) []*messages.Part
	if p.staged != nil {
		if saveOutput, err = p.staged(barrier); err != nil {
			return err
		}
	}
	for _, keyed := range p.keyed {
		p.flushCost += keyed.FlushCost()
	}
	return p.capture(barrier.Epoch, func(capture *snapshot.Capture) (parts []*messages.Part, _ error) {
		for _, keyed := range p.keyed {
			saved, err := keyed.Save(capture)
			if err != nil {
				return nil, err
			}
			parts = append(parts, saved...)
		}
		if saveOutput != nil {
			parts = append(parts, saveOutput(capture)...)
		}
		return parts, nil
	})
}
