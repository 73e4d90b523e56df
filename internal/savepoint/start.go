package savepoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cenkalti/backoff/v5"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Start decides which state a job goes on from: its own, that in its checkpoint folder if that is later, or a savepoint.
type Start struct {
	Name string
	Own  *messages.JobRecord // What the catalog has, which for a new job is an ID.
	// Either can be nil. Checkpoints has a folder for each job's name.
	Savepoint, Checkpoints connectors.Location

	Owner     string // Names the cluster, if there is one.
	DropState bool   // Other state can give way to a savepoint, and another job's checkpoints to this job.
	Suspect   bool   // The job's own chunks may be damaged, and are worth reading to find out.

	Fits   func(*messages.JobRecord) error
	Chunks func(jobID string) snapshot.Chunks
	Log    *slog.Logger
}

// Adopt returns the job's record, with its chunks in place. That is Own itself if nothing has changed.
func (s Start) Adopt(ctx context.Context) (*messages.JobRecord, error) {
	record, _, err := s.settle(ctx, 0)
	return record, err
}

// Begin is like Adopt, and also returns the mirror of the generation that follows the record's.
func (s Start) Begin(ctx context.Context) (*messages.JobRecord, *Mirror, error) {
	record, m, err := s.settle(ctx, 1)
	if err == nil {
		err = s.checkWithdrawn(m, record)
	}
	return record, m, err
}

// Forget empties the checkpoint folder, unless the job has gone on from it somewhere else.
func (s Start) Forget(ctx context.Context) error {
	m := s.mirror()
	if err := m.load(ctx); err != nil || m.record.GetId() != s.Own.Id || m.record.Generation > s.Own.Generation {
		return err
	}
	names, err := m.folder.List(ctx)
	for _, name := range names { // The last goes last, so that nothing can resume from an earlier one.
		if err == nil && numberOf(name) > 0 {
			err = m.folder.Join(name).Remove(ctx)
		}
	}
	if err != nil {
		return err
	}
	return s.Withdrawn(ctx)
}

func (s Start) mirror() *Mirror {
	if s.Checkpoints == nil {
		return nil
	}
	return &Mirror{folder: s.Checkpoints.Join(fileSafe(s.Name)), jobName: s.Name, owner: s.Owner, sizes: map[uint64]int64{}}
}

// settle tries again if a job that is running adds a checkpoint while this one is looking at the last.
func (s Start) settle(ctx context.Context, generations uint64) (record *messages.JobRecord, m *Mirror, err error) {
	const attempts = 20
	m = s.mirror()
	record, err = backoff.Retry(ctx, func() (*messages.JobRecord, error) {
		record, err := s.attempt(ctx, m, generations)
		if err != nil && !errors.Is(err, errOvertaken) {
			err = backoff.Permanent(err)
		}
		return record, err
	}, backoff.WithBackOff(new(backoff.ZeroBackOff)), backoff.WithMaxTries(attempts))
	return record, m, err
}

func (s Start) attempt(ctx context.Context, m *Mirror, generations uint64) (record *messages.JobRecord, err error) {
	var copied *messages.JobRecord
	if m != nil {
		if err := m.load(ctx); err != nil {
			return nil, err
		}
		copied = m.record
	}
	if record = s.Own; s.Savepoint != nil {
		if record, copied, err = s.fromSavepoint(ctx, copied); err != nil {
			return nil, err
		}
	}
	switch {
	case copied == nil:
	case record.Committed == nil, copied.Id == record.Id && (isLater(copied.Committed, record.Committed) || s.needsHealing(ctx, record, copied)):
		return s.fromCheckpoint(ctx, m, generations)
	case copied.Id == record.Id:
		record = caughtUp(record, copied)
	case copied.Committed != nil && !s.DropState:
		return nil, refuse("%s has the checkpoints of another job of this name; give this one another name or checkpoint folder, "+
			"or pass --drop-state to replace them", m.folder)
	}
	if m == nil && s.Savepoint == nil {
		return record, nil
	} else if err := s.Fits(record); err != nil {
		return nil, connectors.Permanent{Err: err}
	} else if m == nil {
		return record, nil
	} else if m.record == nil {
		s.Log.Info(fmt.Sprintf("%s has no checkpoint yet; the job's epochs will be copied there", m.folder))
	}
	if m.chunks = s.Chunks(record.Id); record.Id != m.record.GetId() {
		m.homes = nil
	}
	return record, m.explain(m.append(ctx, advanced(record, generations)))
}

func refuse(format string, args ...any) error {
	return connectors.Permanent{Err: fmt.Errorf(format, args...)}
}

func isLater(a, b *messages.Manifest) bool {
	return cmp.Or(cmp.Compare(a.GetGeneration(), b.GetGeneration()), cmp.Compare(a.GetEpoch(), b.GetEpoch())) > 0
}

// advanced returns a copy of a record, some generations on.
func advanced(r *messages.JobRecord, generations uint64) *messages.JobRecord {
	return &messages.JobRecord{Id: r.Id, Generation: r.Generation + generations, KeyGroups: r.KeyGroups, Origin: r.Origin,
		Committed: r.Committed, Published: r.Published}
}

