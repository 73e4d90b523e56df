package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/monitor"
	"github.com/millrace-engine/millrace/messages"
)

// Report asks the leader about a job. With no leader, it answers from what this node last knew.
func (n *Node) Report(ctx context.Context, name string, question monitor.Question) (report monitor.Report, err error) {
	answer, err := askLeader(ctx, n, time.Second, func(ctx context.Context, leader messages.ControlClient) (*messages.Answer, error) {
		return leader.Ask(ctx, &messages.Question{Job: name, Topic: string(question.Topic), After: question.After})
	})
	if job := n.consensus.catalog().GetJobs()[name]; errors.Is(err, errNoLeader) && job != nil {
		return monitor.New(time.Now()).Report(n.statusOf(job), question, time.Now()), nil
	} else if err == nil {
		err = json.Unmarshal(answer.Report, &report)
	}
	return report, err
}

func (c controlServer) Ask(_ context.Context, question *messages.Question) (*messages.Answer, error) {
	job, now := c.node.consensus.catalog().GetJobs()[question.Job], time.Now()
	if !c.ready() {
		return nil, errNotLeader
	} else if job == nil {
		return nil, c.refusal(question.Job, catalog.ErrNoJob)
	}
	report, err := json.Marshal(c.monitors.Of(job.Record.Id, now).Report(c.node.statusOf(job),
		monitor.Question{Topic: monitor.Topic(question.Topic), After: question.After}, now))
	return &messages.Answer{Report: report}, err
}

// Watched returns every job if the node leads, and otherwise none.
func (n *Node) Watched() []monitor.Watched {
	if !n.leader.ready() {
		return nil
	}
	return control.Watch(n.listJobs().Jobs, &n.leader.monitors)
}

// Ready reports whether the node is a member of a cluster that has a leader, and is not on its way out.
func (n *Node) Ready() bool {
	_, member := n.available()[n.id]
	return member && n.gossip.alive()[n.consensus.leaderID()].Member != nil
}

// observe tells the job's monitor how far the generation has come.
func (w *watch) observe(progress actors.Progress) {
	w.note(progress.Layout, progress)
	nodeOf := func(task actors.Task) string { return w.node.nameOf(w.deployment.Placement.Owners[task.Slot]) }
	for _, record := range w.node.leader.monitors.Of(w.deployment.Plan.Job.Id, time.Now()).Note(progress, nodeOf, time.Now()) {
		record.Log(w.log)
	}
}
