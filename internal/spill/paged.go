package spill

import (
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/windowing"
)

// paged is an operator whose state is on disk. Its input waits in the pages' logs, and its watermark waits with it,
// until a sweep loads each page that is due and brings it up to date.
type paged struct {
	*Spec
	shelf
	intake intake
	// blank has no keys, and gets the signals that have been swept. It stands for the pages that slept through them.
	blank operators.Stateful

	weighed   int64   // The state's weight after the last sweep.
	growth    float64 // How many bytes of state a byte of log has been making, or 1 if that is more.
	restUntil time.Time
	moving    time.Duration // Spent on loading and storing pages since the last signal.

	changed  bool // Rows have come since the last flush.
	withheld tape // Output that waits for the end of the sweep.
	sweeping bool
	cursor   int // The first page that the sweep has yet to visit.
	output   func() (*column.Batch, error, bool)
	stop     func()
}

// A sweep costs as much as there is state, however little input it has to apply. So one starts only when the logs are
// logFactor times the state, or after a rest of restFactor times as long as the last took to move the pages.
const (
	logFactor  = 4
	restFactor = 4
)

// The most pages that one is split into at once, and the least that an operator starts with.
const fanOut = 16

func (p *paged) push(b *column.Batch) error {
	if b.Len == 0 {
		return nil
	}
	p.changed = true
	return p.intake.take(b, &p.shelf, p.Env.Now(), p.Pool.gatherBytes())
}

func (p *paged) summon() {
	for _, each := range p.pages {
		each.summoned = true
	}
}

// behind reports whether a sweep would find something to do.
func (p *paged) behind() bool { return p.intake.bytes > 0 || p.nextDue(0) < len(p.pages) }

func (p *paged) nextDue(from int) int {
	now := p.Env.Now()
	if at := slices.IndexFunc(p.pages[from:], func(each *page) bool { return each.due(p.intake.signal, now) }); at >= 0 {
		return from + at
	}
	return len(p.pages)
}

// advance takes a signal, or the next step of the sweep that it started. It reports whether all pages have seen it.
func (p *paged) advance(s operators.Signal) (caughtUp bool) {
	p.intake.signal, p.intake.signalled = s, true
	if !p.sweeping {
		if p.moving = 0; s.Flush && p.changed && p.paging.Repeats {
			p.changed = false
			p.summon()
		}
		if !p.behind() {
			return true
		}
		urgent := s.Flush || s.Watermark == windowing.End || p.intake.logged > logFactor*p.weighed+p.Pool.budget
		if !urgent && time.Now().Before(p.restUntil) {
			return false
		}
		p.sweeping, p.cursor = true, 0
	} else if p.cursor == len(p.pages) && p.withheld.size() == 0 {
		p.sweeping, p.weighed, p.intake.logged = false, p.weight(), 0
		return true
	}
	p.output, p.stop = iter.Pull2(func(yield func(*column.Batch, error) bool) {
		err := p.visit(func(b *column.Batch) error {
			if !yield(b, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	})
	return false
}

// emitter takes a batch of output, and returns once that is done with.
type emitter func(*column.Batch) error

var errStopped = errors.New("the operator was closed")

func (p *paged) next() (*column.Batch, error) {
	if p.output == nil {
		return nil, nil
	}
	b, err, more := p.output()
	if !more {
		p.output, p.stop = nil, nil
	}
	return b, err
}

// visit does the work of the next page that is due, after splitting it if it would outgrow its share of memory.
func (p *paged) visit(emit emitter) error {
	if p.intake.bytes > 0 {
		if err := p.intake.deal(&p.shelf); err != nil {
			return err
		}
	}
	for p.cursor = p.nextDue(p.cursor); p.cursor < len(p.pages); p.cursor = p.nextDue(p.cursor) {
		if err := p.Env.Context.Err(); err != nil {
			return err
		}
		due, limit := p.pages[p.cursor], p.Pool.pageBytes()
		expected := due.stateBytes + int64(float64(due.logBytes)*p.growth)
		if expected > limit {
			if parted, err := p.split(p.cursor, min(2*expected/limit, fanOut)); err != nil {
				return err
			} else if parted {
				continue
			}
		}
		if p.paging.RetractionsFirst {
			return p.catchUp(due, func(b *column.Batch) error { return p.withhold(b, emit) })
		}
		return p.catchUp(due, emit)
	}
	return p.release(emit)
}

// catchUp loads a page, plays its log and then the signal, and stores it again.
func (p *paged) catchUp(due *page, emit emitter) error {
	began, stateBytes, logBytes := time.Now(), due.stateBytes, due.logBytes
	loaded := p.newPlayer(due.standing, emit)
	if err := p.load(loaded, []*page{due}); err != nil {
		return err
	}
	loading := p.noteMove(began)
	// A step can make far more state than it has been doing. The page is then put away, to be split before it goes on.
	outgrown := func() bool { return due.divisible() && time.Since(began) > 2*loading && p.Pool.pressed() }
	finished, err := loaded.replay(&p.shelf, due, outgrown)
	if err == nil && finished {
		p.cursor++
		s := p.intake.signal
		s.Flush = s.Flush || s.Watermark == windowing.End && !p.paging.Repeats // So that it need not be loaded again.
		err = loaded.signal(s, p.Env.Now())
	}
	if err != nil {
		return err
	}
	defer p.noteMove(time.Now())
	err = p.store(loaded, []*page{due}, p.standingOf(loaded.Stateful, loaded.given, loaded.passed, loaded.nowMillis))
	if played := logBytes - due.logBytes; played > 0 && (!finished || played > stateBytes/8) {
		p.growth = max(1, float64(due.stateBytes-stateBytes)/float64(played))
	}
	return err
}

// noteMove lengthens the rest for time that was spent on moving state, and returns that time.
func (p *paged) noteMove(began time.Time) time.Duration {
	spent := time.Since(began)
	if p.restUntil.Before(began) {
		p.restUntil = began
	}
	p.restUntil, p.moving = p.restUntil.Add((1+restFactor)*spent), p.moving+spent
	return spent
}

// pass returns what follows a signal that no page is due for.
func (p *paged) pass(s operators.Signal) operators.Signal {
	s = p.blank.Advance(s)
	_, _ = p.blank.Next() // With no keys it has no output, but only now takes the end of input as final.
	s.Watermark = min(s.Watermark, passedBy(p.pages))
	return s
}

func (p *paged) close() {
	if p.stop != nil {
		p.stop()
	}
	p.file.close()
	p.Pool.paged.Add(-1)
}
