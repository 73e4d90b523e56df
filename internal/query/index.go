package query

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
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

// standing is how an index stands, until superseded is closed.
type standing struct {
	*edition // Nil at first.
	err      error

	superseded chan struct{}
	overdue    chan struct{} // Closed once the next edition is not worth waiting for.
}

const (
	// unusedLife is how long an index outlasts its last lookup.
	unusedLife = 5 * time.Minute
	maxIndexes = 64
	// Lookups wait for the next edition if that takes no more than so much reading, and so much time.
	promptBytes = 128 << 10
	promptTime  = 250 * time.Millisecond
)

// latest asks the cluster's leader only about a job that this process has not heard of.
func (s *Service) latest(ctx context.Context, name string) (*messages.Job, error) {
	if job := s.runtime.Glance(name); job != nil {
		return job, nil
	}
	return s.runtime.Entry(ctx, name)
}

// edition returns an index as of the job's last committed epoch, or an earlier one while a large change is taken in.
func (s *Service) edition(ctx context.Context, id indexID) (*edition, error) {
	job, err := s.latest(ctx, id.job)
	if err != nil {
		return nil, err
	}
	x := s.index(id)
	for now := x.current.Load(); err == nil; now = x.current.Load() {
		var overdue chan struct{}
		switch {
		case now.err != nil, now.edition != nil && now.hasReached(job):
			return now.edition, now.err
		case now.edition != nil && now.isMerelyBehind(job):
			overdue = now.overdue
		}
		select {
		case x.nudge <- struct{}{}:
		default:
		}
		select {
		case <-overdue:
			return now.edition, nil
		case <-ctx.Done():
			err = ctx.Err()
		case <-now.superseded:
			if next := x.current.Load().edition; next != nil && next.Record.Id != job.Record.Id { // Another job has taken its name.
				job, err = s.latest(ctx, id.job)
			}
		}
	}
	return nil, err
}

func (v *view) hasReached(job *messages.Job) bool {
	return v.Record.Id == job.Record.Id && v.epoch() >= job.Record.Committed.GetEpoch()
}

// isMerelyBehind is false for a job that has stopped or may have been rolled back, whose earlier rows would be wrong
// rather than old.
func (v *view) isMerelyBehind(job *messages.Job) bool {
	return catalog.Active(job) && v.Record.Id == job.Record.Id && v.Record.Committed.GetGeneration() == job.Record.Committed.GetGeneration()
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
		if x.current.Store(&standing{superseded: make(chan struct{}), overdue: make(chan struct{})}); s.ctx.Err() != nil {
			x.set(nil, errDropped)
			return x
		}
		s.indexes[id] = x
		s.refreshers.Go(func() { s.follow(ctx, x) })
	}
	x.usedAt.Store(time.Now().UnixNano())
	return x
}

func (x *index) set(e *edition, err error) {
	close(x.current.Swap(&standing{e, err, make(chan struct{}), make(chan struct{})}).superseded)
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
	x.set(nil, err)
}

func (s *Service) refresh(ctx context.Context, x *index) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = control.Conflict("panic while indexing table %q: %v", x.table, cause)
		}
	}()
	now := x.current.Load()
	earlier := now.edition
	if job := s.runtime.Glance(x.job); earlier != nil && job != nil && earlier.hasReached(job) {
		return nil
	}
	goOnWithout := sync.OnceFunc(func() { close(now.overdue) })
	defer time.AfterFunc(promptTime, goOnWithout).Stop()
	for attempt := 1; ; attempt++ {
		next, err := s.prepare(ctx, x.indexID, earlier)
		if err != nil {
			return err
		}
		if next.lastAttempt = attempt == maxAttempts; earlier != nil && next.workBytes(earlier) > promptBytes {
			goOnWithout()
		}
		if err = next.fill(ctx, earlier, s.memoryBytes); err == nil {
			x.set(next, nil)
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
	job, err := s.latest(ctx, id.job)
	if err != nil {
		return nil, err
	}
	v, err := s.viewOf(job, earlierView)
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
