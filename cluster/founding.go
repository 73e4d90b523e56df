package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// found starts a cluster if this node is the one to. Otherwise the leader of one will admit it. It then goes on
// watching for a recovery that this node has missed.
func (n *Node) found() {
	// A node with no one to join may be a wiped member, whom its old peers call on twice a second.
	grace := time.Now()
	if len(n.config.Join) == 0 {
		grace = grace.Add(1200 * time.Millisecond)
	}
	if n.consensus.affiliation() == nil {
		n.log.Info("waiting to found or join a cluster", "expect", n.config.Expect, "join", n.config.Join)
	}
	n.always(n.ctx, func() {
		ours := n.consensus.affiliation()
		if ours == nil && time.Now().After(grace) && n.shouldFound() {
			n.logFailure("could not found a cluster", n.consensus.takeOver(nil))
		}
		for _, m := range n.gossip.alive() {
			if ours != nil && m.Cluster.GetId() == ours.Id && m.Cluster.Recoveries > ours.Recoveries {
				n.logFailure("could not follow a recovery", n.consensus.adopt(m.Cluster))
			}
		}
	})
}

func (n *Node) logFailure(message string, err error) {
	if err != nil && n.ctx.Err() == nil {
		n.log.Warn(message, "error", err)
	}
}

// shouldFound is true on the lowest of enough nodes that all see each other, none of which has a cluster.
func (n *Node) shouldFound() bool {
	expect, alive := n.config.Expect, n.gossip.alive()
	if expect == 0 && len(n.config.Join) > 0 {
		return false
	}
	ids := slices.Sorted(maps.Keys(alive))
	// Among nodes that expect no one, the founder is the one that the others were told to join.
	if len(ids) < expect || expect > 1 && ids[0] != n.id {
		return false
	}
	descriptions := n.describe(n.ctx, alive)
	for _, id := range ids {
		if d := descriptions[id]; d == nil || d.Cluster != nil || expect > 1 && !slices.Equal(d.Sees, ids) {
			return false
		}
	}
	return true
}

// describe asks members about themselves, since gossip can be behind. Those that do not answer are left out.
func (n *Node) describe(ctx context.Context, members map[string]member) map[string]*messages.Description {
	descriptions, _ := askAll(ctx, n.peers, members, 2*time.Second, func(ctx context.Context, peer messages.PeerClient) (*messages.Description, error) {
		return peer.Describe(ctx, nil)
	})
	return descriptions
}

// Recover gives a cluster that has lost its quorum for good a new one, from the survivor whose catalog is newest.
// Whatever only the lost nodes knew is gone, so output that they had published can be published again.
func (n *Node) Recover(ctx context.Context) (survivor string, err error) {
	ours, alive := n.consensus.affiliation(), n.gossip.alive()
	var best *messages.Description
	for id, d := range n.describe(ctx, alive) {
		switch {
		case d.Leader != "":
			return "", status.Error(codes.FailedPrecondition, "the cluster has a leader, and needs no recovery")
		case ours == nil && d.Cluster != nil:
			return "", status.Errorf(codes.FailedPrecondition, "this node is new, and has no catalog; ask %s instead", alive[id].Name)
		case d.Cluster == nil || !proto.Equal(d.Cluster, ours):
		case best == nil || d.LastTerm > best.LastTerm || d.LastTerm == best.LastTerm && d.LastIndex > best.LastIndex:
			best, survivor = d, id
		}
	}
	if best == nil {
		return "", status.Error(codes.FailedPrecondition, "no live node has been in a cluster, so there is nothing to recover")
	}
	peer, err := n.peers.to(alive[survivor].Member)
	if err == nil {
		_, err = peer.TakeOver(ctx, nil)
	}
	return alive[survivor].Name, err
}

// takeOver is the survivor's part in a recovery.
func (n *Node) takeOver(ctx context.Context) error {
	if err := n.consensus.takeOver(n.consensus.affiliation()); err != nil {
		return fmt.Errorf("recovering the catalog: %w", err)
	}
	if !n.await(ctx, n.leader.ready) {
		return errors.New("the recovered catalog has no leader yet")
	}
	return nil
}
