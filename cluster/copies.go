package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/cluster/internal/placement"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// copies keeps a job's chunks here and on a second node. It implements [snapshot.Chunks].
type copies struct {
	node   *Node
	jobID  string
	second func(task uint32) *messages.Member // Nil where the cluster has no other node.
}

func newCopies(n *Node, d *messages.Deployment, layout *actors.Layout) copies {
	return copies{node: n, jobID: d.Plan.Job.Id, second: func(task uint32) *messages.Member {
		if at := slices.IndexFunc(d.Members, func(m *messages.Member) bool { return m.Id == d.Placement.Copies[layout.Tasks[task].Slot] }); at >= 0 {
			return d.Members[at]
		}
		return nil
	}}
}

// Chunks returns a job's chunks, outside any generation. What is put there is kept here and on the next node round the ring.
func (n *Node) Chunks(jobID string) snapshot.Chunks {
	available := n.available()
	delete(available, n.id)
	var second *messages.Member
	if len(available) > 0 {
		second = available[placement.NewRing(slices.Collect(maps.Keys(available))).First(jobID, func(string) bool { return true })].Member
	}
	return copies{node: n, jobID: jobID, second: func(uint32) *messages.Member { return second }}
}

func (c copies) Put(ctx context.Context, capture *snapshot.Capture) ([]string, error) {
	holders := []string{c.node.id}
	var writes errgroup.Group
	if second := c.second(capture.Task); second != nil {
		holders = append(holders, second.Id)
		writes.Go(func() error { return c.send(ctx, second, capture.Chunks) })
	}
	_, err := c.node.store.Chunks(c.jobID).Put(ctx, capture)
	return holders, errors.Join(err, writes.Wait())
}

// send writes chunks on another node, a few to a call.
func (c copies) send(ctx context.Context, to *messages.Member, chunks []snapshot.Chunk) error {
	const callBytes = 8 << 20
	for len(chunks) > 0 {
		set := &messages.ChunkSet{JobId: c.jobID}
		for bytes := 0; len(chunks) > 0 && bytes < callBytes; chunks = chunks[1:] {
			set.Refs, set.Data, bytes = append(set.Refs, chunks[0].Ref), append(set.Data, chunks[0].Data), bytes+len(chunks[0].Data)
		}
		peer, err := c.node.peers.to(to)
		if err == nil {
			_, err = peer.PutChunks(ctx, set)
		}
		if err != nil {
			return fmt.Errorf("copying a snapshot to %s: %w", to.Name, err)
		}
	}
	return nil
}

// Get tries this node first, and then each holder, so that one damaged copy does no harm.
func (c copies) Get(ctx context.Context, ref *messages.ChunkRef, holders []string) ([]byte, error) {
	var failures []error
	if slices.Contains(holders, c.node.id) {
		data, err := c.node.store.Chunks(c.jobID).Get(ctx, ref, nil)
		if err == nil {
			return data, nil
		}
		failures = append(failures, err)
	}
	for _, id := range holders {
		if id == c.node.id {
			continue
		}
		data, err := c.fetch(ctx, c.node.gossip.alive()[id].Member, ref)
		if err == nil {
			return data, nil
		}
		failures = append(failures, fmt.Errorf("fetching a snapshot from %s: %w", c.node.nameOf(id), err))
	}
	return nil, errors.Join(failures...)
}

func (c copies) fetch(ctx context.Context, from *messages.Member, ref *messages.ChunkRef) ([]byte, error) {
	peer, err := c.node.peers.to(from)
	if err != nil {
		return nil, err
	}
	set, err := peer.GetChunk(ctx, &messages.ChunkSet{JobId: c.jobID, Refs: []*messages.ChunkRef{ref}})
	if err != nil {
		return nil, err
	}
	data := slices.Concat(set.Data...)
	return data, snapshot.Verify(ref, data)
}

// nameOf returns the name of a node that may be long gone.
func (n *Node) nameOf(id string) string {
	return cmp.Or(n.gossip.alive()[id].GetName(), n.consensus.catalog().GetNodes()[id].GetName(), "the removed node "+id)
}
