package catalog

import (
	"cmp"
	"slices"

	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Find returns the snapshot of an epoch, or nil if the job no longer has it.
func Find(record *messages.JobRecord, epoch uint64) *messages.Manifest {
	for _, retained := range snapshot.Epochs(record) {
		if retained.Manifest.Epoch <= epoch && epoch <= retained.LastEpoch {
			return retained.Manifest
		}
	}
	return nil
}

// rewind pauses a job at an earlier epoch, with the spec that it had then. Epochs and generations only rise, so the old
// snapshot is committed as a new epoch, in a generation that fences the one which may be running.
func rewind(job *messages.Job, epoch uint64) error {
	record := job.Record
	if job.Withdrawal != nil { // The epoch that it became is no later, as far as output goes.
		epoch = min(epoch, job.Withdrawal.Epoch)
	}
	target := Find(record, epoch)
	if target == nil {
		return ErrNoEpoch
	} else if target == record.Committed && !record.Published && slices.ContainsFunc(target.Parts, snapshot.HasOutput) {
		return ErrPublishing
	}
	specs := SpecsSince(job, target)
	job.Withdrawal = &messages.Withdrawal{Epoch: target.Epoch, Specs: slices.Concat(specs, job.Withdrawal.GetSpecs())}
	if !SameProgram(job.Spec, specs[0]) {
		revise(job, specs[0])
	}
	// The later epochs' output is withdrawn, so there is no going forward to them.
	history := slices.DeleteFunc(snapshot.Epochs(record), func(r *messages.Retained) bool { return r.Manifest.Epoch > target.Epoch })
	record.Generation++
	restored := shallow(target)
	restored.Rewound, restored.FirstGeneration = true, cmp.Or(target.FirstGeneration, target.Generation)
	restored.Epoch, restored.Generation, restored.Revision = record.Committed.Epoch+1, record.Generation, job.Revision
	record.History, record.Committed, record.Published = history, restored, true
	job.State, job.Failure, job.Stopping, job.Next = messages.JobState_PAUSED, "", messages.JobState_STARTING, nil
	job.States, job.DropState = nil, false
	for _, part := range target.Parts {
		job.States = append(job.States, part.State)
	}
	return nil
}
