package windowing

import "time"

// Start returns the span's first moment, in UTC.
func (s Span) Start() time.Time { return time.UnixMilli(s.StartMillis).UTC() }

// End returns the moment after the span's last, in UTC.
func (s Span) End() time.Time { return time.UnixMilli(s.EndMillis).UTC() }

func (s Span) String() string {
	const layout = "2006-01-02 15:04:05.999"
	return "[" + s.Start().Format(layout) + ", " + s.End().Format(layout) + ")"
}

// Window is what a trigger sees of an open window. It can change Memo and the timers, which are saved with the window.
type Window struct {
	Span Span  // For a count or global window, from its earliest row to just after its latest.
	Rows int64 // Since its last pane.
	Memo int64 // The trigger's own. Sessions that merge add theirs.
	// The trigger is called when the watermark or the clock reaches its timer, which is then unset. [End] is unset.
	// Sessions that merge keep the earlier.
	EventTimerMillis, ClockTimerMillis int64
}

// NewWindow returns a window with no rows and no timers.
func NewWindow(span Span) Window {
	return Window{Span: span, EventTimerMillis: End, ClockTimerMillis: End}
}

// Absorb makes another session part of this one.
func (w *Window) Absorb(other Window) {
	*w = Window{w.Span.Cover(other.Span), w.Rows + other.Rows, w.Memo + other.Memo,
		min(w.EventTimerMillis, other.EventTimerMillis), min(w.ClockTimerMillis, other.ClockTimerMillis)}
}

// Cover returns the least span that holds both.
func (s Span) Cover(other Span) Span {
	return Span{min(s.StartMillis, other.StartMillis), max(s.EndMillis, other.EndMillis)}
}

// Moment is when a trigger is called.
type Moment struct {
	TimeMillis      int64 // Of the row or the timer.
	WatermarkMillis int64
	NowMillis       int64
}

// Action is what a trigger decides. Fire and Purge can be combined with |.
type Action uint8

// The actions.
const (
	Wait  Action = iota
	Fire         // Give an early pane, if the window has had rows since its last.
	Purge        // Forget the window's rows, after any pane.
)

// OnRow is the policy's trigger, for a window that has just had a row. Its timers call for [Fire].
func (p *Policy) OnRow(w *Window, at Moment) Action {
	if every := p.earlyClockMillis; every > 0 {
		w.ClockTimerMillis = min(w.ClockTimerMillis, alignDown(at.NowMillis, 0, every)+every)
	}
	if every := p.earlyEventMillis; every > 0 {
		// As with a window's end, the watermark need only reach the millisecond before.
		w.EventTimerMillis = min(w.EventTimerMillis, alignDown(max(at.TimeMillis, at.WatermarkMillis+1), 0, every)+every-1)
	}
	if p.earlyRows > 0 && w.Rows >= p.earlyRows {
		return Fire
	}
	return Wait
}
