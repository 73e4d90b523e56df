package snapshot

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/millrace-engine/millrace/messages"
)

// JobChunks is one job's chunks in a store. It implements [Chunks].
type JobChunks struct {
	store  *Store
	prefix []byte
}

// Chunks returns the chunks of the job with the given ID.
func (s *Store) Chunks(jobID string) JobChunks {
	return JobChunks{s, []byte(chunkPrefix + jobID + "/")}
}

const chunkPrefix = "chunk/"

// pieceBytes keeps a chunk of one huge group within Badger's limit on a value.
const pieceBytes = 4 << 20

// key is the start of the keys of a chunk's pieces. Keys sort by generation and then epoch.
func (c JobChunks) key(ref *messages.ChunkRef) []byte {
	key := slices.Clone(c.prefix)
	for _, n := range [...]uint64{ref.Generation, ref.Epoch, uint64(ref.Task)<<32 | uint64(ref.Number)} {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

const pieceSuffix = 4

func (c JobChunks) pieceKey(ref *messages.ChunkRef, offset int) []byte {
	return binary.BigEndian.AppendUint32(c.key(ref), uint32(offset/pieceBytes))
}

// Put implements [Chunks].
func (c JobChunks) Put(_ context.Context, capture *Capture) ([]string, error) {
	if len(capture.Chunks) == 0 {
		return nil, nil
	}
	var keys, values [][]byte
	for _, chunk := range capture.Chunks {
		for offset := 0; offset < len(chunk.Data); offset += pieceBytes {
			keys = append(keys, c.pieceKey(chunk.Ref, offset))
			values = append(values, chunk.Data[offset:min(offset+pieceBytes, len(chunk.Data))])
		}
	}
	return nil, c.store.use(func() error { return c.store.write(keys, values) })
}

// Get implements [Chunks].
func (c JobChunks) Get(ctx context.Context, ref *messages.ChunkRef, _ []string) (data []byte, err error) {
	err = ctx.Err()
	for offset, found := 0, true; offset < int(ref.Size) && found && err == nil; offset += pieceBytes {
		data, found, err = c.store.read(data, c.pieceKey(ref, offset))
	}
	if err == nil {
		err = Verify(ref, data) // Badger gives a damaged value back empty, with no error.
	}
	if err != nil {
		return nil, fmt.Errorf("reading the snapshots in %s: %w", c.store.dir, err)
	}
	return data, nil
}

// Keep deletes the chunks that a committed manifest has made useless: those of its own and earlier epochs that neither
// it nor a retained one names, including any that a crash left behind. A nil manifest deletes them all.
func (c JobChunks) Keep(committed *messages.Manifest, history ...*messages.Retained) error {
	live := map[string]bool{}
	for _, retained := range append(slices.Clip(history), &messages.Retained{Manifest: committed}) {
		for ref := range Refs(retained.Manifest.GetParts()...) {
			live[string(c.key(ref))] = true
		}
	}
	later := c.key(&messages.ChunkRef{Generation: committed.GetGeneration(), Epoch: committed.GetEpoch() + 1})
	var dead [][]byte
	var size uint64
	err := c.store.view(func(txn *badger.Txn) error {
		keys := txn.NewIterator(badger.IteratorOptions{Prefix: c.prefix})
		defer keys.Close()
		for keys.Rewind(); keys.Valid() && (committed == nil || bytes.Compare(keys.Item().Key(), later) < 0); keys.Next() {
			if key := keys.Item().Key(); !live[string(key[:len(key)-pieceSuffix])] {
				dead, size = append(dead, slices.Clone(key)), size+uint64(keys.Item().ValueSize())
			}
		}
		return nil
	})
	if err != nil || len(dead) == 0 {
		return err
	}
	if err := c.store.use(func() error { return c.store.write(dead, make([][]byte, len(dead))) }); err != nil {
		return err
	}
	return c.store.reclaim(size, len(dead))
}
