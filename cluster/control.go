package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/cluster/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// control carries out users' requests, on the leader.
type control struct {
	messages.UnimplementedControlServer
	*leader
}

// errNotLeader promises that nothing was done, so the request can be made again elsewhere.
var errNotLeader = status.Error(codes.OutOfRange, "this node does not lead")

func (c control) Submit(ctx context.Context, request *messages.SubmitRequest) (*messages.JobStatus, error) {
	if !c.ready() {
		return nil, errNotLeader
	}
	n, spec := c.node, request.Spec
	if err := checkName("job", spec.GetName()); err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if spec.Parallelism > dataflow.MaxKeyGroups {
		return nil, status.Errorf(codes.InvalidArgument, "parallelism is at most %d", dataflow.MaxKeyGroups)
	}
	graph, err := n.compile(spec)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	earlier := n.consensus.catalog().GetJobs()[spec.Name]
	if catalog.Active(earlier) {
		return nil, c.refusal(spec.Name, catalog.ErrActive)
	}
	if earlier != nil && !request.DropState {
		if err := actors.NewLayout(graph, &messages.Plan{Job: earlier.Record, Parallelism: 1}).CheckFit(); err != nil {
			return nil, status.Errorf(codes.FailedPrecondition, "%v\nUndo the change, use another name, or pass --drop-state to go on without what is lost", err)
		}
	}
	if err := c.checkNodes(ctx, spec, graph); err != nil {
		return nil, err
	}
	submit := &messages.Command_Submit{Spec: spec, Record: snapshot.NewJobRecord(graph.KeyGroups), AtMillis: time.Now().UnixMilli()}
	after, err := n.consensus.apply(&messages.Command{Job: spec.Name, Change: &messages.Command_Submit_{Submit: submit}})
	if err != nil {
		return nil, c.refusal(spec.Name, err)
	}
	return n.statusOf(after.Jobs[spec.Name]), nil
}

// checkNodes refuses a job whose paths are not shared, or that is pinned to a node which is not there.
func (c control) checkNodes(ctx context.Context, spec *messages.JobSpec, graph *dataflow.Job) error {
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

func (c control) refusal(name string, err error) error {
	switch {
	case errors.Is(err, catalog.ErrNoJob):
		return noJob(name, slices.Sorted(maps.Keys(c.node.consensus.catalog().GetJobs())))
	case errors.Is(err, catalog.ErrActive):
		return status.Errorf(codes.AlreadyExists, "job %q: %v", name, err)
	}
	return status.Errorf(codes.Unavailable, "%v; the request may or may not have taken effect", err)
}

func noJob(name string, names []string) error {
	return status.Errorf(codes.NotFound, "there is no job %.80q%s", name, suggest.Hint(name, names))
}

func (c control) ListJobs(context.Context, *emptypb.Empty) (*messages.JobList, error) {
	if !c.ready() {
		return nil, errNotLeader
	}
	return c.node.listJobs(), nil
}

// Cancel returns once the job has ended.
func (c control) Cancel(ctx context.Context, job *messages.Name) (*messages.JobStatus, error) {
	if !c.ready() {
		return nil, errNotLeader
	}
	n := c.node
	after, err := n.consensus.apply(&messages.Command{Job: job.Name, Change: &messages.Command_Cancel{Cancel: &emptypb.Empty{}}})
	if err != nil {
		return nil, c.refusal(job.Name, err)
	}
	cancelled := after.Jobs[job.Name]
	if !n.await(ctx, func() bool {
		cancelled = cmp.Or(n.consensus.catalog().GetJobs()[job.Name], cancelled)
		return !cancelled.Cancelling
	}) {
		return nil, status.Error(codes.Unavailable, "the job is being cancelled, but has not ended yet")
	}
	return n.statusOf(cancelled), nil
}

func (c control) Delete(_ context.Context, job *messages.Name) (*emptypb.Empty, error) {
	if !c.ready() {
		return nil, errNotLeader
	}
	if _, err := c.node.consensus.apply(&messages.Command{Job: job.Name, Change: &messages.Command_Delete{Delete: &emptypb.Empty{}}}); err != nil {
		return nil, c.refusal(job.Name, err)
	}
	return nil, nil
}

// Leave marks a node as leaving. It goes once its work and its copies have moved.
func (c control) Leave(_ context.Context, node *messages.Name) (*emptypb.Empty, error) {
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
