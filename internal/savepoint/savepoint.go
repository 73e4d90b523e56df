package savepoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Settled reports whether all of the output that a job's committed epoch accounts for has been published. Only such an
// epoch can be a savepoint, since the job that starts from one is another, which cannot finish this one's files.
func Settled(record *messages.JobRecord) bool {
	parts := record.Committed.GetParts()
	return !slices.ContainsFunc(parts, func(sink *messages.Part) bool {
		carried := func(part *messages.Part) bool { return part.State == sink.State && !part.Output }
		return snapshot.HasOutput(sink) && !record.Published || sink.Output && !record.Committed.Rolled && slices.ContainsFunc(parts, carried)
	})
}

// Write saves a record's committed epoch, which is [Settled], and returns the size of the file.
func Write(ctx context.Context, file connectors.Location, jobName string, record *messages.JobRecord, chunks snapshot.Chunks) (int64, error) {
	header := newHeader(jobName, record)
	header.Record.Origin, header.Record.Generation = nil, record.Committed.Generation
	bytes, err := create(ctx, file, header, record, chunks)
	if errors.Is(err, fs.ErrExist) {
		return 0, errTaken(file)
	} else if err != nil {
		return 0, fmt.Errorf("writing %s: %w", file, err)
	}
	return bytes, nil
}

// openSavepoint also takes a folder that has just one.
func openSavepoint(ctx context.Context, place connectors.Location) (*archive, error) {
	a, err := open(ctx, place)
	if errors.Is(err, fs.ErrNotExist) {
		names, err := place.List(ctx)
		switch names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, extension) }); {
		case err != nil:
			return nil, err
		case len(names) == 0:
			return nil, fmt.Errorf("there is no savepoint at %s", place)
		case len(names) > 1:
			return nil, fmt.Errorf("%s has %d savepoints; name one, such as %s", place, len(names), place.Join(names[0]))
		}
		return openSavepoint(ctx, place.Join(names[0]))
	}
	if err == nil && (a.Record.Committed == nil || len(a.Homes) > 0 || !Settled(a.Record)) {
		a.close()
		return nil, fmt.Errorf("%s is a checkpoint, and not a savepoint; to resume from it, set 'execution.checkpointing.dir' as its job did", place)
	}
	return a, err
}

// Inspect checks all of a savepoint, and returns its header and its size.
func Inspect(ctx context.Context, place connectors.Location) (*messages.Archive, int64, error) {
	a, err := openSavepoint(ctx, place)
	if err != nil {
		return nil, 0, err
	}
	defer a.close()
	return a.Archive, a.bytes, a.eachChunk(ctx, func(snapshot.Chunk) error { return nil })
}

// heir returns the record of a job that starts from a savepoint.
func (a *archive) heir(place connectors.Location) *messages.JobRecord {
	record := portable(a.Record)
	record.Id, record.Published, record.Origin = heirID(record.Id), true, &messages.Origin{Savepoint: a.Id, Path: place.String()}
	return record
}

// heirID returns an ID that is new, so that sinks take the job for neither the saved one nor another of its heirs. It
// sorts after the saved one's, as do the names of its files, since a changelog is read in their order.
func heirID(saved string) string {
	const stemLength, countLength, randomLength = 12, 4, 8
	stem, rest := saved[:min(len(saved), stemLength)], saved[min(len(saved), stemLength):]
	count, _ := strconv.ParseUint(rest[:min(len(rest), countLength)], 16, 64) // The first job has none.
	return fmt.Sprintf("%s%0*x%s", stem, countLength, count+1, strings.ToLower(rand.Text()[:randomLength]))
}
