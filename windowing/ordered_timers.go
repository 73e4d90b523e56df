package windowing

import "slices"

// OrderedTimers is like [Timers], for when results follow the order of those that are due together. There that depends
// on all that was ever set, and so changes with a restore or with the other keys of a partition.
type OrderedTimers[T any] struct {
	timers Timers[T]
	tied   []timer[T] // Those that have left the heap and are yet to be popped, the next last.
}

// Len returns how many timers are set.
func (o *OrderedTimers[T]) Len() int { return o.timers.Len() + len(o.tied) }

// Set adds a timer. If some that are due with it have been popped, it follows the rest of those.
func (o *OrderedTimers[T]) Set(dueMillis int64, value T) { o.timers.Set(dueMillis, value) }

// Earliest returns when the first timer is due, or [End] if none is set.
func (o *OrderedTimers[T]) Earliest() int64 {
	if len(o.tied) == 0 {
		return o.timers.Earliest()
	}
	return min(o.timers.Earliest(), o.tied[len(o.tied)-1].dueMillis)
}

// Pop removes the first timer, if it is due by the given time. Of several, that is the least by compare.
func (o *OrderedTimers[T]) Pop(byMillis int64, compare func(a, b T) int) (value T, ok bool) {
	due, waiting := o.Earliest(), len(o.tied)
	if due > byMillis || o.Len() == 0 {
		return value, false
	}
	if waiting == 0 || o.tied[waiting-1].dueMillis > due {
		for value, ok := o.timers.Pop(due); ok; value, ok = o.timers.Pop(due) {
			o.tied = append(o.tied, timer[T]{due, value})
		}
		slices.SortFunc(o.tied[waiting:], func(a, b timer[T]) int { return compare(b.value, a.value) })
	}
	last := len(o.tied) - 1
	value, o.tied[last], o.tied = o.tied[last].value, timer[T]{}, o.tied[:last]
	return value, true
}
