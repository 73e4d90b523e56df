package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/cluster/internal/placement"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
)

// survey is what the available nodes said when they were asked about a job.
type survey struct {
	answered   map[string]member // These can hold its copies.
	objections map[string]string // Those of them that cannot run it, and why.
}

func (n *Node) survey(ctx context.Context, spec *messages.JobSpec, graph *dataflow.Job) (survey, error) {
	proofs, clean, err := proveShared(sharedPaths(spec, graph))
	defer clean()
	if err != nil {
		return survey{}, graph.Hide(err)
	}
	s := survey{answered: n.available(), objections: map[string]string{}}
	request := &messages.ProbeRequest{Spec: spec, Paths: proofs}
	for _, m := range s.answered {
		request.Peers = append(request.Peers, m.Member)
	}
	replies, _ := askAll(ctx, n.peers, s.answered, 3*time.Second, func(ctx context.Context, peer messages.PeerClient) (*messages.ProbeReply, error) {
		return peer.Probe(ctx, request)
	})
	for id, m := range s.answered {
		switch reply := replies[id]; {
		case reply == nil:
			delete(s.answered, id)
		case m.Build != n.config.Build || reply.Objection == "" && reply.Plan != graph.Explain():
			s.objections[id] = otherBuild
		case reply.Objection != "":
			s.objections[id] = graph.Hide(errors.New(reply.Objection)).Error()
		}
	}
	s.dropCutOff(n.id, replies)
	return s, nil
}

// dropCutOff leaves out nodes until the rest all reach each other, the worst connected first and never the leader.
// Gossip finds a node alive as long as any other reaches it, but a job needs every link.
func (s survey) dropCutOff(leader string, replies map[string]*messages.ProbeReply) {
	for {
		cuts := map[string]int{}
		for from := range s.answered {
			for _, to := range replies[from].Unreachable {
				if s.answered[to].Member != nil {
					cuts[from]++
					cuts[to]++
				}
			}
		}
		if delete(cuts, leader); len(cuts) == 0 {
			return
		}
		delete(s.answered, slices.MaxFunc(slices.Sorted(maps.Keys(cuts)), func(a, b string) int { return cmp.Compare(cuts[a], cuts[b]) }))
	}
}

const otherBuild = "it runs another build than the leader"

func planOf(p *messages.Placement) placement.Plan {
	return placement.Plan{Owners: p.GetOwners(), Copies: p.GetCopies()}
}

// place plans a job's next generation on the nodes of a survey, or says what it is waiting for.
func (n *Node) place(job *messages.Job, graph *dataflow.Job, s survey) (*messages.Placement, error) {
	var workers []string
	for id := range s.answered {
		if s.objections[id] == "" {
			workers = append(workers, id)
		}
	}
	if err := n.checkCopies(job, s); err != nil {
		return nil, err
	}
	if len(workers) == 0 {
		return nil, errors.New("waiting for a node that can run it")
	}
	partitions := partitionsFor(len(workers), int(job.Placement.GetParallelism()))
	p := &messages.Placement{Readers: uint32(len(workers)), Parallelism: cmp.Or(job.Spec.Parallelism, uint32(graph.Parallelism), uint32(partitions))}
	var slots []placement.Slot
	previous := placement.Plan{Owners: map[string]string{}, Copies: map[string]string{}}
	for _, task := range actors.NewLayout(graph, planFor(job.Record, p)).Tasks {
		stage, _, _ := strings.Cut(task.Slot, "/")
		parent := task.Slot // The slot that had its state.
		if before := min(job.Placement.GetParallelism(), job.Record.KeyGroups); task.Kind == actors.Partition {
			parent = fmt.Sprint(stage, "/", task.Partition*int(before)/task.Partitions)
		}
		previous.Owners[task.Slot], previous.Copies[task.Slot] = job.Placement.GetOwners()[parent], job.Placement.GetCopies()[parent]
		slot := placement.Slot{Name: task.Slot, Stage: stage}
		if name := task.Pin(); name != "" {
			at := slices.IndexFunc(workers, func(id string) bool { return s.answered[id].Name == name })
			if at < 0 {
				return nil, fmt.Errorf("waiting for node %s, which a table is pinned to", name)
			}
			slot.Pin = workers[at]
		}
		slots = append(slots, slot)
	}
	plan := placement.Place(job.Record.Id, slots, workers, slices.Collect(maps.Keys(s.answered)), previous)
	p.Owners, p.Copies = plan.Owners, plan.Copies
	return p, nil
}

