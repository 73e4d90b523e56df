// Package spill lets any keyed operator have more state than fits in memory. It needs nothing of the operator but
// that it can be saved and restored by key. When memory runs short, the state is parted by hash into pages on disk,
// and input is logged beside them. From time to time a sweep restores each page in an operator of its own, plays its
// log, and saves it again. Start at [New].
package spill

import (
	"runtime"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/windowing"
)

// Spec describes an [Operator].
type Spec struct {
	Pool *Pool
	Dir  string // Where the file goes; "" is the system's temporary folder.
	// Share is the state. Its keys also start each row of input, and with none it stays in memory
	// unless the operator is [operators.Pageable].
	snapshot.Share
	Broadcast []bool // The inputs whose rows have no key, and go to every page.
	Ticks     bool   // The operator reads the clock on a signal.
	Batch     bool   // Signals before the end of input say nothing, so one can be made up.
	Env       operators.Env
	Create    func(operators.Env) operators.Stateful
	// Moved is told when the state goes to disk or comes back, and what it weighs.
	Moved func(toDisk bool, bytes int64)

	paging operators.Paging
}

// Operator runs a keyed operator, and saves and restores it. While the state fits, it only passes calls on. It asks
// more of its caller than other operators do: see WantsSignal, Sweeping and Behind.
type Operator struct {
	Spec
	whole   operators.Stateful // Nil while the state is on disk.
	journal snapshot.Journal
	paged   *paged

	given     operators.Signal
	signalled bool // No rows have come since, so the state can be saved.
	passed    int64

	unseen    int // About how much memory the input since the last look at the heap can have taken.
	lookAfter int
	crowded   bool // Memory is short, and the state should be weighed.
	weight    int64
	leftAt    int64 // The weight at which the state last went to disk.
	returning bool
}

// New returns an operator that starts as first, which spec.Create made.
func New(spec Spec, first operators.Stateful) *Operator {
	spec.paging.Keys = spec.Keys
	if pageable, is := first.(operators.Pageable); is && spec.Keys == 0 {
		spec.paging = pageable.Paging()
	}
	if spec.paging.Keys == 0 && len(spec.paging.Order) == 0 {
		spec.Pool = nil
	} else {
		spec.Pool.operators.Add(1)
	}
	return &Operator{Spec: spec, whole: first, journal: snapshot.Journal{Share: spec.Share}, passed: windowing.Beginning,
		given: operators.Signal{Watermark: windowing.Beginning}}
}

// WantsSignal reports whether each batch should be followed by a signal, since state is only moved after one.
func (o *Operator) WantsSignal() bool { return o.crowded || o.paged != nil }

// Sweeping reports whether the last signal must be given again, once the steps that follow have dealt with what it
// led to. Each time is one page's turn, so those steps get a signal between pages.
func (o *Operator) Sweeping() bool { return o.paged != nil && o.paged.sweeping }

// Given returns the last signal.
func (o *Operator) Given() operators.Signal { return o.given }

// Behind reports whether it has put off work, and so needs signals even if no more input comes.
func (o *Operator) Behind() bool { return o.paged != nil && o.paged.behind() }

// Push implements [operators.Operator].
func (o *Operator) Push(b *column.Batch) error {
	if o.signalled = false; o.paged != nil {
		return o.paged.push(b)
	}
	if o.Pool != nil {
		const rowBytes = 256 // A short row can make a large state.
		if o.unseen += b.Size() + rowBytes*b.Len; o.unseen > o.lookAfter {
			o.unseen, o.lookAfter, o.crowded = 0, o.Pool.lookBytes(), o.Pool.pressed()
		}
	}
	return o.whole.Push(b)
}

// Advance implements [operators.Operator].
func (o *Operator) Advance(s operators.Signal) operators.Signal {
	switch o.given, o.signalled = s, true; {
	case o.paged == nil:
		s = o.whole.Advance(s)
	case o.paged.advance(s):
		o.setWeight(o.paged.weighed)
		o.returning = s.Watermark != windowing.End && o.fitsAgain()
		s = o.paged.pass(s)
	default:
		s = operators.Signal{Watermark: o.passed}
	}
	o.passed = max(o.passed, s.Watermark)
	return operators.Signal{Watermark: o.passed, Flush: s.Flush}
}

