// Package catalog is the rules by which a cluster's catalog changes: the state machine that Raft replicates. It does
// no I/O and reads no clock.
package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// The ways in which a command is refused.
var (
	ErrNoJob  = errors.New("there is no such job")
	ErrActive = errors.New("the job has not ended; cancel it first")
	// ErrFenced is for a command of a generation that has been superseded.
	ErrFenced = errors.New("a later generation of the job has started")
)

// Active reports whether a job should be running.
func Active(job *messages.Job) bool { return job != nil && job.State < messages.JobState_FINISHED }

// Apply returns the catalog after a command. It changes neither, and the result shares what it can with both, so a
// catalog can be read without a lock.
func Apply(before *messages.Catalog, command *messages.Command) (*messages.Catalog, error) {
	after := &messages.Catalog{Jobs: map[string]*messages.Job{}, Nodes: map[string]*messages.Enrolment{},
		DeletedJobs: before.GetDeletedJobs(), Dismissed: before.GetDismissed(), Recoveries: before.GetRecoveries()}
	maps.Copy(after.Jobs, before.GetJobs())
	maps.Copy(after.Nodes, before.GetNodes())
	var err error
	switch change := command.Change.(type) {
	case *messages.Command_Enrol:
		after.Nodes[command.Node] = change.Enrol
	case *messages.Command_Forget:
		delete(after.Nodes, command.Node)
		after.Dismissed = remember(after.Dismissed, change.Forget)
	case *messages.Command_Recovered:
		// The lost nodes may have started generations that this catalog never heard of, and sinks know those numbers.
		const skipped = 1_000_000
		after.Recoveries = change.Recovered
		for name, job := range after.Jobs {
			after.Jobs[name] = proto.CloneOf(job)
			after.Jobs[name].Record.Generation += skipped
		}
	case *messages.Command_Submit_:
		err = submit(after, command.Job, change.Submit)
	case *messages.Command_Delete:
		err = remove(after, command.Job)
	default:
		job := proto.CloneOf(after.Jobs[command.Job])
		after.Jobs[command.Job], err = job, changeJob(job, command)
	}
	if err != nil {
		return before, err
	}
	return after, nil
}

// submit starts a new job, or resumes from the state of one with the same name that has ended.
func submit(c *messages.Catalog, name string, request *messages.Command_Submit) error {
	job := &messages.Job{Spec: request.Spec, Record: request.Record, SubmittedAtMillis: request.AtMillis}
	if earlier := c.Jobs[name]; Active(earlier) {
		return ErrActive
	} else if earlier != nil {
		job.Record, job.Placement = earlier.Record, earlier.Placement
	}
	c.Jobs[name], job.FirstGeneration = job, job.Record.Generation+1
	return nil
}

func remove(c *messages.Catalog, name string) error {
	switch job := c.Jobs[name]; {
	case job == nil:
		return ErrNoJob
	case Active(job):
		return ErrActive
	default:
		c.DeletedJobs = remember(c.DeletedJobs, job.Record.Id)
		delete(c.Jobs, name)
		return nil
	}
}

// remember adds to a list of which only the latest are kept.
func remember(list []string, item string) []string {
	const kept = 1000
	return slices.Concat(list[max(0, len(list)-kept):], []string{item})
}

func changeJob(job *messages.Job, command *messages.Command) error {
	if job == nil {
		return ErrNoJob
	}
	switch change := command.Change.(type) {
	case *messages.Command_Cancel:
		job.Cancelling = Active(job)
		return nil
	case *messages.Command_Rehouse_:
		return rehouse(job.Record, change.Rehouse)
	}
	if !Active(job) || command.Generation != job.Record.Generation {
		return ErrFenced
	}
	switch record := job.Record; change := command.Change.(type) {
	case *messages.Command_Begin:
		job.Placement = change.Begin
		record.Generation++
	case *messages.Command_Commit:
		if change.Commit.Epoch <= record.Committed.GetEpoch() {
			return fmt.Errorf("epoch %d does not follow epoch %d", change.Commit.Epoch, record.Committed.GetEpoch())
		}
		record.Committed, record.Published = change.Commit, false
	case *messages.Command_Published:
		record.Published = record.Published || change.Published == record.Committed.GetEpoch()
	case *messages.Command_End_:
		job.State, job.Failure, job.Cancelling = change.End.State, change.End.Failure, false
	default:
		return errors.New("the command is from a newer release")
	}
	return nil
}

func rehouse(record *messages.JobRecord, moves *messages.Command_Rehouse) error {
	if record.Committed.GetEpoch() != moves.Epoch {
		return ErrFenced
	}
	for place, part := range record.Committed.GetParts() {
		if holders := moves.Parts[uint32(place)]; holders != nil {
			part.Holders = holders.Nodes
		}
	}
	return nil
}

// Needed returns the parts of a job's committed epoch that a restart would read, by their places in its manifest.
func Needed(record *messages.JobRecord) map[uint32]*messages.Part {
	needed := map[uint32]*messages.Part{}
	for place, part := range record.GetCommitted().GetParts() {
		if spent := part.Output && record.Published; len(part.Sections) > 0 && !spent {
			needed[uint32(place)] = part
		}
	}
	return needed
}
