package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// The ways in which a command is refused.
var (
	ErrNoJob       = errors.New("there is no such job")
	ErrActive      = errors.New("it has not ended; cancel it first, or use `millrace update`")
	ErrChanged     = errors.New("it was changed by someone else meanwhile; try again")
	ErrWithdrawing = errors.New("its last rollback has not finished withdrawing output; roll it back again")
	ErrNoEpoch     = errors.New("that epoch is not retained; `millrace epochs` lists those that are")
	ErrPublishing  = errors.New("that epoch's output has not all been published; let the job run, or choose an earlier one")
	// ErrFenced is for a command of a generation that has been superseded.
	ErrFenced = errors.New("a later generation of the job has started")
)

// Active reports whether a job should be running.
func Active(job *messages.Job) bool { return job != nil && job.State < messages.JobState_FINISHED }

// Stopping reports whether a job has been asked to take a last epoch.
func Stopping(job *messages.Job) bool { return job.GetStopping() != messages.JobState_STARTING }

// Patience is how long a job that is stopping waits for its last epoch. Without one, it later replays from the one before.
func Patience(job *messages.Job) time.Duration {
	if job.GetStopping() == messages.JobState_CANCELLED {
		return 1500 * time.Millisecond
	}
	return 30 * time.Second
}

// Change returns a job after a command, or nil if that deletes it. The job is nil if it is new, and is left as it is.
func Change(before *messages.Job, command *messages.Command) (*messages.Job, error) {
	if request := command.GetSubmit(); before == nil && request != nil {
		before = &messages.Job{Record: request.Record, State: messages.JobState_FINISHED}
	} else if before == nil {
		return nil, ErrNoJob
	}
	job := shallow(before)
	job.Record = shallow(job.Record)
	var err error
	switch change := command.Change.(type) {
	case *messages.Command_Submit_:
		err = submit(job, change.Submit)
	case *messages.Command_Delete:
		if !Active(job) {
			return nil, nil
		}
		err = ErrActive
	case *messages.Command_Stop:
		stop(job, change.Stop)
	case *messages.Command_Rewind:
		err = rewind(job, change.Rewind)
	case *messages.Command_Withdrawn:
		if command.Generation == job.Record.Generation {
			job.Withdrawal = nil
		}
	case *messages.Command_Rehouse_:
		err = rehouse(job.Record, change.Rehouse)
	default:
		err = advance(job, command)
	}
	if err != nil {
		return nil, err
	}
	return job, nil
}

// shallow copies a message's own fields. What they point to, such as each manifest, is never changed.
func shallow[M proto.Message](message M) M {
	copied := message.ProtoReflect().New()
	message.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		copied.Set(field, value)
		return true
	})
	return copied.Interface().(M)
}

func submit(job *messages.Job, request *messages.Command_Submit) error {
	switch {
	case Active(job) && !request.Replace:
		return ErrActive
	case request.CheckedRevision != job.Revision, job.Next != nil:
		return ErrChanged
	case job.Withdrawal != nil:
		return ErrWithdrawing
	case Active(job):
		job.Stopping, job.Next = messages.JobState_PAUSED, request
	default:
		own := job.Record.Committed
		if request.Adopt {
			adopt(job, request.Record)
		}
		start(job, request)
		if adopted := job.Record.Committed; adopted != nil && len(job.Record.History) == 0 && !sameEpoch(adopted, own) {
			adopted.Revision, job.Revisions = job.Revision, nil // None of the job's earlier specs took it.
		}
	}
	return nil
}

// start has a job that is not running resume from its state.
func start(job *messages.Job, request *messages.Command_Submit) {
	if job.Spec == nil || !SameProgram(job.Spec, request.Spec) {
		revise(job, request.Spec)
	}
	job.Spec, job.States, job.SubmittedAtMillis, job.FirstGeneration = request.Spec, request.States, request.AtMillis, job.Record.Generation+1
	job.DropState, job.RetainedEpochs = request.DropState, request.RetainedEpochs
	job.State, job.Failure, job.Stopping, job.Next = messages.JobState_STARTING, "", messages.JobState_STARTING, nil
}

// SameProgram reports whether two specs differ at most in parallelism.
func SameProgram(a, b *messages.JobSpec) bool {
	a, b = shallow(a), shallow(b)
	a.Parallelism, b.Parallelism = 0, 0
	return proto.Equal(a, b)
}

// revise gives a job another spec, and keeps the earlier ones that a rollback could need.
func revise(job *messages.Job, spec *messages.JobSpec) {
	earlier := map[uint32]*messages.JobSpec{}
	if epochs := snapshot.Epochs(job.Record); len(epochs) > 0 && job.Spec != nil {
		maps.Copy(earlier, job.Revisions)
		earlier[job.Revision] = job.Spec
		maps.DeleteFunc(earlier, func(revision uint32, _ *messages.JobSpec) bool { return revision < epochs[0].Manifest.Revision })
	}
	job.Spec, job.Revisions = spec, earlier
	job.Revision++
}

// SpecAt returns what a job was running when it took an epoch. For one that came from elsewhere, that is its first spec.
func SpecAt(job *messages.Job, epoch *messages.Manifest) *messages.JobSpec {
	return SpecsSince(job, epoch)[0]
}

// SpecsSince returns all that a job has run from an epoch on, oldest first.
func SpecsSince(job *messages.Job, epoch *messages.Manifest) (specs []*messages.JobSpec) {
	for _, revision := range slices.Sorted(maps.Keys(job.Revisions)) {
		if revision >= epoch.Revision {
			specs = append(specs, job.Revisions[revision])
		}
	}
	return append(specs, job.Spec)
}

func stop(job *messages.Job, as messages.JobState) {
	if job.Next = nil; Active(job) {
		job.Stopping = as
	} else if job.State == messages.JobState_PAUSED {
		job.State = as
	}
}

// advance takes a command of the job's own latest generation.
func advance(job *messages.Job, command *messages.Command) error {
	if !Active(job) || command.Generation != job.Record.Generation {
		return ErrFenced
	}
	switch record := job.Record; change := command.Change.(type) {
	case *messages.Command_Adopt:
		adopt(job, change.Adopt)
	case *messages.Command_Begin:
		job.Placement = change.Begin
		record.Generation++
	case *messages.Command_Commit:
		if change.Commit.Epoch <= record.Committed.GetEpoch() {
			return fmt.Errorf("epoch %d does not follow epoch %d", change.Commit.Epoch, record.Committed.GetEpoch())
		}
		manifest := shallow(change.Commit)
		manifest.Revision, job.DropState = job.Revision, false
		record.History, record.Committed, record.Published = snapshot.Retain(record, manifest, int(job.RetainedEpochs)), manifest, false
	case *messages.Command_Published:
		record.Published = record.Published || change.Published == record.Committed.GetEpoch()
	case *messages.Command_End_:
		job.State, job.Failure, job.Stopping = change.End.State, change.End.Failure, messages.JobState_STARTING
		if job.Next != nil {
			start(job, job.Next)
		}
	default:
		return errors.New("the command is from a newer release")
	}
	return nil
}

func rehouse(record *messages.JobRecord, moves *messages.Command_Rehouse) error {
	if record.Committed.GetEpoch() != moves.Epoch {
		return ErrFenced
	}
	record.Committed = proto.CloneOf(record.Committed)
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
