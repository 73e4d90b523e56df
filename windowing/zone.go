package windowing

import "time"

// WallClock maps instants to the wall clock of a time zone, which windows follow: a day can have 23 or 25 hours, and
// an hour that happens twice is one window. It caches the zone's current offset, so each goroutine needs its own.
// The zero WallClock is UTC.
type WallClock struct {
	Zone *time.Location

	period       Span // The instants that have offsetMillis.
	offsetMillis int64
}

// Local returns what the wall clock reads at an instant.
func (w *WallClock) Local(instant int64) int64 {
	if w.Zone != nil && !w.period.Contains(instant) {
		w.seek(instant)
	}
	return instant + w.offsetMillis
}

func (w *WallClock) seek(instant int64) {
	at := time.UnixMilli(instant).In(w.Zone)
	_, offset := at.Zone()
	w.period, w.offsetMillis = Span{Beginning, End}, int64(offset)*1000
	start, end := at.ZoneBounds()
	if !start.IsZero() {
		w.period.StartMillis = start.UnixMilli()
	}
	if !end.IsZero() {
		w.period.EndMillis = end.UnixMilli()
	}
}

// Watermark returns the last reading that the wall clock will never show again after the given watermark. It waits
// through the first pass of a repeated hour.
func (w *WallClock) Watermark(watermark int64) int64 {
	if w.Zone == nil || watermark == Beginning || watermark == End {
		return watermark
	}
	next := w.Local(watermark + 1)
	if change := w.period.EndMillis; change != End && change < watermark+dayMillis {
		next = min(next, w.Local(change))
	}
	return next - 1
}

// Instant returns the first watermark that passes a reading of the wall clock.
func (w *WallClock) Instant(local int64) int64 {
	if w.Zone == nil {
		return local
	}
	if guess := local - w.offsetMillis; w.Watermark(guess) >= local && w.Watermark(guess-1) < local {
		return guess
	}
	before, after := local-dayMillis, local+dayMillis
	for after-before > 1 {
		if middle := before + (after-before)/2; w.Watermark(middle) >= local {
			after = middle
		} else {
			before = middle
		}
	}
	return after
}

// dayMillis is more than any zone's offset.
const dayMillis = 86_400_000
