package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/cluster/internal/placement"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// repair restores the second copy of snapshots that no running generation will. One that runs needs no help, since
// its first epoch writes everything afresh to two live nodes.
func (l *leader) repair(ctx context.Context) {
	n := l.node
	for sleep(ctx, time.Second) {
		for name, job := range n.consensus.catalog().GetJobs() {
			if s := l.supervisorOf(name); !catalog.Active(job) || s != nil && s.stuck() {
				n.logFailure("could not repair the snapshot of "+name, n.rehouse(ctx, job))
			}
		}
	}
}

func (n *Node) rehouse(ctx context.Context, job *messages.Job) error {
	alive, available := n.gossip.alive(), n.available()
	moves := &messages.Command_Rehouse{Epoch: job.Record.Committed.GetEpoch(), Parts: map[uint32]*messages.Command_Holders{}}
	for place, part := range catalog.Needed(job.Record) {
		holders := slices.DeleteFunc(slices.Clone(part.Holders), func(id string) bool { return available[id].Member == nil })
		if !slices.ContainsFunc(part.Holders, func(id string) bool { return alive[id].Member != nil }) {
			continue
		}
		kept := len(holders)
		for len(holders) < min(2, len(available)) {
			next := placement.NewRing(slices.Collect(maps.Keys(available))).First(job.Record.Id+part.State,
				func(id string) bool { return !slices.Contains(holders, id) })
			if err := (copies{node: n, jobID: job.Record.Id}).copyPart(ctx, part, available[next].Member); err != nil {
				return err
			}
			holders = append(holders, next)
		}
		leaving := slices.ContainsFunc(part.Holders, func(id string) bool { return n.consensus.catalog().GetNodes()[id].GetLeaving() })
		if len(holders) > kept || leaving && len(holders) > 0 {
			moves.Parts[place] = &messages.Command_Holders{Nodes: holders}
		}
	}
	if len(moves.Parts) == 0 {
		return nil
	}
	_, err := n.consensus.apply(&messages.Command{Job: job.Spec.Name, Change: &messages.Command_Rehouse_{Rehouse: moves}})
	return err
}

func (c copies) copyPart(ctx context.Context, part *messages.Part, to *messages.Member) error {
	for ref := range snapshot.Refs(part) {
		data, err := c.Get(ctx, ref, part.Holders)
		if err == nil {
			err = c.send(ctx, to, []snapshot.Chunk{{Ref: ref, Data: data}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