// caughtUp returns a record that knows of the generations that have committed nothing since its own epoch.
func caughtUp(own, copied *messages.JobRecord) *messages.JobRecord {
	published := copied.Published && !isLater(own.Committed, copied.Committed)
	if copied.Generation <= own.Generation && (own.Published || !published) {
		return own
	}
	record := advanced(own, max(own.Generation, copied.Generation)-own.Generation)
	record.Published = own.Published || published
	return record
}

func (s Start) needsHealing(ctx context.Context, own, copied *messages.JobRecord) bool {
	if !s.Suspect || isLater(own.Committed, copied.Committed) {
		return false
	}
	chunks := s.Chunks(own.Id)
	for _, part := range own.Committed.Parts {
		for ref := range snapshot.Refs(part) {
			if part.Output && own.Published {
				break
			} else if _, err := chunks.Get(ctx, ref, part.Holders); err != nil {
				s.Log.Warn("the job's state cannot be read, and is being restored from its checkpoint folder", "cause", err)
				return true
			}
		}
	}
	return false
}

// fromCheckpoint stops the folder's last writer before it reads the chunks, which that could otherwise delete.
func (s Start) fromCheckpoint(ctx context.Context, m *Mirror, generations uint64) (*messages.JobRecord, error) {
	record := portable(m.record)
	if record.Id == s.Own.Id {
		record = caughtUp(record, &messages.JobRecord{Generation: s.Own.Generation, Committed: s.Own.Committed,
			Published: s.Own.Published && !isLater(s.Own.Committed, record.Committed)})
	}
	if err := s.Fits(record); err != nil {
		return nil, refuse("the job resumes from %s, but %w", m.folder, err)
	}
	m.chunks = absent{}
	if err := m.append(ctx, advanced(record, generations)); err != nil {
		return nil, m.explain(err)
	}
	m.chunks = s.Chunks(record.Id)
	fetched, err := m.fetch(ctx)
	if err != nil {
		return nil, err
	}
	if fetched.Generation = record.Generation; isLater(record.Committed, s.Own.Committed) {
		s.Log.Info(fmt.Sprintf("resuming from epoch %d, in %s", record.Committed.Epoch, m.folder))
	}
	return fetched, nil
}

// absent stands for chunks that only the checkpoint folder has.
type absent struct{ snapshot.Chunks }

func (absent) Get(context.Context, *messages.ChunkRef, []string) ([]byte, error) {
	return nil, errors.New("a checkpoint that has some of the job's state has been deleted; put it back, or start from a savepoint")
}

// fromSavepoint returns what takes the places of the job's own record and of its last checkpoint. A job that has
// started from the savepoint already goes on from where it is, so that a command can be run again after a crash.
func (s Start) fromSavepoint(ctx context.Context, copied *messages.JobRecord) (_, _ *messages.JobRecord, _ error) {
	own := s.Own
	a, err := openSavepoint(ctx, s.Savepoint)
	if err != nil {
		if path := s.Savepoint.String(); own.Origin.GetPath() == path || own.Committed == nil && copied.GetOrigin().GetPath() == path {
			return own, copied, nil // It has done its work, and need not be kept.
		}
		return nil, nil, connectors.Permanent{Err: err}
	}
	defer a.close()
	descends := func(r *messages.JobRecord) bool { return r.GetOrigin().GetSavepoint() == a.Id }
	for i, r := range []*messages.JobRecord{own, copied} {
		saved := r.GetId() == a.Record.Id && !isLater(r.Committed, a.Record.Committed)
		if r.GetCommitted() != nil && !descends(r) && !saved && !s.DropState {
			return nil, nil, refuse("job %s has state %s, at epoch %d, which starting from %s would discard; %s, or pass --drop-state",
				s.Name, []string{"of its own", "in its checkpoint folder"}[i], r.Committed.Epoch, s.Savepoint,
				[]string{"delete the job, use another name or data directory", "use another name or checkpoint folder"}[i])
		}
	}
	if !descends(copied) {
		copied = nil
	}
	if descends(own) {
		return own, copied, nil
	} else if copied != nil {
		return new(messages.JobRecord), copied, nil
	}
	record, err := s.load(ctx, a)
	return record, nil, err
}

func (s Start) load(ctx context.Context, a *archive) (*messages.JobRecord, error) {
	record := a.heir(s.Savepoint)
	if err := s.Fits(record); err != nil {
		return nil, refuse("%s does not fit: %w", s.Savepoint, err)
	}
	if _, _, err := Inspect(ctx, a.file); err != nil { // Nothing would delete the chunks of a job that never starts.
		return nil, err
	}
	into := importer{chunks: s.Chunks(record.Id)}
	if err := a.eachChunk(ctx, func(chunk snapshot.Chunk) error { return into.add(ctx, chunk) }); err != nil {
		return nil, err
	}
	s.Log.Info(fmt.Sprintf("starting from epoch %d of job %s, in %s", record.Committed.Epoch, a.JobName, a.file))
	return record, into.finish(ctx, record)
}
