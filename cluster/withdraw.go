package cluster

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"google.golang.org/grpc/status"

	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
)

// Withdraw takes back a rolled-back job's output. This node sees to the tables that all share, and each live node to
// those that are pinned to it and to its own dead letters.
func (n *Node) Withdraw(ctx context.Context, request *messages.WithdrawRequest) ([]string, error) {
	alive, absent := n.gossip.alive(), ""
	effects, err := control.WithdrawHere(ctx, n, request, nil, func(table *dataflow.Node) bool {
		if table.Pin != "" && !slices.ContainsFunc(slices.Collect(maps.Values(alive)), func(m member) bool { return m.Name == table.Pin }) {
			absent = table.Pin
		}
		return table.Pin == ""
	})
	if err != nil {
		return nil, err
	} else if absent != "" {
		return nil, control.Conflict("a table that the job reads or writes is pinned to node %s, which is down", absent)
	}
	replies, failures := askAll(ctx, n.peers, alive, time.Minute, func(ctx context.Context, peer messages.PeerClient) (*messages.WithdrawReply, error) {
		return peer.Withdraw(ctx, request)
	})
	for id, err := range failures {
		return nil, control.Conflict("node %s: %s", n.nameOf(id), status.Convert(err).Message())
	}
	for _, id := range slices.Sorted(maps.Keys(replies)) {
		for _, effect := range replies[id].Effects {
			effects = append(effects, "on "+n.nameOf(id)+", "+effect)
		}
	}
	return effects, nil
}

func (s peerServer) Withdraw(ctx context.Context, request *messages.WithdrawRequest) (*messages.WithdrawReply, error) {
	if !request.DryRun {
		s.worker.retire(request.Record.Id, request.Record.Generation)
	}
	const keep = math.MaxInt64 // The job's retention applies again once it runs.
	letters := s.deadLetters(request.Specs[0].Name, keep)
	effects, err := control.WithdrawHere(ctx, s.Node, request, letters, func(table *dataflow.Node) bool { return table.Pin == s.Name() })
	return &messages.WithdrawReply{Effects: effects}, err
}
