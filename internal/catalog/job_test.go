package catalog

import (
	"errors"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

type story struct {
	*testing.T
	job *messages.Job
}

// try also checks that the job as it was, which others may be reading, is left alone.
func (s *story) try(command *messages.Command) error {
	s.Helper()
	if command.Generation == 0 {
		command.Generation = s.job.GetRecord().GetGeneration()
	}
	before := proto.CloneOf(s.job)
	after, err := Change(s.job, command)
	if !proto.Equal(before, s.job) {
		s.Fatalf("%v changed the job that it was given", command)
	}
	if err == nil {
		s.job = after
	}
	return err
}

func (s *story) do(commands ...*messages.Command) {
	s.Helper()
	for _, command := range commands {
		if err := s.try(command); err != nil {
			s.Fatalf("%v: %v", command, err)
		}
	}
}

func (s *story) refuse(command *messages.Command, want error) {
	s.Helper()
	if err := s.try(command); !errors.Is(err, want) {
		s.Fatalf("%v gave %v, want %v", command, err, want)
	}
}

func (s *story) want(state messages.JobState, script string, epoch uint64) {
	s.Helper()
	if j := s.job; j.State != state || j.Spec.Script != script || j.Record.Committed.GetEpoch() != epoch {
		s.Fatalf("the job is %s with %q at epoch %d, want %s with %q at %d", j.State, j.Spec.Script, j.Record.Committed.GetEpoch(), state, script, epoch)
	}
}

func (s *story) update(script string) *messages.Command {
	return &messages.Command{Change: &messages.Command_Submit_{Submit: &messages.Command_Submit{Spec: &messages.JobSpec{Script: script},
		Record: new(messages.JobRecord), Replace: true, CheckedRevision: s.job.GetRevision()}}}
}

func begin() *messages.Command { return &messages.Command{Change: &messages.Command_Begin{}} }

func commit(epoch uint64, output bool) *messages.Command {
	part := &messages.Part{Output: output, Sections: []*messages.Section{{Chunks: []*messages.ChunkRef{{Epoch: epoch, Checksum: epoch}}}}}
	return &messages.Command{Change: &messages.Command_Commit{Commit: &messages.Manifest{Epoch: epoch, Parts: []*messages.Part{part}}}}
}

func end(as messages.JobState) *messages.Command {
	return &messages.Command{Change: &messages.Command_End_{End: &messages.Command_End{State: as}}}
}

func back(epoch uint64) *messages.Command {
	return &messages.Command{Change: &messages.Command_Rewind{Rewind: epoch}}
}

// badDeploy has run "right" for epochs 1 and 2, and is running "wrong", which has taken 3 and 4.
func badDeploy(t *testing.T) *story {
	s := &story{T: t}
	s.do(s.update("right"), begin(), commit(1, false))
	s.do(s.update("wrong"), commit(2, false))
	s.want(messages.JobState_STARTING, "right", 2)
	s.do(end(messages.JobState_PAUSED), begin(), commit(3, false), commit(4, true))
	s.want(messages.JobState_STARTING, "wrong", 4)
	return s
}

func TestARollbackFencesTheRunningGenerationAndRestoresTheScript(t *testing.T) {
	s := badDeploy(t)
	running := s.job.Record.Generation
	s.refuse(back(4), ErrPublishing)
	s.refuse(back(9), ErrNoEpoch)
	s.do(back(2))
	s.want(messages.JobState_PAUSED, "right", 5)
	if specs := s.job.Withdrawal.Specs; len(specs) != 2 || specs[0].Script != "right" || specs[1].Script != "wrong" {
		t.Errorf("it withdraws the output of %v", specs)
	}
	s.refuse(s.update("fixed"), ErrWithdrawing)
	s.do(&messages.Command{Change: &messages.Command_Withdrawn{}}, s.update("fixed"))
	late := commit(6, false)
	late.Generation = running
	s.refuse(late, ErrFenced)
	s.refuse(back(3), ErrNoEpoch)
	s.do(begin(), commit(6, false), back(1))
	s.want(messages.JobState_PAUSED, "right", 7)
}

func TestRepeatingAnInterruptedRollbackWithdrawsTheSameOutput(t *testing.T) {
	s := badDeploy(t)
	s.do(back(2), back(5))
	if w := s.job.Withdrawal; w.Epoch != 2 || w.Specs[1].Script != "wrong" {
		t.Errorf("it withdraws %v", w)
	}
}

func TestACancelOverridesAnUpdateAndAStaleUpdateIsRefused(t *testing.T) {
	s := badDeploy(t)
	stale := s.update("stale")
	s.do(s.update("next"), &messages.Command{Change: &messages.Command_Stop{Stop: messages.JobState_CANCELLED}}, end(messages.JobState_CANCELLED))
	s.want(messages.JobState_CANCELLED, "wrong", 4)
	s.do(s.update("next"))
	s.refuse(stale, ErrChanged)
}

func TestAnUpdateThatWaitsForItsLastEpochIsNotReplaced(t *testing.T) {
	s := badDeploy(t)
	s.do(s.update("first"))
	s.refuse(s.update("second"), ErrChanged)
	s.do(end(messages.JobState_PAUSED))
	s.want(messages.JobState_STARTING, "first", 4)
}
