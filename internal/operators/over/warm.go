package over

import "github.com/millrace-engine/millrace/internal/state"

// stride is for how many rows at a time the cache is warmed. See [state.Warm].
const stride = 256

// warmNewest loads the ends of some keys' lists that rows are about to join.
func (p *partitions) warmNewest(keys []int32) {
	if state.Cached(len(p.next)) {
		return
	}
	p.warmCursors(keys)
	for i, key := range keys {
		p.places[i] = p.lists[key].newest
	}
	for _, numbers := range p.numbers {
		state.Warm(numbers.Ints, p.places)
	}
	p.warmRows()
}

// warmOldest loads the first two rows of some keys, which are the next to leave their frames.
func (p *partitions) warmOldest(keys []int32) {
	if state.Cached(len(p.next)) {
		return
	}
	p.warmCursors(keys)
	for i, key := range keys {
		p.places[i] = p.lists[key].oldest
	}
	p.warmRows()
	for i, row := range p.places {
		p.places[i] = p.next[max(row, 0)]
	}
	p.warmRows()
}

// warmCursors also leaves a place for each key.
func (p *partitions) warmCursors(keys []int32) {
	p.places = p.places[:0]
	for _, key := range keys {
		p.places = append(p.places, key*int32(len(p.frames)))
	}
	state.Warm(p.cursors, p.places)
}

func (p *partitions) warmRows() {
	if state.Warm(p.next, p.places); p.Timed {
		state.Warm(p.times.Ints, p.places)
	}
}

func (o *Operator) warmArrivals(arrivals []arrival) {
	var keys [stride]int32
	n := min(len(arrivals), stride)
	for i, a := range arrivals[:n] {
		keys[i] = a.key
	}
	o.warmOldest(keys[:n])
}
