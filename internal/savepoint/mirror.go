package savepoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/failpoint"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// A job's checkpoint folder is a log of numbered archives, each with the chunks that those before it lack. Only one
// writer can create each number, so of two that go on from the same checkpoint one fails, and it has published nothing
// yet. Every generation starts by adding a checkpoint, which is how it stops whoever wrote the last.
const (
	checkpointSuffix = ".checkpoint"
	publishedSuffix  = ".published" // Empty. It says that the output of the checkpoint with its number has been.
)

func numbered(number uint64, suffix string) string { return fmt.Sprintf("%012d%s", number, suffix) }

// numberOf also knows the hidden files that a writer left unfinished. It gives 0 for a file that is none of ours.
func numberOf(name string) uint64 {
	digits, rest, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
	if rest = "." + rest; !strings.HasPrefix(rest, checkpointSuffix) && !strings.HasPrefix(rest, publishedSuffix) {
		return 0
	}
	number, _ := strconv.ParseUint(digits, 10, 64)
	return number
}

func lastNumber(names []string) (last uint64) {
	for _, name := range names {
		if number := numberOf(name); name == numbered(number, checkpointSuffix) {
			last = max(last, number)
		}
	}
	return last
}

func fileSafe(jobName string) string {
	if strings.Trim(jobName, ".") == "" {
		return "_" + jobName
	}
	return url.QueryEscape(jobName)
}

// Mirror copies one generation's epochs to the job's checkpoint folder. A nil one does nothing.
type Mirror struct {
	folder         connectors.Location
	jobName, owner string
	chunks         snapshot.Chunks

	names  []string // What the folder had when it was loaded.
	number uint64
	record *messages.JobRecord         // In that checkpoint; nil if there is none.
	homes  map[snapshot.ChunkID]uint64 // Which checkpoint has each of its chunks.
	sizes  map[uint64]int64            // Of those checkpoints that this mirror wrote.
}

// errOvertaken is for a checkpoint that someone else has followed.
var errOvertaken = errors.New("another start of the job has taken over")

// load finds the last checkpoint.
func (m *Mirror) load(ctx context.Context) error {
	names, err := m.folder.List(ctx)
	if m.names, m.number, m.record, m.homes = names, lastNumber(names), nil, nil; err != nil || m.number == 0 {
		return err
	}
	last, err := open(ctx, m.file(m.number))
	if errors.Is(err, fs.ErrNotExist) {
		return errOvertaken
	} else if err != nil {
		return fmt.Errorf("%w\nPut the file back or, if the job has its state in a data directory, delete %s", err, m.folder)
	}
	last.close()
	last.Record.Published = last.Record.Published || slices.Contains(names, numbered(m.number, publishedSuffix))
	m.note(last.Archive)
	return nil
}

func (m *Mirror) file(number uint64) connectors.Location {
	return m.folder.Join(numbered(number, checkpointSuffix))
}

func (m *Mirror) note(header *messages.Archive) {
	m.record, m.homes = header.Record, map[snapshot.ChunkID]uint64{}
	for i, ref := range refsOf(header.Record) {
		if m.homes[snapshot.IDOf(ref)] = m.number; len(header.Homes) > 0 {
			m.homes[snapshot.IDOf(ref)] = cmp.Or(header.Homes[i], m.number)
		}
	}
}

// Commit copies an epoch. It comes before the catalog's own commit, so that the folder has all that is ever published.
func (m *Mirror) Commit(ctx context.Context, manifest *messages.Manifest) error {
	if m == nil {
		return nil
	}
	defer failpoint.Reach("after-checkpoint")
	return m.explain(m.append(ctx, &messages.JobRecord{Id: m.record.Id, Generation: m.record.Generation, KeyGroups: m.record.KeyGroups,
		Origin: m.record.Origin, Committed: manifest}))
}

// Published notes that the last epoch has no output left to publish.
func (m *Mirror) Published(ctx context.Context) error {
	if m == nil {
		return nil
	}
	return m.mark(ctx, numbered(m.number, publishedSuffix))
}

