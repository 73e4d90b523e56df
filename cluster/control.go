package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/messages"
)

// controlServer carries out users' requests, on the leader.
type controlServer struct {
	messages.UnimplementedControlServer
	*leader
}

// errNotLeader promises that nothing was done, so the request can be made again elsewhere.
var errNotLeader = status.Error(codes.OutOfRange, "this node does not lead")

func (c controlServer) GetJob(_ context.Context, job *messages.Name) (*messages.Job, error) {
	if !c.ready() {
		return nil, errNotLeader
	}
	if found := c.node.consensus.catalog().GetJobs()[job.Name]; found != nil {
		return found, nil
	}
	return nil, c.refusal(job.Name, catalog.ErrNoJob)
}

func (c controlServer) Admit(ctx context.Context, spec *messages.JobSpec) (*emptypb.Empty, error) {
	if !c.ready() {
		return nil, errNotLeader
	}
	graph, err := c.node.Compile(spec)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return nil, c.checkNodes(ctx, spec, graph)
}

func (c controlServer) Apply(_ context.Context, command *messages.Command) (*messages.Job, error) {
	if !c.ready() {
		return nil, errNotLeader
	}
	after, err := c.node.consensus.apply(command)
	if err != nil {
		return nil, c.refusal(command.Job, err)
	}
	return after.Jobs[command.Job], nil
}

func (c controlServer) TakeEpoch(_ context.Context, job *messages.Name) (*emptypb.Empty, error) {
	if !c.ready() {
		return nil, errNotLeader
	}
	if s := c.supervisorOf(job.Name); s != nil {
		s.takeEpoch()
	}
	return nil, nil
}

// checkNodes refuses a job whose paths are not shared, or that is pinned to a node which is not there.
func (c controlServer) checkNodes(ctx context.Context, spec *messages.JobSpec, graph *dataflow.Job) error {
	n := c.node
	founding, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	n.await(founding, func() bool { return len(n.consensus.catalog().GetNodes()) >= len(n.gossip.alive()) })
	var names []string
	for _, known := range n.consensus.catalog().GetNodes() {
		names = append(names, known.Name)
	}
	for _, node := range graph.Nodes {
		if node.Pin != "" && !slices.Contains(names, node.Pin) {
			return status.Errorf(codes.InvalidArgument, "a table is pinned to node %q, which is not in the cluster%s", node.Pin, suggest.Hint(node.Pin, names))
		}
	}
	if err := graph.Check(ctx, true); err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	nodes, err := n.survey(ctx, spec, graph)
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	for id, objection := range nodes.objections {
		if objection != otherBuild {
			return status.Errorf(codes.FailedPrecondition, "node %s cannot run the job: %s", n.nameOf(id), objection)
		}
	}
	return nil
}

func (c controlServer) refusal(name string, err error) error {
	return control.Refusal(err, name, slices.Sorted(maps.Keys(c.node.consensus.catalog().GetJobs())))
}

func (c controlServer) ListJobs(context.Context, *emptypb.Empty) (*messages.JobList, error) {
	if !c.ready() {
		return nil, errNotLeader
	}
	return c.node.listJobs(), nil
}

// Leave marks a node as leaving. It goes once its work and its copies have moved.
func (c controlServer) Leave(_ context.Context, node *messages.Name) (*emptypb.Empty, error) {
	if !c.ready() {
		return nil, errNotLeader
	}
	var names []string
	for id, known := range c.node.consensus.catalog().GetNodes() {
		if names = append(names, known.Name); known.Name != node.Name {
			continue
		}
		others := c.node.available()
		if delete(others, id); len(others) == 0 {
			return nil, status.Errorf(codes.FailedPrecondition, "%s is the only live node, so its state has nowhere to go", node.Name)
		}
		leaving := proto.CloneOf(known)
		leaving.Leaving = true
		if err := c.node.enrol(id, leaving); err != nil {
			return nil, c.refusal(node.Name, err)
		}
		return nil, nil
	}
	return nil, status.Errorf(codes.NotFound, "there is no node %.80q%s", node.Name, suggest.Hint(node.Name, names))
}
