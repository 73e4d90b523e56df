// Package savepoint keeps a job's state outside the process or cluster that runs it. A savepoint is one epoch in one
// file, from which another job can start. A checkpoint folder is a copy of each epoch as it commits, from which the same
// job goes on. Start at [Write], and at [Start].
package savepoint

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// An archive is this text, the length of a sealed [messages.Archive] in four bytes, that header, and then its chunks.
// The header has the checksum of each, so no byte goes unchecked.
const (
	magic          = "Millrace savepoint\n"
	preambleBytes  = len(magic) + 4
	maxHeaderBytes = 64 << 20
)

// portable returns what of a record means something elsewhere.
func portable(record *messages.JobRecord) *messages.JobRecord {
	p := &messages.JobRecord{Id: record.Id, Generation: record.Generation, KeyGroups: record.KeyGroups, Origin: record.Origin,
		Committed: proto.CloneOf(record.Committed), Published: record.Published}
	for _, part := range p.Committed.GetParts() {
		if part.Holders = nil; part.Output && record.Published {
			part.Sections = nil
		}
	}
	return p
}

func newHeader(jobName string, record *messages.JobRecord) *messages.Archive {
	return &messages.Archive{Id: rand.Text(), JobName: jobName, Record: portable(record)}
}

func refsOf(record *messages.JobRecord) []*messages.ChunkRef {
	return slices.Collect(snapshot.Refs(record.GetCommitted().GetParts()...))
}

// contents lists the chunks that follow a header.
func contents(header *messages.Archive) (refs []*messages.ChunkRef) {
	for i, ref := range refsOf(header.Record) {
		if len(header.Homes) == 0 || header.Homes[i] == 0 {
			refs = append(refs, ref)
		}
	}
	return refs
}

// create writes an archive, a chunk at a time, and returns its size. The record says where the chunks are.
func create(ctx context.Context, file connectors.Location, header *messages.Archive, record *messages.JobRecord, chunks snapshot.Chunks) (bytes int64, _ error) {
	sealed, err := snapshot.Seal(header)
	if err != nil {
		return 0, err
	} else if len(sealed) > maxHeaderBytes {
		return 0, fmt.Errorf("the list of the job's chunks takes over %d MiB; lower its parallelism", maxHeaderBytes>>20)
	}
	holders := map[snapshot.ChunkID][]string{}
	for _, part := range record.Committed.GetParts() {
		for ref := range snapshot.Refs(part) {
			holders[snapshot.IDOf(ref)] = part.Holders
		}
	}
	refs := contents(header)
	return int64(preambleBytes+len(sealed)) + sizeOf(refs), file.Create(ctx, func(to io.Writer) error {
		_, err := to.Write(append(binary.BigEndian.AppendUint32([]byte(magic), uint32(len(sealed))), sealed...))
		for i := 0; i < len(refs) && err == nil; i++ {
			var data []byte
			if data, err = chunks.Get(ctx, refs[i], holders[snapshot.IDOf(refs[i])]); err == nil {
				_, err = to.Write(data)
			}
		}
		return err
	})
}

func sizeOf(refs []*messages.ChunkRef) (bytes int64) {
	for _, ref := range refs {
		bytes += int64(ref.Size)
	}
	return bytes
}

// archive is an open file, of which the header has been read. Nothing in it can ask for more memory than its size.
type archive struct {
	*messages.Archive
	file  connectors.Location
	rest  io.ReadCloser
	bytes int64
}

func open(ctx context.Context, file connectors.Location) (*archive, error) {
	rest, bytes, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	a := &archive{Archive: new(messages.Archive), file: file, rest: rest, bytes: bytes}
	if err := a.readHeader(); err != nil {
		a.close()
		return nil, a.explain(err)
	}
	return a, nil
}

func (a *archive) close()                  { _ = a.rest.Close() } // It was only read.
func (a *archive) explain(err error) error { return fmt.Errorf("reading %s: %w", a.file, err) }

var (
	errForeign  = errors.New("it is not a Millrace savepoint; Flink's cannot be read")
	errCutShort = errors.New("it is damaged: it is not as long as it should be")
	errUnsound  = errors.New("it is damaged: it describes a job that cannot be")
)