// mark makes an empty file, unless it is there.
func (m *Mirror) mark(ctx context.Context, name string) error {
	err := m.folder.Join(name).Create(ctx, func(io.Writer) error { return nil })
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return m.explain(err)
}

func (m *Mirror) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("copying an epoch to %s: %w", m.folder, err)
}

// append adds a checkpoint, and deletes those that it does not need.
func (m *Mirror) append(ctx context.Context, record *messages.JobRecord) error {
	header, number := newHeader(m.jobName, record), m.number+1
	header.Owner, header.Homes = m.owner, m.homesOf(header.Record)
	bytes, err := create(ctx, m.file(number), header, record, m.chunks)
	if err != nil {
		return m.checkLast(ctx, header, err)
	}
	m.number, m.sizes[number] = number, bytes
	m.note(header)
	names, err := m.folder.List(ctx)
	if err != nil {
		return err
	} else if lastNumber(names) != number { // The number can have been free because its file was old, and deleted.
		return m.checkLast(ctx, header, errOvertaken)
	}
	needed := map[uint64]bool{number: true}
	for _, home := range m.homes {
		needed[home] = true
	}
	for home := range needed {
		if _, found := slices.BinarySearch(names, numbered(home, checkpointSuffix)); !found {
			m.homes = nil // Someone has tidied the folder.
			return m.append(ctx, record)
		}
	}
	maps.DeleteFunc(m.sizes, func(number uint64, _ int64) bool { return !needed[number] })
	for _, name := range names {
		if old := numberOf(name); old > 0 && old < number && (!needed[old] || name != numbered(old, checkpointSuffix)) {
			err = errors.Join(err, m.folder.Join(name).Remove(ctx))
		}
	}
	return err
}

// homesOf returns nil, for a checkpoint that stands alone, once most of the bytes that it would rest on are dead.
func (m *Mirror) homesOf(record *messages.JobRecord) (homes []uint64) {
	const spareBytes = 32 << 20
	var liveBytes, keptBytes int64
	kept := map[uint64]bool{0: true}
	for _, ref := range refsOf(record) {
		home := m.homes[snapshot.IDOf(ref)]
		if homes, liveBytes = append(homes, home), liveBytes+int64(ref.Size); !kept[home] {
			kept[home], keptBytes = true, keptBytes+m.sizes[home]
		}
	}
	if len(kept) == 1 || keptBytes > 2*liveBytes+spareBytes {
		return nil
	}
	return homes
}

// checkLast explains a failure to append, if that is because another writer has.
func (m *Mirror) checkLast(ctx context.Context, header *messages.Archive, failure error) error {
	names, _ := m.folder.List(ctx)
	if last := lastNumber(names); last <= m.number && !errors.Is(failure, fs.ErrExist) {
		return failure
	} else if found, err := open(ctx, m.file(last)); err == nil {
		if found.close(); found.Id == header.Id {
			return failure // It is there, and may not be durable. The next generation goes on from it.
		} else if m.owner != "" && found.Owner == m.owner {
			return errOvertaken // By a leader that has been deposed, or that has deposed this one.
		}
	}
	return connectors.Permanent{Err: fmt.Errorf("%w, in another process or cluster, and this one has stopped; "+
		"give each job that runs at the same time a name or a checkpoint folder of its own", errOvertaken)}
}

// fetch copies the last checkpoint's chunks to where the job keeps them, and notes that in a copy of its record.
func (m *Mirror) fetch(ctx context.Context) (*messages.JobRecord, error) {
	into, missing := importer{chunks: m.chunks}, maps.Clone(m.homes)
	for _, home := range slices.Compact(slices.Sorted(maps.Values(m.homes))) {
		a, err := open(ctx, m.file(home))
		if err != nil {
			return nil, err
		}
		err = a.eachChunk(ctx, func(chunk snapshot.Chunk) error {
			if missing[snapshot.IDOf(chunk.Ref)] != home {
				return nil
			}
			delete(missing, snapshot.IDOf(chunk.Ref))
			return into.add(ctx, chunk)
		})
		if a.close(); err != nil {
			return nil, err
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("%s lacks some of the job's state", m.folder)
	}
	record := portable(m.record)
	return record, into.finish(ctx, record)
}
