package savepoint

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/messages"
)

// A rollback changes a checkpoint folder and then the job's output. Between the two, the folder has an empty file, named
// by the job's ID and this, and no generation may start from the epoch that the rollback made.
const withdrawingSuffix = ".withdrawing"

// Withdrawing comes before the checkpoint of a rollback.
func (s Start) Withdrawing(ctx context.Context) error {
	return s.mirror().mark(ctx, s.Own.Id+withdrawingSuffix)
}

// Withdrawn notes that a rollback is over.
func (s Start) Withdrawn(ctx context.Context) error {
	return s.mirror().folder.Join(s.Own.Id + withdrawingSuffix).Remove(ctx)
}

// HasCheckpoint reports whether the folder can be read, and is this job's.
func (s Start) HasCheckpoint(ctx context.Context) bool {
	m := s.mirror()
	return m.load(ctx) == nil && m.record.GetId() == s.Own.Id
}

// CheckNotBehind fails if the folder has an epoch that none of the job's own generations took, since the output of
// those that the job has may have been withdrawn. A folder that cannot be read is for the next step to report.
func (s Start) CheckNotBehind(ctx context.Context) error {
	m := s.mirror()
	if m.load(ctx) != nil || m.record.GetId() != s.Own.Id {
		return nil
	}
	if copied := m.record.Committed; isLater(copied, s.Own.Committed) && copied.Generation != s.Own.Generation {
		return errors.New("its checkpoint folder says that it has gone on somewhere else; resume it here first, or roll it back there")
	}
	return nil
}

// CheckWithdrawn fails if the job's epoch is that of a rollback which the folder says is not over.
func (s Start) CheckWithdrawn(ctx context.Context) error {
	if !s.Own.Committed.GetRewound() {
		return nil
	}
	m := s.mirror()
	if err := m.load(ctx); err != nil {
		return err
	}
	return s.checkWithdrawn(m, s.Own)
}

// checkWithdrawn refuses to go on from a rollback whose later output may still be on show.
func (s Start) checkWithdrawn(m *Mirror, record *messages.JobRecord) error {
	if m == nil || !record.Committed.GetRewound() || !slices.Contains(m.names, record.Id+withdrawingSuffix) {
		return nil
	}
	finish := fmt.Sprintf("finish it with `millrace rollback %s %d`, and then start the job again", s.Name, record.Committed.Epoch)
	if isLater(record.Committed, s.Own.Committed) {
		finish = "resume the job to give it that epoch, " + finish
	}
	return refuse("%s says that a rollback was interrupted, so going on could repeat output; %s", m.folder, finish)
}
