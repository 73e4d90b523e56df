package actors

import (
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/windowing"
)

// partition runs a stage's operators for a range of key groups, on one delivery at a time.
type partition struct {
	*taskActor
	inlet    *inlet
	steps    []*step
	journals map[*step]*snapshot.Journal
	letters  *deadLetters
	// staged is how a sink adds its output to an epoch.
	staged func(epoch uint64) (save func(*snapshot.Capture) *messages.Part, err error)

	current   delivery // What the steps are working on.
	watermark int64
	ticks     bool
	stirred   bool // The steps are owed a signal, for rows or a tick since the last.
	over      bool // The last barrier has passed.
}

// tickInterval is how late a processing-time window can fire.
const tickInterval = 20 * time.Millisecond

func (p *partition) open() error { return p.openWith(nil) }

func (p *partition) openWith(operatorFor func(*dataflow.Node) operators.Operator) (err error) {
	p.inlet, p.letters, p.journals = newInlet(p.taskActor), newDeadLetters(p.Generation, p.stage), map[*step]*snapshot.Journal{}
	p.watermark, p.stirred = windowing.Beginning, true
	p.ticks = slices.ContainsFunc(p.stage.Nodes, func(node *dataflow.Node) bool { return node.Ticks })
	if p.steps, err = p.newChain(p.stage, p.letters, operatorFor); err != nil {
		return err
	}
	for _, s := range p.steps {
		if keyed, isKeyed := s.operator.(state.Keyed); isKeyed {
			share := snapshot.Share{State: s.node.State, Keys: p.stage.Head().Keys, Groups: p.keyGroups(), Range: p.KeyGroups}
			if err := share.Restore(p.ctx, p.host.Chunks, p.saved(share.State), keyed); err != nil {
				return err
			}
			p.journals[s] = &snapshot.Journal{Share: share}
		}
	}
	return nil
}

func (p *partition) receive(message any) error {
	switch message := message.(type) {
	case delivery:
		return p.inlet.accept(message)
	case *messages.Delivery:
		return p.inlet.accept(delivery{Delivery: message})
	case *messages.Start, tick:
		if p.ticks {
			p.stirred = true
			p.tickAfter(tickInterval)
		}
	}
	return nil
}

func (p *partition) work() error {
	for !p.over {
		done, err := p.steps[0].drain(p.outlet)
		if p.letters.flush(p.outlet, p.counts); !done {
			return err
		}
		if err := p.finish(); err != nil || p.over {
			return err
		}
		d, more := p.inlet.next()
		switch {
		case more:
			err = p.begin(d)
		case p.stirred: // With nothing more to do, nothing is held back.
			p.signal(false)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *partition) begin(d delivery) error {
	switch p.current = d; {
	case d.batch != nil:
		if p.stirred = true; p.Kind == Partition {
			p.counts.RowsReceived += uint64(d.batch.Len)
		}
		return p.steps[0].push(d.batch)
	case d.GetBarrier() != nil:
		p.signal(true)
	default:
		if !p.inlet.idle() {
			p.outlet.setIdle(false)
		}
		if watermark := p.inlet.watermark(); watermark > p.watermark {
			p.watermark, p.counts.Watermark = watermark, watermark
			p.signal(false)
		}
	}
	return nil
}

func (p *partition) signal(flush bool) {
	p.stirred = false
	p.steps[0].advance(operators.Signal{Watermark: p.watermark, Flush: flush})
}

// finish ends the current delivery, whose output has all been sent.
func (p *partition) finish() error {
	d := p.current
	switch p.current = (delivery{}); {
	case d.batch != nil:
		p.inlet.release(d)
	case d.GetBarrier() != nil:
		p.outlet.barrier(d.GetBarrier())
		p.over = d.GetBarrier().Last
		return p.save(d.GetBarrier().Epoch)
	case p.inlet.idle() && !p.ticks:
		p.outlet.setIdle(true)
	}
	return nil
}

func (p *partition) save(epoch uint64) (err error) {
	var saveOutput func(*snapshot.Capture) *messages.Part
	if p.staged != nil {
		if saveOutput, err = p.staged(epoch); err != nil {
			return err
		}
	}
	return p.capture(epoch, func(capture *snapshot.Capture) (parts []*messages.Part, _ error) {
		for _, s := range p.steps {
			if journal := p.journals[s]; journal != nil {
				parts = append(parts, journal.Save(s.operator.(state.Keyed), capture))
			}
		}
		if saveOutput != nil {
			parts = append(parts, saveOutput(capture))
		}
		return parts, nil
	})
}

func (*partition) close() error { return nil }
