package file

import (
	"slices"
	"sync/atomic"
)

// minTraces is how many files that are gone a table remembers. It remembers more if it has more that are there.
const minTraces = 1000

// traces are the splits of files that were read and are gone. Their positions stay in the job's state, since a rollback
// must know of input that came and went between two of the epochs that it has.
type traces struct {
	splits []*split
	// deletions numbers them as they are read, and not as they are found, so that the job's state never has a late
	// one without the earlier ones, apart from those that other lanes are still handing on.
	deletions atomic.Uint64
}

func (t *traces) restore(s *split) {
	t.splits = append(t.splits, s)
	t.deletions.Store(max(t.deletions.Load(), s.at.Deletion))
}

// expire forgets the oldest, and returns their IDs.
func (t *traces) expire(files int) (ids []string) {
	kept, latest := max(minTraces, files), t.deletions.Load()
	t.splits = slices.DeleteFunc(t.splits, func(s *split) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		old := s.at.Deletion > 0 && s.at.Deletion+uint64(kept) <= latest
		if old {
			ids = append(ids, s.id)
		}
		return old
	})
	return ids
}
