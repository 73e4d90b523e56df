package operators

import (
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/windowing"
)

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

// Paging says how the state of an operator that runs in one partition can still be parted into pages on disk, each of
// which is restored in an operator of its own.
type Paging struct {
	Keys  int      // How many leading columns of its input, and of its saved rows, to part them by.
	Order order.By // If set, pages are instead ranges in this order, and emit one after another.
	// Repeats says that a flush which follows any change is for every page.
	Repeats bool
	// RetractionsFirst says that no page's other changes may come before every page's retractions.
	RetractionsFirst bool
}

// Pageable is an operator with a [Paging].
type Pageable interface{ Paging() Paging }

// Paging implements [Pageable]. It has no keys unless the operator inside has.
func (e *Expiring) Paging() Paging {
	if pageable, is := e.Stateful.(Pageable); is {
		return pageable.Paging()
	}
	return Paging{}
}

// Paging implements [Pageable].
func (n *NetChanges) Paging() Paging { return Paging{Keys: len(n.columns), RetractionsFirst: true} }

// Paging implements [Pageable].
func (w *WholeTable) Paging() Paging { return Paging{Keys: len(w.columns), Repeats: true} }

// Wake implements [Sleeper], given that its Paging repeats.
func (*WholeTable) Wake() Wake { return AtEnd }

// Paging implements [Pageable]. In a stream, stragglers are emitted out of order, which pages would not keep.
func (s *Sort) Paging() Paging {
	if !s.Final {
		return Paging{}
	}
	return Paging{Order: s.Order}
}