// Next implements [operators.Operator].
func (o *Operator) Next() (*column.Batch, error) {
	if o.returning {
		if err := o.comeBack(); err != nil {
			return nil, err
		}
	}
	if o.paged != nil {
		return o.paged.next()
	}
	b, err := o.whole.Next()
	switch {
	case b != nil || err != nil || !o.crowded:
	case o.signalled:
		err = o.giveWay()
	case o.Batch: // A sort before it can give all of its rows with no signal.
		o.Advance(operators.Signal{Watermark: o.given.Watermark})
		return o.Next()
	}
	return b, err
}

// giveWay moves the state to disk, unless it is too small to matter.
func (o *Operator) giveWay() error {
	o.crowded = false
	began, weight := time.Now(), new(scale)
	o.whole.Save(weight)
	o.journal = snapshot.Journal{Share: o.Share} // The operator no longer knows what has changed.
	if o.setWeight(weight.bytes); o.weight <= o.Pool.slight() {
		const inputFactor = 8 // Bounds the share of its time that small state spends being weighed.
		o.lookAfter = max(o.lookAfter, inputFactor*int(o.weight))
		return nil
	}
	whole := o.whole
	if err := o.startPages(); err != nil {
		return err
	}
	o.leftAt = o.weight
	err := o.paged.store(whole, o.paged.pages, o.standingOf(whole, o.given, o.passed, o.Env.Now()))
	const worthCollecting = 1 << 20
	if o.weight > worthCollecting {
		runtime.GC() // Or other operators would still find memory short.
	}
	o.paged.noteMove(began)
	return err
}

// scale is a [state.Saver] that only counts.
type scale struct {
	state.Pace
	bytes int64
}

func (*scale) Section(string, bool) (all bool) { return true }

func (s *scale) Write(rows *column.Batch) {
	s.Note(rows)
	s.bytes += int64(rows.Size())
}

func (o *Operator) setWeight(bytes int64) {
	o.Pool.weight.Add(bytes - o.weight)
	o.weight = bytes
}

// startPages replaces the operator with empty pages, which are due at the first signal.
func (o *Operator) startPages() error {
	f, err := createFile(o.Dir)
	if err != nil {
		return err
	}
	o.Pool.paged.Add(1)
	env := o.Env
	env.Watermark = o.whole.Watermark()
	edge := func(group int) uint32 { return uint32((int64(group)<<32 + int64(o.Groups) - 1) / int64(o.Groups)) }
	keys := span{edge(o.Range.First), edge(o.Range.End) - 1}
	all := page{span: keys, used: keys, standing: standing{watermark: env.Watermark, nowMillis: env.Now(), summoned: true}}
	pages := []*page{&all}
	if o.paging.Order == nil {
		const roomToGrow, mostPages = 8, 1024
		pages = all.divide(min(max(roomToGrow*o.weight/o.Pool.pageBytes(), fanOut), mostPages))
	}
	o.whole, o.paged = nil, &paged{Spec: &o.Spec, blank: o.Create(env), weighed: o.weight, growth: 1, changed: true,
		shelf:  shelf{file: f, broadcast: o.Broadcast, pages: pages, dealer: dealer{Paging: o.paging}},
		intake: intake{signal: o.given, signalled: true}}
	o.Moved(true, o.weight)
	return nil
}

// fitsAgain is well short of what sends state to disk, so that it does not go back and forth.
func (o *Operator) fitsAgain() bool {
	return o.weight < o.Pool.slight()/2 || o.weight < o.leftAt/2 && o.Pool.admits() && !o.Pool.pressed()
}

// comeBack makes one operator of pages that have no logs.
func (o *Operator) comeBack() error {
	from, env := o.paged, o.Env
	defer from.close()
	env.Watermark = from.blank.Watermark()
	o.whole, o.paged, o.returning, o.journal = o.Create(env), nil, false, snapshot.Journal{Share: o.Share}
	if err := from.load(o.whole, from.pages); err != nil {
		return err
	}
	o.whole.Advance(operators.Signal{Watermark: o.given.Watermark})
	o.Moved(false, o.weight)
	return nil
}

// NextEnd implements [operators.Windowed].
func (o *Operator) NextEnd() int64 {
	if windowed, is := o.whole.(operators.Windowed); is {
		return windowed.NextEnd()
	}
	return windowing.End
}

// Close frees the operator's disk space and its share of the pool.
func (o *Operator) Close() {
	if o.paged != nil {
		o.paged.close()
	}
	if o.Pool != nil {
		o.setWeight(0)
		o.Pool.operators.Add(-1)
	}
}
