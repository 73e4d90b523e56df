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
	t.heap = append(t.heap, timer[T]{})
	t.raise(len(t.heap)-1, timer[T]{dueMillis, value})
}

// raise puts a timer in a gap, or as far above it as it belongs.
func (t *Timers[T]) raise(gap int, moved timer[T]) {
	for ; gap > 0 && t.heap[(gap-1)/2].dueMillis > moved.dueMillis; gap = (gap - 1) / 2 {
		t.heap[gap] = t.heap[(gap-1)/2]
	}
	t.heap[gap] = moved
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
	heap, at := t.heap, 0
	value = heap[0].value
	last := len(heap) - 1
	// Unless it is due as soon, the last timer mostly belongs near the bottom. So the gap sinks all the way, with no
	// branch to mispredict.
	sinks := heap[last].dueMillis > heap[0].dueMillis
	for child := 1; sinks && child < last; at, child = child, 2*child+1 {
		child += oneIf(heap[child+1].dueMillis < heap[child].dueMillis)
		heap[at] = heap[child]
	}
	t.raise(at, heap[last])
	heap[last], t.heap = timer[T]{}, heap[:last]
	return value, true
}

func oneIf(condition bool) (one int) {
	if condition {
		one = 1
	}
	return one
}
