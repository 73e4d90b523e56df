// Package windowing is the arithmetic of event time: which windows a row is in, when they close, how sessions merge
// and how watermarks combine. It reads no clock and holds no rows: callers pass time in, as milliseconds since 1970.
//
// A job chooses its windows with [Tumbling], [Sliding], [Cumulating], [Session], [Count] or [Global], and when they give
// results with the methods of [Policy]. Each result names its [Span]. A trigger of your own is given a [Moment], and
// returns an [Action]. The other types are what the engine's operators keep time with, and are not a stable API.
package windowing

import (
	"errors"
	"fmt"
	"time"
)

// Span is half-open, so a record at EndMillis belongs to the next window.
type Span struct{ StartMillis, EndMillis int64 }

// Contains reports whether a time is in the span.
func (s Span) Contains(millis int64) bool { return s.StartMillis <= millis && millis < s.EndMillis }

// Closed reports whether a watermark has reached the last millisecond of the window with the given end.
func Closed(endMillis, watermark int64) bool { return endMillis-1 <= watermark }

// Fixed is a series of windows whose bounds do not depend on the data. One of them ends at each step.
type Fixed struct {
	SizeMillis   int64
	StepMillis   int64
	OffsetMillis int64
	Cumulative   bool // Windows share a start and grow by a step, until they reach the size.
}

// Tumbling returns windows that follow one another without a gap.
func Tumbling(size time.Duration) Fixed { return Hopping(size, size) }

// Hopping returns windows of one size that start every slide.
func Hopping(size, slide time.Duration) Fixed {
	return Fixed{SizeMillis: size.Milliseconds(), StepMillis: slide.Milliseconds()}
}

// Cumulating returns windows that grow by step up to size, and then start again.
func Cumulating(size, step time.Duration) Fixed {
	return Fixed{SizeMillis: size.Milliseconds(), StepMillis: step.Milliseconds(), Cumulative: true}
}

// Offset moves every bound later, from its alignment with 1970-01-01 00:00.
func (f Fixed) Offset(by time.Duration) Fixed {
	f.OffsetMillis = by.Milliseconds()
	return f
}

// MaxWindowsPerRow bounds the output that one row can cause: a day of windows that slide each millisecond.
const MaxWindowsPerRow = 86_400_000

// MaxLengthMillis bounds sizes, steps, offsets and gaps to ten thousand years, so that no sum of them overflows.
const MaxLengthMillis = 10_000 * 366 * 86_400_000

// Validate says what is wrong with the windows, if anything.
func (f Fixed) Validate() error {
	switch {
	case f.SizeMillis <= 0:
		return errors.New("a window's size must be at least 1 ms")
	case f.StepMillis <= 0:
		return errors.New("a window's slide or step must be at least 1 ms")
	case max(f.SizeMillis, f.StepMillis, f.OffsetMillis, -f.OffsetMillis) > MaxLengthMillis:
		return errors.New("a window's size, slide and offset must be under 10,000 years")
	case f.Cumulative && f.SizeMillis%f.StepMillis != 0:
		return errors.New("a cumulating window's size must be a whole number of steps")
	case f.WindowsPerRow() > MaxWindowsPerRow:
		return fmt.Errorf("each row would be in %d windows, and the limit is %d; use a longer slide or step",
			f.WindowsPerRow(), MaxWindowsPerRow)
	}
	return nil
}

// WindowsPerRow returns the most windows that one row can be in.
func (f Fixed) WindowsPerRow() int64 { return (f.SizeMillis + f.StepMillis - 1) / f.StepMillis }

// Slice is a run of consecutive windows, named by their ends. Rows that count in the same run are aggregated
// together, once, however long the run is.
type Slice struct{ FirstEndMillis, LastEndMillis int64 }

// Empty reports whether the slice has no window.
func (s Slice) Empty() bool { return s.FirstEndMillis > s.LastEndMillis }

// Slice returns the windows that hold a time, and the span of times that share them.
func (f Fixed) Slice(millis int64) (Slice, Span) {
	period := f.StepMillis
	if f.Cumulative {
		period = f.SizeMillis
	}
	lastStart := alignDown(millis, f.OffsetMillis, period)
	firstEnd := f.endAfter(millis)
	return Slice{firstEnd, lastStart + f.SizeMillis},
		Span{max(lastStart, firstEnd-f.StepMillis), min(lastStart+period, firstEnd)}
}

// Open returns the part of a slice that a watermark has not closed. A row is late when that is empty.
func (f Fixed) Open(slice Slice, watermark int64) Slice {
	if Closed(slice.FirstEndMillis, watermark) {
		slice.FirstEndMillis = f.endAfter(min(watermark, slice.LastEndMillis) + 1)
	}
	return slice
}

// Ending returns the window with the given end.
func (f Fixed) Ending(endMillis int64) Span {
	if f.Cumulative {
		return Span{alignDown(endMillis-1, f.OffsetMillis, f.SizeMillis), endMillis}
	}
	return Span{endMillis - f.SizeMillis, endMillis}
}

// Index numbers the windows in order.
func (f Fixed) Index(endMillis int64) int64 {
	return alignDown(endMillis, 0, f.StepMillis) / f.StepMillis
}

func (f Fixed) endAfter(millis int64) int64 {
	return alignDown(millis, f.OffsetMillis+f.SizeMillis, f.StepMillis) + f.StepMillis
}

// alignDown returns the last time, at or before millis, that is a whole number of periods from origin.
func alignDown(millis, origin, period int64) int64 {
	past := (millis - origin) % period
	if past < 0 {
		past += period
	}
	return millis - past
}

func (f Fixed) String() string {
	text := fmt.Sprintf("HOP(size %s, slide %s", FormatMillis(f.SizeMillis), FormatMillis(f.StepMillis))
	if f.Cumulative {
		text = fmt.Sprintf("CUMULATE(size %s, step %s", FormatMillis(f.SizeMillis), FormatMillis(f.StepMillis))
	} else if f.SizeMillis == f.StepMillis {
		text = "TUMBLE(size " + FormatMillis(f.SizeMillis)
	}
	if f.OffsetMillis != 0 {
		text += ", offset " + FormatMillis(f.OffsetMillis)
	}
	return text + ")"
}

// FormatMillis writes a length of time in the largest unit that divides it.
func FormatMillis(millis int64) string {
	for _, unit := range []struct {
		name   string
		millis int64
	}{{"d", 86_400_000}, {"h", 3_600_000}, {"min", 60_000}, {"s", 1000}} {
		if millis%unit.millis == 0 {
			return fmt.Sprintf("%d %s", millis/unit.millis, unit.name)
		}
	}
	return fmt.Sprintf("%d ms", millis)
}
