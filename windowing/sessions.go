package windowing

// Sessions tracks the open sessions of many keys. The caller numbers keys from 0; sessions are numbered from 1, and
// a number is not used again. Its zero value is empty.
type Sessions struct {
	sessions []session // Entry 0 stands for none.
	roots    []int32   // For each key, a treap of its sessions by end, so that a key with very many stays cheap.
	timers   Timers[int32]
	open     int
}

type session struct {
	Span
	key, earlier, later int32
	open                bool
}

// Merge says that one session has become part of another.
type Merge struct{ From, Into int32 }

// Add puts a row's span, from its time to one gap later, in the session of its key that it touches, or in a new
// one. Sessions that it bridges are merged and appended to merges. A session that the row's watermark has closed
// is left alone, whether or not it has fired; if the row would make only a closed session, it is late and Add
// returns 0.
func (s *Sessions) Add(key int32, span Span, watermark int64, merges *[]Merge) int32 {
	for int(key) >= len(s.roots) {
		s.roots = append(s.roots, 0)
	}
	id := s.firstEndingFrom(key, max(span.StartMillis, min(watermark, End-2)+2))
	if id == 0 || s.sessions[id].StartMillis > span.EndMillis {
		if Closed(span.EndMillis, watermark) {
			return 0
		}
		return s.Insert(key, span)
	}
	found := &s.sessions[id]
	found.StartMillis = min(found.StartMillis, span.StartMillis)
	for found.EndMillis < span.EndMillis {
		next := s.firstEndingFrom(key, found.EndMillis+1)
		if next == 0 || s.sessions[next].StartMillis > span.EndMillis {
			found.EndMillis = span.EndMillis // No session ends in between, so the treap stays in order.
			break
		}
		s.remove(next)
		*merges = append(*merges, Merge{next, id})
		found.Span = Span{min(found.StartMillis, s.sessions[next].StartMillis), s.sessions[next].EndMillis}
	}
	return id
}

// Insert opens a session without merging it, as when state is restored.
func (s *Sessions) Insert(key int32, span Span) int32 {
	if len(s.sessions) == 0 {
		s.sessions = append(s.sessions, session{})
	}
	for int(key) >= len(s.roots) {
		s.roots = append(s.roots, 0)
	}
	id := int32(len(s.sessions))
	s.sessions = append(s.sessions, session{Span: span, key: key, open: true})
	earlier, later := s.split(s.roots[key], span.EndMillis)
	s.roots[key] = s.join(s.join(earlier, id), later)
	s.timers.Set(span.EndMillis-1, id)
	s.open++
	return id
}

// Close closes the sessions that the watermark has passed, and appends them to closed until that has limit.
func (s *Sessions) Close(closed []int32, limit int, watermark int64) []int32 {
	const stride = 256
	for len(closed) < limit && s.timers.Len() > 0 && s.timers.Earliest() <= watermark {
		due := make([]int32, 0, stride)
		for len(due) < min(stride, limit-len(closed)) {
			id, isDue := s.timers.Pop(watermark)
			if !isDue {
				break
			}
			due = append(due, id)
		}
		s.warm(due)
		for _, id := range due {
			switch {
			case !s.sessions[id].open:
			case Closed(s.sessions[id].EndMillis, watermark):
				s.remove(id)
				closed = append(closed, id)
			default: // Rows extend a session without moving its timer, which catches up here.
				s.timers.Set(s.sessions[id].EndMillis-1, id)
			}
		}
	}
	return closed
}

// warm loads some sessions and their keys' roots in a loop with no branches, so that the cache misses overlap.
// The result keeps the loads from being compiled away.
//
//go:noinline
func (s *Sessions) warm(ids []int32) (unused int32) {
	for _, id := range ids {
		unused += s.roots[s.sessions[id].key]
	}
	return unused
}

// Expect speeds up adding rows with the given keys, by loading their sessions all at once. Its result means nothing.
//
//go:noinline
func (s *Sessions) Expect(keys []int32) (unused int64) {
	for _, key := range keys {
		if int(key) < len(s.roots) && len(s.sessions) > 0 {
			unused += s.sessions[s.roots[key]].EndMillis
		}
	}
	return unused
}

// Get describes a session, even one that has closed or merged.
func (s *Sessions) Get(id int32) (key int32, span Span, open bool) {
	return s.sessions[id].key, s.sessions[id].Span, s.sessions[id].open
}

// Open returns how many sessions are open.
func (s *Sessions) Open() int { return s.open }

// Limit returns a number above that of every session.
func (s *Sessions) Limit() int { return len(s.sessions) }

func (s *Sessions) firstEndingFrom(key int32, endMillis int64) (first int32) {
	for id := s.roots[key]; id != 0; {
		if node := &s.sessions[id]; node.EndMillis >= endMillis {
			first, id = id, node.earlier
		} else {
			id = node.later
		}
	}
	return first
}

// remove finds a session by its end, which no other open session of its key shares.
func (s *Sessions) remove(id int32) {
	gone := &s.sessions[id]
	link := &s.roots[gone.key]
	for *link != id {
		if node := &s.sessions[*link]; gone.EndMillis < node.EndMillis {
			link = &node.earlier
		} else {
			link = &node.later
		}
	}
	*link, gone.open = s.join(gone.earlier, gone.later), false
	s.open--
}

// split divides a treap into the sessions that end by a time, and the rest.
func (s *Sessions) split(root int32, endMillis int64) (earlier, later int32) {
	if root == 0 {
		return 0, 0
	}
	node := &s.sessions[root]
	if node.EndMillis <= endMillis {
		node.later, later = s.split(node.later, endMillis)
		return root, later
	}
	earlier, node.earlier = s.split(node.earlier, endMillis)
	return earlier, root
}

func (s *Sessions) join(earlier, later int32) int32 {
	switch {
	case earlier == 0 || later == 0:
		return earlier + later
	case priority(earlier) > priority(later):
		s.sessions[earlier].later = s.join(s.sessions[earlier].later, later)
		return earlier
	}
	s.sessions[later].earlier = s.join(earlier, s.sessions[later].earlier)
	return later
}

// priority scrambles a session's number, which keeps a treap balanced whatever order its sessions come in.
func priority(id int32) uint32 {
	mixed := uint32(id) * 0x9e3779b1
	return (mixed ^ mixed>>15) * 0x85ebca6b
}

// NextEnd returns a time before which no open session ends, or [End] if there is none.
func (s *Sessions) NextEnd() int64 {
	if s.open == 0 {
		return End
	}
	return min(s.timers.Earliest(), End-1) + 1
}
