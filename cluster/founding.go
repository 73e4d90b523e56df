package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// A node that would found a cluster alone may be a wiped member of one. Its old peers then probe its address several
// times a second, under its old ID, and once they have given that up for dead they call on it to join.
const (
	firstCallPatience = 1500 * time.Millisecond
	nextCallPatience  = 3 * time.Second
)

// deadline is a time that can only be put off.
type deadline struct {
	mutex sync.Mutex
	at    time.Time
}

func (d *deadline) postpone(wait time.Duration) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if at := time.Now().Add(wait); at.After(d.at) {
		d.at = at
	}
}

func (d *deadline) due() bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return time.Now().After(d.at)
}

// overheard is a gossip transport that tells of each packet, even one that memberlist ignores as meant for another node.
type overheard struct {
	*memberlist.NetTransport
	packets chan *memberlist.Packet
	closed  chan struct{}
}

func overhear(transport *memberlist.NetTransport, heard func()) overheard {
	o := overheard{transport, make(chan *memberlist.Packet, 64), make(chan struct{})}
	go func() {
		for {
			select {
			case packet := <-transport.PacketCh():
				heard()
				o.packets <- packet
			case <-o.closed:
				return
			}
		}
	}()
	return o
}

func (o overheard) PacketCh() <-chan *memberlist.Packet { return o.packets }

func (o overheard) Shutdown() error {
	defer close(o.closed)
	return o.NetTransport.Shutdown()
}

// found starts a cluster if this node is the one to. Otherwise the leader of one will admit it. It then goes on
// watching for a recovery that this node has missed.
func (n *Node) found() {
	if n.config.Expect <= 1 {
		n.founding.postpone(firstCallPatience)
	}
	if n.consensus.affiliation() == nil {
		n.log.Info("waiting to found or join a cluster", "expect", n.config.Expect, "join", n.config.Join)
	}
	n.always(n.ctx, func() {
		ours := n.consensus.affiliation()
		if ours == nil && n.founding.due() && n.shouldFound() {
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
