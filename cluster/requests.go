package cluster

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
)

// These requests can be made of any node, which passes them to the leader. Their errors have gRPC status codes.
// With Compile and Chunks, they make a node a runtime for package control.

// Jobs lists the jobs by name. With no leader, it gives what this node last knew.
func (n *Node) Jobs(ctx context.Context) []*messages.JobStatus {
	const patience = time.Second
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	list, err := askLeader(ctx, n, patience, func(ctx context.Context, leader messages.ControlClient) (*messages.JobList, error) {
		return leader.ListJobs(ctx, nil)
	})
	if err != nil {
		list = n.listJobs()
	}
	return list.Jobs
}

// Entry returns a job as the leader's catalog has it.
func (n *Node) Entry(ctx context.Context, name string) (*messages.Job, error) {
	return askLeader(ctx, n, electionPatience, func(ctx context.Context, leader messages.ControlClient) (*messages.Job, error) {
		return leader.GetJob(ctx, &messages.Name{Name: name})
	})
}

// Admit refuses a job that the nodes could not run.
func (n *Node) Admit(ctx context.Context, spec *messages.JobSpec, _ *dataflow.Job) error {
	_, err := askLeader(ctx, n, electionPatience, func(ctx context.Context, leader messages.ControlClient) (any, error) {
		return leader.Admit(ctx, spec)
	})
	return err
}

// Apply changes a job in the catalog.
func (n *Node) Apply(ctx context.Context, command *messages.Command) (*messages.Job, error) {
	return askLeader(ctx, n, electionPatience, func(ctx context.Context, leader messages.ControlClient) (*messages.Job, error) {
		return leader.Apply(ctx, command)
	})
}

// ClusterID names the cluster that the node belongs to.
func (n *Node) ClusterID() string { return n.consensus.affiliation().GetId() }

// TakeEpoch asks a running job to start an epoch now, for a savepoint.
func (n *Node) TakeEpoch(ctx context.Context, name string) error {
	_, err := askLeader(ctx, n, electionPatience, func(ctx context.Context, leader messages.ControlClient) (any, error) {
		return leader.TakeEpoch(ctx, &messages.Name{Name: name})
	})
	return err
}

// Leave takes a node, alive or dead, out of the cluster for good. It returns once that is done.
func (n *Node) Leave(ctx context.Context, name string) error {
	_, err := askLeader(ctx, n, electionPatience, func(ctx context.Context, leader messages.ControlClient) (any, error) {
		return leader.Leave(ctx, &messages.Name{Name: name})
	})
	if err != nil {
		return err
	}
	marked := false // This node's catalog may not have heard of it yet.
	asked := time.Now()
	if !n.await(ctx, func() bool {
		nodes := n.Nodes()
		at := slices.IndexFunc(nodes, func(node NodeStatus) bool { return node.Name == name && node.Role != Joining })
		marked = marked || at >= 0 && nodes[at].State == Leaving
		return n.hasLeft() || at < 0 && (marked || time.Since(asked) > time.Second)
	}) && !n.hasLeft() {
		return status.Errorf(codes.Unavailable, "%s is leaving, but its work has not all moved yet", name)
	}
	return nil
}

func (n *Node) hasLeft() bool {
	select {
	case <-n.dismissed:
		return true
	default:
		return false
	}
}

const electionPatience = 10 * time.Second

var errNoLeader = status.Error(codes.Unavailable, "the cluster has no leader: it is still forming, or too few of its voters are up; "+
	"start the missing nodes or, if they are gone for good, run `millrace recover`")

// askLeader waits a while for there to be a leader that takes the request.
func askLeader[Reply any](ctx context.Context, n *Node, patience time.Duration,
	ask func(context.Context, messages.ControlClient) (Reply, error),
) (reply Reply, err error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for again := true; again; again = sleep(waiting, 20*time.Millisecond) {
		leader, down := n.peers.to(n.gossip.alive()[n.consensus.leaderID()].Member)
		if down != nil {
			continue
		}
		if _, unreachable := leader.Describe(waiting, nil); unreachable != nil {
			continue // Asking first keeps a leader that has just died from leaving the request in doubt.
		}
		if reply, err = ask(ctx, messages.NewControlClient(leader.conn)); status.Code(err) != status.Code(errNotLeader) {
			return reply, err
		}
	}
	return reply, errNoLeader
}