func (a *archive) readHeader() error {
	preamble := make([]byte, min(int64(preambleBytes), a.bytes))
	if _, err := io.ReadFull(a.rest, preamble); err != nil {
		return err
	}
	if start := preamble[:min(len(preamble), len(magic))]; string(start) != magic[:len(start)] {
		return errForeign
	} else if len(preamble) < preambleBytes {
		return errCutShort
	}
	length, left := int64(binary.BigEndian.Uint32(preamble[len(magic):])), a.bytes-int64(preambleBytes)
	if length > min(left, maxHeaderBytes) {
		return errCutShort
	}
	sealed := make([]byte, length)
	if _, err := io.ReadFull(a.rest, sealed); err != nil {
		return err
	}
	if err := snapshot.Unseal(sealed, a.Archive); err != nil {
		return err
	} else if !isSound(a.Archive) {
		return errUnsound
	}
	left -= length
	for _, ref := range contents(a.Archive) {
		if ref.Size > uint64(left) {
			return errCutShort
		}
		left -= int64(ref.Size)
	}
	if left != 0 {
		return errCutShort
	}
	return nil
}

// An ID is part of the names of files.
var validID = regexp.MustCompile(`^[a-z0-9]{1,32}$`)

func isSound(header *messages.Archive) bool {
	const maxCount = 1 << 48 // Of epochs or generations, which must have room to rise.
	record, manifest, refs := header.Record, header.Record.GetCommitted(), refsOf(header.Record)
	return validID.MatchString(record.GetId()) && record.KeyGroups >= 1 && record.KeyGroups <= dataflow.MaxKeyGroups &&
		max(record.Generation, manifest.GetEpoch()) < maxCount && manifest.GetGeneration() <= record.Generation &&
		(len(header.Homes) == 0 || len(header.Homes) == len(refs)) &&
		!slices.ContainsFunc(refs, func(ref *messages.ChunkRef) bool {
			return ref.Generation > manifest.Generation || ref.Epoch > manifest.Epoch
		}) && !slices.ContainsFunc(manifest.GetParts(), func(part *messages.Part) bool {
		return part.FirstKeyGroup > part.EndKeyGroup || part.EndKeyGroup > record.KeyGroups
	})
}

// eachChunk reads and checks the rest of the archive.
func (a *archive) eachChunk(ctx context.Context, take func(snapshot.Chunk) error) error {
	for _, ref := range contents(a.Archive) {
		data := make([]byte, ref.Size)
		_, err := io.ReadFull(a.rest, data)
		if err == nil {
			err = errors.Join(snapshot.Verify(ref, data), ctx.Err())
		}
		if err != nil {
			return a.explain(err)
		}
		if err := take(snapshot.Chunk{Ref: ref, Data: data}); err != nil {
			return err
		}
	}
	return nil
}

// importer puts chunks where a job keeps them, a few to a write.
type importer struct {
	chunks  snapshot.Chunks
	waiting []snapshot.Chunk
	bytes   int
	holders []string // Those that have had every write.
	started bool
}

func (i *importer) add(ctx context.Context, chunk snapshot.Chunk) error {
	const writeBytes = 8 << 20
	if i.waiting, i.bytes = append(i.waiting, chunk), i.bytes+len(chunk.Data); i.bytes < writeBytes {
		return nil
	}
	return i.flush(ctx)
}

func (i *importer) flush(ctx context.Context) error {
	holders, err := i.chunks.Put(ctx, &snapshot.Capture{Chunks: i.waiting})
	if i.started && err == nil && len(holders) > 0 {
		if holders = slices.DeleteFunc(i.holders, func(id string) bool { return !slices.Contains(holders, id) }); len(holders) == 0 {
			return errors.New("the cluster's nodes changed while the job's state was copied to them; try again")
		}
	}
	i.waiting, i.bytes, i.holders, i.started = nil, 0, holders, true
	return err
}

// finish notes in a record where its chunks now are.
func (i *importer) finish(ctx context.Context, record *messages.JobRecord) error {
	err := i.flush(ctx)
	for _, part := range record.Committed.GetParts() {
		part.Holders = i.holders
	}
	return err
}
