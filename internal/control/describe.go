package control

import (
	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Describe returns what the catalog alone says of a job.
func Describe(job *messages.Job) *messages.JobStatus {
	record := job.Record
	s := &messages.JobStatus{Name: job.Spec.Name, Id: record.Id, State: job.State, Detail: job.Failure, SubmittedAtMillis: job.SubmittedAtMillis,
		Epoch: record.Committed.GetEpoch(), Generation: record.Generation, Revision: job.Revision, Parallelism: job.Placement.GetParallelism(),
		GoJob: job.Spec.GoJob}
	for _, bytes := range bytesByTask(record) {
		s.StateBytes += bytes
	}
	if catalog.Active(job) && record.Generation > job.FirstGeneration {
		s.State = messages.JobState_RECOVERING
	} else if job.Withdrawal != nil {
		s.Detail = catalog.ErrWithdrawing.Error()
	}
	return s
}

// DescribeProgress adds what only the job's coordinator knows. The layout is nil until a generation has begun.
func DescribeProgress(into *messages.JobStatus, job *messages.Job, layout *actors.Layout, progress actors.Progress, nodeOf func(actors.Task) string) {
	if catalog.Active(job) && progress.Started {
		into.State = messages.JobState_RUNNING
	}
	if into.Counts = progress.Total(); layout == nil {
		return
	}
	bytes := bytesByTask(job.Record)
	for i, task := range layout.Tasks {
		into.Tasks = append(into.Tasks, &messages.TaskStatus{Identity: task.Identity, Kind: string(task.Kind), Label: task.Label,
			Node: nodeOf(task), StateBytes: bytes[uint32(i)], Counts: progress.Tasks[i],
			FirstKeyGroup: uint32(task.KeyGroups.First), EndKeyGroup: uint32(task.KeyGroups.End)})
	}
}

func bytesByTask(record *messages.JobRecord) map[uint32]uint64 {
	bytes := map[uint32]uint64{}
	for _, part := range catalog.Needed(record) {
		for ref := range snapshot.Refs(part) {
			bytes[ref.Task] += ref.Size
		}
	}
	return bytes
}