// partitionsFor keeps at least two partitions for each node, so that a new one can take an even share. Their number
// only ever doubles, which lets the halves of each stay where it was.
func partitionsFor(workers, before int) int {
	const least = 12
	if before == 0 && 2*workers > least {
		return 4 * workers
	}
	partitions := cmp.Or(before, least)
	for partitions < 2*workers {
		partitions *= 2
	}
	return partitions
}

func planFor(record *messages.JobRecord, p *messages.Placement) *messages.Plan {
	return &messages.Plan{Job: record, Parallelism: p.Parallelism, Readers: p.Readers}
}

// checkCopies makes sure that the job's state can be read, and that its next epochs can be kept twice.
func (n *Node) checkCopies(job *messages.Job, s survey) error {
	alive := n.gossip.alive()
	for _, part := range catalog.Needed(job.Record) {
		if !slices.ContainsFunc(part.Holders, func(id string) bool { return alive[id].Member != nil }) {
			names := make([]string, len(part.Holders))
			for i, id := range part.Holders {
				names[i] = n.nameOf(id)
			}
			return fmt.Errorf("waiting for node %s, which has the only copy of some of its state", strings.Join(names, " or "))
		}
	}
	staying := 0
	for _, known := range n.consensus.catalog().GetNodes() {
		if !known.Leaving {
			staying++
		}
	}
	if len(s.answered) < min(2, staying) {
		return errors.New("waiting for a second node to keep a copy of its state; if the others are gone for good, remove them with `millrace leave`")
	}
	return nil
}

// deploy starts a generation: in the catalog, which fences the earlier ones, and then on its nodes.
func (n *Node) deploy(ctx context.Context, job *messages.Job, p *messages.Placement, s survey) (*messages.Deployment, error) {
	name := job.Spec.Name
	after, err := n.consensus.apply(&messages.Command{Job: name, Generation: job.Record.Generation, Change: &messages.Command_Begin{Begin: p}})
	if err != nil {
		return nil, err
	}
	d := &messages.Deployment{Spec: job.Spec, Plan: planFor(after.Jobs[name].Record, p), Placement: p, Coordinator: n.id}
	used := planOf(p).Nodes()
	for id, m := range s.answered {
		if id == n.id || slices.Contains(used, id) {
			d.Members = append(d.Members, m.Member)
		}
	}
	_, failures := askAll(ctx, n.peers, hostsOf(d), 10*time.Second, func(ctx context.Context, peer messages.PeerClient) (any, error) {
		return peer.Deploy(ctx, d)
	})
	for id, err := range failures {
		return d, fmt.Errorf("deploying to %s: %s", n.nameOf(id), status.Convert(err).Message())
	}
	return d, nil
}

// hostsOf returns the nodes that run a deployment's actors, as against only keeping copies.
func hostsOf(d *messages.Deployment) map[string]member {
	hosts, owners := map[string]member{}, slices.Collect(maps.Values(d.Placement.Owners))
	for _, m := range d.Members {
		if m.Id == d.Coordinator || slices.Contains(owners, m.Id) {
			hosts[m.Id] = member{Member: m}
		}
	}
	return hosts
}

func refOf(d *messages.Deployment) *messages.GenerationRef {
	return &messages.GenerationRef{JobId: d.Plan.Job.Id, Generation: d.Plan.Job.Generation}
}
