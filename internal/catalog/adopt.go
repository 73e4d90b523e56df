package catalog

import (
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// adopt gives a job the record from a savepoint or a checkpoint. It keeps its history only if that leads to the new epoch,
// which one of its own generations then took.
func adopt(job *messages.Job, given *messages.JobRecord) {
	own, record := job.Record, shallow(given)
	if job.Record, record.History = record, nil; record.Committed == nil {
		return
	}
	record.Committed = shallow(record.Committed)
	record.Committed.Revision = job.Revision
	switch committed := record.Committed; {
	case record.Id != own.Id || committed.Generation > own.Generation || own.Committed == nil:
	case sameEpoch(committed, own.Committed):
		committed.Revision, record.History = own.Committed.Revision, own.History
	case committed.Generation == own.Generation && committed.Epoch > own.Committed.Epoch:
		record.History = snapshot.Retain(own, committed, int(job.RetainedEpochs))
	}
}

func sameEpoch(a, b *messages.Manifest) bool {
	return a.GetEpoch() == b.GetEpoch() && a.GetGeneration() == b.GetGeneration()
}
