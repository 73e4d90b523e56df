// Package snapshot makes a job's state durable. A [Journal] turns an operator's state into chunks, a [Store] keeps
// those in Badger, and a [Protocol] decides when an epoch starts, commits and is published.
//
// This is a part of the engine, and not a stable API: applications choose a data directory, and take savepoints.
package snapshot

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// Chunk is an encoded [messages.Chunk] and its name.
type Chunk struct {
	Ref  *messages.ChunkRef
	Data []byte
}

// Chunks is where a task keeps its job's chunks.
type Chunks interface {
	// Put returns once a capture's chunks are durable, with the nodes that hold them.
	Put(ctx context.Context, capture *Capture) (holders []string, err error)
	// Get returns a chunk that has been checked against its reference.
	Get(ctx context.Context, ref *messages.ChunkRef, holders []string) ([]byte, error)
}

// Capture collects the new chunks of one task's share of an epoch.
type Capture struct {
	Generation, Epoch uint64
	Task              uint32
	Chunks            []Chunk

	filling     []byte
	sealed      uint32
	held, limit int64
	put         func() error
	err         error
}

// Stream has the capture put its chunks in a store whenever it holds more than limitBytes of them, unless that is 0.
// The last ones are still its owner's to put, after a look at Err.
func (c *Capture) Stream(ctx context.Context, to Chunks, limitBytes int64) {
	c.limit, c.put = limitBytes, func() error {
		_, err := to.Put(ctx, c)
		return err
	}
}

// Err returns the first failure to put chunks that were streamed.
func (c *Capture) Err() error { return c.err }

// chunkBytes is large enough to keep chunks out of Badger's tree, and small enough to read one at a time.
const chunkBytes = 2 << 20

// Items saves some items as a section of their own.
func (c *Capture) Items(name string, items [][]byte) *messages.Section {
	section := &messages.Section{Name: name}
	for _, item := range items {
		c.add(section, item)
	}
	c.seal(section)
	return section
}

func (c *Capture) add(section *messages.Section, item []byte) {
	const itemsField, framing = 1, 16
	if len(c.filling) > 0 && len(c.filling)+len(item) > chunkBytes {
		c.seal(section)
	}
	c.filling = slices.Grow(c.filling, len(item)+framing)
	c.filling = protowire.AppendBytes(protowire.AppendTag(c.filling, itemsField, protowire.BytesType), item)
}

// seal ends the chunk that is being filled.
func (c *Capture) seal(section *messages.Section) {
	if len(c.filling) == 0 {
		return
	}
	ref := &messages.ChunkRef{Generation: c.Generation, Epoch: c.Epoch, Task: c.Task, Number: c.sealed,
		Size: uint64(len(c.filling)), Checksum: xxh3.Hash(c.filling)}
	c.Chunks, section.Chunks = append(c.Chunks, Chunk{ref, slices.Clone(c.filling)}), append(section.Chunks, ref)
	c.filling, c.sealed, c.held = c.filling[:0], c.sealed+1, c.held+int64(ref.Size)
	if c.limit > 0 && c.held > c.limit {
		if c.err == nil {
			c.err = c.put()
		}
		c.Chunks, c.held = nil, 0
	}
}

// Verify says whether data is the chunk that ref names.
func Verify(ref *messages.ChunkRef, data []byte) error {
	if uint64(len(data)) != ref.Size || xxh3.Hash(data) != ref.Checksum {
		return fmt.Errorf("a chunk of epoch %d is missing or does not match its checksum", ref.Epoch)
	}
	return nil
}

// newestFirst yields the items of a section, from the last that was saved.
func newestFirst(ctx context.Context, chunks Chunks, part *messages.Part, section *messages.Section) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, ref := range slices.Backward(section.Chunks) {
			var chunk messages.Chunk
			data, err := chunks.Get(ctx, ref, part.Holders)
			if err == nil {
				err = proto.Unmarshal(data, &chunk)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range slices.Backward(chunk.Items) {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

// Items returns what [Capture.Items] saved in some parts.
func Items(ctx context.Context, chunks Chunks, parts []*messages.Part) ([][]byte, error) {
	var items [][]byte
	for _, part := range parts {
		for _, section := range part.Sections {
			first := len(items)
			for item, err := range newestFirst(ctx, chunks, part, section) {
				if err != nil {
					return nil, fmt.Errorf("restoring %s: %w", part.State, err)
				}
				items = append(items, item)
			}
			slices.Reverse(items[first:])
		}
	}
	return items, nil
}
