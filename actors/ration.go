package actors

import "time"

// ration is how many rows to give a writer at once, so that it is soon back and a barrier need not wait long for it.
// It starts small, since nothing can cut a call short. It reads no clock.
type ration struct {
	rows     int
	aim      time.Duration // How long a call should take.
	quickest time.Duration // Of the calls so far, which stands for what one costs however few its rows.
}

const (
	firstWriteRows, writeAim     = 8, 100 * time.Millisecond
	firstPublishRows, publishAim = 16, 500 * time.Millisecond
)

// allowed is the aim, unless that would leave most of a call's time to its fixed cost.
func (r *ration) allowed() time.Duration { return max(r.aim, 4*r.quickest) }

// learn takes how long a call took. The ration grows to at most so many sixteenths of its rows.
func (r *ration) learn(rows int, took time.Duration, sixteenths int) {
	took = max(took, 1)
	if r.quickest == 0 || took < r.quickest || rows == 1 && took > r.allowed() {
		r.quickest = took
	}
	fit := int(min(float64(rows)*float64(r.allowed())/float64(took), float64(rows*sixteenths/16+1)))
	if took > r.allowed() {
		r.rows = max(1, fit)
	} else {
		r.rows = max(r.rows, fit)
	}
}

// writeSpeed is the ration of a writer whose Write reaches the outside, and what a row has lately cost it.
type writeSpeed struct {
	ration
	spent   time.Duration
	written int
}

func newWriteSpeed() *writeSpeed {
	return &writeSpeed{ration: ration{rows: firstWriteRows, aim: writeAim}}
}

func (w *writeSpeed) wrote(rows int, took time.Duration) {
	const memory = 2 * time.Second
	if w.quickest < time.Millisecond {
		w.learn(rows, took, 17) // It may only be filling a buffer, such as a pipe's, and will block when that is full.
	} else {
		w.learn(rows, took, 16*16)
	}
	if w.spent > memory {
		w.spent, w.written = w.spent/2, w.written/2
	}
	w.spent, w.written = w.spent+took, w.written+rows
}

// tooSlowFor reports whether it is known that some rows would keep a barrier waiting for over a second.
func (w *writeSpeed) tooSlowFor(rows int) bool {
	return w.spent > 5*writeAim && float64(rows)*w.spent.Seconds() > float64(w.written)
}

// publishSpeed is the ration for each epoch of a writer that holds its rows until they are published.
type publishSpeed struct {
	ration
	fast, slow bool // What the last publication that told anything showed. A fast writer has no ration.
}

func newPublishSpeed() *publishSpeed {
	return &publishSpeed{ration: ration{rows: firstPublishRows, aim: publishAim}}
}

func (p *publishSpeed) published(rows int, took time.Duration) {
	const fastRowsPerSecond, tellingRows = 10_000, 4096
	p.learn(rows, took, 16*16)
	quick := float64(rows) > fastRowsPerSecond*took.Seconds()
	p.slow = !quick && took > p.allowed()/2
	p.fast = quick && rows >= tellingRows || p.fast && !p.slow
}
