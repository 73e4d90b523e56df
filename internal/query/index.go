package query

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
)

// indexID is an index as a lookup names it. Its columns have zero bytes between them.
type indexID struct{ job, table, columns string }

// index follows a job's epochs on a goroutine of its own, from its first use until it has had none for a while.
type index struct {
	indexID
	current atomic.Pointer[standing]
	usedAt  atomic.Int64 // In Unix nanoseconds.
	nudge   chan struct{}
	drop    context.CancelFunc
}

// standing is how an index stands. An edition or an error is replaced when superseded is closed.
type standing struct {
	*edition // Nil at first.
	err      error
	// behind says that the next edition is being made, and is too much work to wait for.
	behind     bool
	superseded chan struct{}
}

const (
	// unusedLife is how long an index outlasts its last lookup.
	unusedLife = 5 * time.Minute
	// promptBytes is the most reading that a lookup waits for, once there is an edition to answer from.
	promptBytes = 128 << 10
	maxIndexes  = 64
)

// edition returns an index as of the job's last committed epoch, or the one before while a large change is taken in.
func (s *Service) edition(ctx context.Context, id indexID) (_ *edition, err error) {
	job := s.runtime.Glance(id.job)
	if job == nil {
		if job, err = s.runtime.Entry(ctx, id.job); err != nil {
			return nil, err
		}
	}
	x := s.index(id)
	for {
		now := x.current.Load()
		if now.err != nil || now.edition != nil && now.serves(job) {
			return now.edition, now.err
		}
		select {
		case x.nudge <- struct{}{}:
		default:
		}
		select {
		case <-now.superseded:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if latest := x.current.Load(); errors.Is(latest.err, errDropped) && s.ctx.Err() == nil {
			x = s.index(id)
		} else if latest.edition != nil && latest.Record.Id != job.Record.Id {
			if job, err = s.runtime.Entry(ctx, id.job); err != nil {
				return nil, err
			}
		}
	}
}

// serves reports whether a lookup need not wait for a later edition. It always waits for a job that has stopped or been
// rolled back, whose earlier rows would be wrong rather than old.
func (s *standing) serves(job *messages.Job) bool {
	return s.hasReached(job) || s.behind && catalog.Active(job) && s.Record.Id == job.Record.Id &&
		s.Record.Committed.GetGeneration() == job.Record.Committed.GetGeneration()
}

func (v *view) hasReached(job *messages.Job) bool {
	return v.Record.Id == job.Record.Id && v.epoch() >= job.Record.Committed.GetEpoch()
}

var errDropped = errors.New("the index has been dropped; try again")

func (s *Service) index(id indexID) *index {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	x := s.indexes[id]
	if x == nil {
		if len(s.indexes) >= maxIndexes {
			s.dropLeastUsed(nil)
		}
		ctx, drop := context.WithCancel(s.ctx)
		x = &index{indexID: id, nudge: make(chan struct{}, 1), drop: drop}
		if x.current.Store(&standing{superseded: make(chan struct{})}); s.ctx.Err() != nil {
			x.set(standing{err: errDropped})
			return x
		}
		s.indexes[id] = x
		s.refreshers.Go(func() { s.follow(ctx, x) })
	}
	x.usedAt.Store(time.Now().UnixNano())
	return x
}

func (x *index) set(next standing) {
	next.superseded = make(chan struct{})
	close(x.current.Swap(&next).superseded)
}

// follow refreshes an index until it is dropped or fails. The next lookup then starts another.
func (s *Service) follow(ctx context.Context, x *index) {
	var err error
	for ticks := time.Tick(5 * pollInterval); err == nil && time.Since(time.Unix(0, x.usedAt.Load())) < unusedLife; {
		if err = s.refresh(ctx, x); err == nil {
			select {
			case <-ticks:
			case <-x.nudge:
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
	}
	if err == nil || ctx.Err() != nil {
		err = errDropped
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if x.drop(); s.indexes[x.indexID] == x {
		delete(s.indexes, x.indexID)
	}
	x.set(standing{err: err})
}

func (s *Service) refresh(ctx context.Context, x *index) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = control.Conflict("panic while indexing table %q: %v", x.table, cause)
		}
	}()
	earlier := x.current.Load().edition
	if job := s.runtime.Glance(x.job); earlier != nil && job != nil && earlier.hasReached(job) {
		return nil
	}
	for attempt := 1; ; attempt++ {
		next, err := s.prepare(ctx, x.indexID, earlier)
		if err != nil {
			return err
		}
		if next.lastAttempt = attempt == maxAttempts; earlier != nil && next.workBytes(earlier) > promptBytes {
			x.set(standing{edition: earlier, behind: true})
		}
		if err = next.fill(ctx, earlier, s.memoryBytes); err == nil {
			x.set(standing{edition: next})
			s.makeRoom(x)
		}
		if !errors.Is(err, errMovedOn) || next.lastAttempt {
			return err
		}
	}
}

// prepare returns an unfilled edition of the job's last epoch.
func (s *Service) prepare(ctx context.Context, id indexID, earlier *edition) (*edition, error) {
	var earlierView *view
	if earlier != nil {
		earlierView = earlier.view
	}
	v, err := s.view(ctx, id.job, earlierView)
	if err != nil {
		return nil, err
	} else if earlier != nil && earlier.graph == v.graph {
		return newEdition(v, earlier.table, earlier.key), nil
	}
	t, err := v.table(id.table)
	if err != nil {
		return nil, err
	}
	var key []int
	names := types.Names(t.Columns)
	for name := range strings.FieldsFuncSeq(id.columns, func(r rune) bool { return r == 0 }) {
		if key = append(key, slices.Index(names, name)); slices.Contains(key, -1) {
			return nil, control.Invalid("table %q has no column %.80q%s", t.Name, name, suggest.Hint(name, names))
		}
	}
	if key == nil {
		key = t.Key
	}
	if err := v.checkReadable(t); err != nil {
		return nil, control.Conflict("table %q: %w", t.Name, err)
	}
	return newEdition(v, t, key), nil
}

// makeRoom drops other indexes until all fit in memory.
func (s *Service) makeRoom(kept *index) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for len(s.indexes) > 1 {
		var bytes int64
		for _, x := range s.indexes {
			if e := x.current.Load().edition; e != nil {
				bytes += e.bytes
			}
		}
		if bytes <= s.memoryBytes {
			return
		}
		s.dropLeastUsed(kept)
	}
}

func (s *Service) dropLeastUsed(kept *index) {
	var least *index
	for _, x := range s.indexes {
		if x != kept && (least == nil || x.usedAt.Load() < least.usedAt.Load()) {
			least = x
		}
	}
	least.drop()
	delete(s.indexes, least.indexID)
}
