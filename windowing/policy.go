package windowing

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Windows is a [Fixed] or a [Policy].
type Windows interface{ Policy() Policy }

// Shape is how rows are put in windows.
type Shape uint8

// The shapes.
const (
	FixedShape Shape = iota
	SessionShape
	CountShape
	GlobalShape
)

// Policy is some windows, and when each gives a result, called a pane. Unless it says more, a window is over event
// time and gives one pane, when it closes. Build one from [Tumbling], [Sliding], [Cumulating], [Session], [Count],
// [SlidingCount] or [Global], and its methods.
type Policy struct {
	Shape           Shape
	Fixed           Fixed
	GapMillis       int64
	Rows, SlideRows int64

	ProcessingTime bool
	LatenessMillis int64
	Discards       bool
	SkipsRepeats   bool

	earlyClockMillis, earlyEventMillis, earlyRows int64
	err                                           error
}

// Sliding is [Hopping], by the name that it has outside SQL.
func Sliding(size, slide time.Duration) Fixed { return Hopping(size, slide) }

// Session returns windows that last while a key's rows are no more than gap apart, and end one gap after the last.
func Session(gap time.Duration) Policy {
	p := Policy{Shape: SessionShape}
	p.GapMillis = p.length("a session's gap", gap)
	return p
}

// Count returns windows of n rows of a key. One that is not full gives no pane, even when the input ends.
func Count(n int) Policy { return SlidingCount(n, n) }

// SlidingCount returns windows of a key's last size rows, one of which ends every slide rows.
func SlidingCount(size, slide int) Policy {
	p := Policy{Shape: CountShape, Rows: int64(size), SlideRows: int64(slide)}
	if slide < 1 || slide > size || size/slide > MaxWindowsPerRow {
		p.err = fmt.Errorf("a count window's slide must be from 1 to its size, and put a row in no more than %d windows", MaxWindowsPerRow)
	}
	return p
}

// Global returns one window for each key, which closes only when the input ends.
func Global() Policy { return Policy{Shape: GlobalShape} }

// Policy implements [Windows].
func (p Policy) Policy() Policy { return p }

// EarlyEvery also gives a pane at each multiple of interval on the clock, if the window has had rows since its last.
func (p Policy) EarlyEvery(interval time.Duration) Policy {
	millis := p.length("the interval between early panes", interval)
	p.earlyClockMillis = millis
	return p
}

// EarlyEveryEventTime is like [Policy.EarlyEvery], but follows the watermark.
func (p Policy) EarlyEveryEventTime(interval time.Duration) Policy {
	millis := p.length("the interval between early panes", interval)
	p.earlyEventMillis = millis
	return p
}

// EarlyEveryRows also gives a pane whenever the window has had n rows since its last.
func (p Policy) EarlyEveryRows(n int) Policy {
	if p.earlyRows = int64(n); n < 1 {
		p.err = errors.New("early panes must be at least 1 row apart")
	}
	return p
}

// AllowLateness keeps a window for this long after it closes. Each row that comes in that time gives a late pane.
func (p Policy) AllowLateness(lateness time.Duration) Policy {
	if p.LatenessMillis = lateness.Milliseconds(); lateness < 0 {
		p.err = errors.New("the allowed lateness cannot be negative")
	}
	return p
}

// Discarding makes each pane cover only the rows since the last. By default a pane covers all of its window's.
func (p Policy) Discarding() Policy {
	p.Discards = true
	return p
}

// OnlyChanges leaves out a pane, even a final one, whose result is that of its window's last.
func (p Policy) OnlyChanges() Policy {
	p.SkipsRepeats = true
	return p
}

// ByProcessingTime places a row by the clock as it reaches its window, so none is late.
func (p Policy) ByProcessingTime() Policy {
	p.ProcessingTime = true
	return p
}

// Policy implements [Windows].
func (f Fixed) Policy() Policy { return Policy{Fixed: f} }

// EarlyEvery is [Policy.EarlyEvery].
func (f Fixed) EarlyEvery(interval time.Duration) Policy { return f.Policy().EarlyEvery(interval) }

// EarlyEveryEventTime is [Policy.EarlyEveryEventTime].
func (f Fixed) EarlyEveryEventTime(interval time.Duration) Policy {
	return f.Policy().EarlyEveryEventTime(interval)
}

// EarlyEveryRows is [Policy.EarlyEveryRows].
func (f Fixed) EarlyEveryRows(n int) Policy { return f.Policy().EarlyEveryRows(n) }

// AllowLateness is [Policy.AllowLateness].
func (f Fixed) AllowLateness(lateness time.Duration) Policy {
	return f.Policy().AllowLateness(lateness)
}

// Discarding is [Policy.Discarding].
func (f Fixed) Discarding() Policy { return f.Policy().Discarding() }

// ByProcessingTime is [Policy.ByProcessingTime].
func (f Fixed) ByProcessingTime() Policy { return f.Policy().ByProcessingTime() }

func (p *Policy) length(what string, length time.Duration) (millis int64) {
	if length < time.Millisecond {
		p.err = errors.New(what + " must be at least 1 ms")
	}
	return length.Milliseconds()
}

// Validate says what is wrong with the policy, if anything.
func (p Policy) Validate() error {
	switch {
	case p.LatenessMillis > 0 && (!p.Timed() || p.ProcessingTime):
		return errors.New("only windows that the watermark closes can allow lateness")
	case p.Shape == FixedShape:
		return cmp.Or(p.err, p.Fixed.Validate())
	}
	return p.err
}

// Timed reports whether time closes the windows.
func (p Policy) Timed() bool { return p.Shape == FixedShape || p.Shape == SessionShape }

// Early reports whether the policy has a trigger for early panes.
func (p Policy) Early() bool {
	return p.earlyClockMillis > 0 || p.earlyEventMillis > 0 || p.earlyRows > 0
}

// String describes the windows, and not their panes.
func (p Policy) String() string {
	text := [...]string{p.Fixed.String(), "SESSION(gap " + FormatMillis(p.GapMillis) + ")",
		fmt.Sprintf("COUNT(size %d, slide %d)", p.Rows, p.SlideRows), "GLOBAL"}[p.Shape]
	if p.ProcessingTime {
		return text + " over processing time"
	}
	return text
}
