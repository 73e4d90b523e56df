package operators

import "github.com/millrace-engine/millrace/windowing"

// Wake is the least watermark, and the least reading of the clock, at which a signal can make an operator emit.
type Wake struct{ Watermark, ClockMillis int64 }

// AtEnd is the Wake of an operator that waits for nothing but rows and the end of input.
var AtEnd = Wake{windowing.End, windowing.End}

// Sleeper is an operator that passes signals on unchanged, and holds nothing back for a flush. While its state is on
// disk, it need not be loaded for a signal that comes before its Wake.
type Sleeper interface{ Wake() Wake }

// WakeOf returns an operator's Wake, if it is a [Sleeper].
func WakeOf(operator Operator) (_ Wake, sleeps bool) {
	switch o := operator.(type) {
	case *Expiring:
		return WakeOf(o.Stateful)
	case Sleeper:
		return o.Wake(), true
	}
	return Wake{}, false
}

// Wake implements [Sleeper].
func (*UpdatingAggregate) Wake() Wake { return AtEnd }

// Wake implements [Sleeper].
func (*FinalAggregate) Wake() Wake { return AtEnd }

// Wake implements [Sleeper].
func (w *WindowAggregate) Wake() Wake { return w.closing(w.nextLocalEnd()) }

// Wake implements [Sleeper].
func (s *SessionAggregate) Wake() Wake { return s.closing(s.sessions.NextEnd()) }

// closing returns when a window with the given end on the wall clock closes.
func (p *progress) closing(localEnd int64) Wake {
	if localEnd == windowing.End {
		return AtEnd
	}
	return Wake{p.clock.Instant(localEnd - 1), windowing.End}
}
