package windowing

// Timers is a queue of values by the time when each is due. Its zero value is empty.
type Timers[T any] struct{ heap []timer[T] }

type timer[T any] struct {
	dueMillis int64
	value     T
}

// Len returns how many timers are set.
func (t *Timers[T]) Len() int { return len(t.heap) }

// Set adds a timer.
func (t *Timers[T]) Set(dueMillis int64, value T) {
	at := len(t.heap)
	t.heap = append(t.heap, timer[T]{})
	for ; at > 0 && t.heap[(at-1)/2].dueMillis > dueMillis; at = (at - 1) / 2 {
		t.heap[at] = t.heap[(at-1)/2]
	}
	t.heap[at] = timer[T]{dueMillis, value}
}

// Earliest returns when the first timer is due, or [End] if none is set.
func (t *Timers[T]) Earliest() int64 {
	if len(t.heap) == 0 {
		return End
	}
	return t.heap[0].dueMillis
}

// Pop removes and returns the first timer, if it is due by the given time.
func (t *Timers[T]) Pop(byMillis int64) (value T, ok bool) {
	if len(t.heap) == 0 || t.heap[0].dueMillis > byMillis {
		return value, false
	}
	value = t.heap[0].value
	n := len(t.heap) - 1
	last, at := t.heap[n], 0
	for child := 1; child < n; at, child = child, 2*child+1 {
		if child+1 < n && t.heap[child+1].dueMillis < t.heap[child].dueMillis {
			child++
		}
		if t.heap[child].dueMillis >= last.dueMillis {
			break
		}
		t.heap[at] = t.heap[child]
	}
	t.heap[at] = last
	t.heap[n] = timer[T]{}
	t.heap = t.heap[:n]
	return value, true
}
