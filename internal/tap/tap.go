// Package tap lets people watch the rows that reach a job's sinks. It costs a job one atomic load a batch while nobody
// listens, and never makes it wait: a listener that falls behind misses rows, and is told how many. Start at [Set].
package tap

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace-engine/millrace/internal/column"
)

// maxWaitingBytes is how many rows can wait for a listener. Those that come while there are more are missed.
const maxWaitingBytes = 4 << 20

// Table names a table that a job writes.
type Table struct{ JobID, Name string }

// Listener is told of a table's rows. An error ends the listening.
type Listener interface {
	// Ready comes first. Every row that is written after it is either given or counted as missed.
	Ready() error
	Rows(*column.Batch) error
	Missed(rows uint64) error
}

// Set is the taps of one process. Its zero value is ready, and nobody listens to a nil one.
type Set struct {
	open  atomic.Int32
	mutex sync.Mutex
	taps  []*tap
}

type tap struct {
	table Table
	news  chan struct{}
	backlog
}

// backlog is some batches, and how many rows were missed after them.
type backlog struct {
	batches []*column.Batch
	bytes   int
	missed  uint64
}

// Offer copies flat rows for those who listen to their table.
func (s *Set) Offer(table Table, rows *column.Batch) {
	if s == nil || s.open.Load() == 0 || rows.Len == 0 {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, t := range s.taps {
		if t.table == table {
			t.add(rows)
		}
	}
}

func (t *tap) add(rows *column.Batch) {
	if t.bytes >= maxWaitingBytes {
		t.missed += uint64(rows.Len)
		return
	}
	const overheadOfColumn = 300 // So that many tiny batches are bounded too.
	copied := new(column.Batch)
	copied.Copy(rows)
	t.batches, t.bytes = append(t.batches, copied), t.bytes+rows.Size()+overheadOfColumn*len(rows.Columns)
	select {
	case t.news <- struct{}{}:
	default:
	}
}

// Listen gives a listener the rows that reach a table in this process, until it fails or ctx ends.
func (s *Set) Listen(ctx context.Context, table Table, listener Listener) error {
	t := &tap{table: table, news: make(chan struct{}, 1)}
	s.change(func() { s.taps = append(s.taps, t) })
	defer s.change(func() { s.taps = slices.DeleteFunc(s.taps, func(other *tap) bool { return other == t }) })
	err := listener.Ready()
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-t.news:
		}
		var taken backlog
		s.change(func() { taken, t.backlog = t.backlog, backlog{} })
		err = taken.tell(listener)
	}
	return err
}

func (s *Set) change(apply func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	apply()
	s.open.Store(int32(len(s.taps)))
}

func (b backlog) tell(listener Listener) error {
	for _, rows := range b.batches {
		if err := listener.Rows(rows); err != nil {
			return err
		}
	}
	if b.missed == 0 {
		return nil
	}
	return listener.Missed(b.missed)
}
