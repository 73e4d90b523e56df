package control

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// contested is a runtime with one job and no tasks, in which someone else acts right after each command.
type contested struct {
	Runtime
	t     *testing.T
	job   *messages.Job
	after func(*messages.Command)
}

func runningJob(t *testing.T) *contested {
	c := &contested{t: t}
	c.submit("old")
	c.commit()
	return c
}

func (c *contested) do(command *messages.Command) {
	var err error
	command.Generation = c.job.GetRecord().GetGeneration()
	if c.job, err = catalog.Change(c.job, command); err != nil {
		c.t.Fatal(err)
	}
}

func (c *contested) submit(script string) {
	c.do(&messages.Command{Change: &messages.Command_Submit_{Submit: &messages.Command_Submit{
		Spec: &messages.JobSpec{Name: "job", Script: script}, Record: snapshot.NewJobRecord(1), CheckedRevision: c.job.GetRevision()}}})
}

func (c *contested) commit() {
	c.do(&messages.Command{Change: &messages.Command_Commit{Commit: &messages.Manifest{Epoch: c.job.Record.Committed.GetEpoch() + 1}}})
}

// obey ends the job if it has been told to stop.
func (c *contested) obey() {
	if catalog.Stopping(c.job) {
		c.do(&messages.Command{Change: &messages.Command_End_{End: &messages.Command_End{State: c.job.Stopping}}})
	}
}

func (c *contested) Apply(_ context.Context, command *messages.Command) (*messages.Job, error) {
	c.do(command)
	c.after(command)
	return c.job, nil
}

func (c *contested) Entry(context.Context, string) (*messages.Job, error) { return c.job, nil }

func (c *contested) Jobs(context.Context) []*messages.JobStatus {
	return []*messages.JobStatus{Describe(c.job)}
}

func (*contested) Compile(*messages.JobSpec) (*dataflow.Job, error) {
	return dataflow.NewJob(dataflow.DefaultSettings()), nil
}

func (*contested) Admit(context.Context, *messages.JobSpec, *dataflow.Job) error { return nil }
func (*contested) Chunks(string) snapshot.Chunks                                 { return snapshot.JobChunks{} }
func (*contested) ClusterID() string                                             { return "" }

func TestAnUpdateThatAPauseOvertakesSaysSo(t *testing.T) {
	c := runningJob(t)
	c.after = func(*messages.Command) {
		c.do(&messages.Command{Change: &messages.Command_Stop{Stop: messages.JobState_PAUSED}})
		c.obey()
	}
	_, _, err := Plane{c}.Update(t.Context(), Request{Spec: &messages.JobSpec{Name: "job", Script: "new"}}, false)
	if c.job.Spec.Script != "old" || err == nil || !strings.Contains(err.Error(), "by someone else") {
		t.Errorf("the job has the script %q, and the update gave %v", c.job.Spec.Script, err)
	}
}

// interrupted has something happen when a savepoint's chunks are asked for.
type interrupted struct {
	*contested
	meanwhile func()
}

func (i interrupted) Chunks(id string) snapshot.Chunks {
	if i.job.State == messages.JobState_PAUSED {
		i.meanwhile()
	}
	return i.contested.Chunks(id)
}

func TestAStopWithASavepointSaysIfTheJobWentOnMeanwhile(t *testing.T) {
	c := runningJob(t)
	c.after = func(*messages.Command) { c.obey() }
	resumed := interrupted{c, func() {
		c.submit("old")
		c.commit()
	}}
	_, err := Plane{resumed}.Savepoint(t.Context(), "job", filepath.Join(t.TempDir(), "saved"), nil, true)
	if err == nil || !strings.Contains(err.Error(), "its epoch 1 was being saved, and it has stopped at epoch 2") {
		t.Errorf("the savepoint gave %v", err)
	}
}
