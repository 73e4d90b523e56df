package file

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
)

// A file can stay open past an epoch, which must then be able to bring back its rows. Text is good up to any epoch's
// end, so an heir publishes that much of it. Other formats are unreadable until they are finished, so their rows are
// logged in the snapshot, and an heir writes them again.

const (
	// maxCarriedBytes is how much of its open files a sink puts in each snapshot. Past it, files roll early.
	maxCarriedBytes = 32 << 20
	// stretchBytes is how much of a log goes in one record.
	stretchBytes = 1 << 20
)

// Reach implements [connectors.Carrier].
func (w *writer) Reach(watermarkMillis int64, last bool) { w.watermark, w.last = watermarkMillis, last }

func (w *writer) Stage(uint64) ([][]byte, error) {
	var markers []*messages.FilePart
	now, carriedBytes := time.Now(), 0
	for _, p := range w.sorted() {
		err := w.overflow.drain(&p.waiting, func(rows *column.Batch) error { return w.fill(p, rows) })
		due := w.commit.isDue(p.commit, now, w.watermark)
		if err == nil && p.file != nil {
			err = w.settle(p, due || w.mustRoll(p, now), &carriedBytes)
		}
		if err != nil {
			return nil, err
		}
		if due {
			markers, p.commit = append(markers, &messages.FilePart{Name: p.folder + w.commit.marker, Marker: true}), pendingCommit{}
		}
		if p.stirred = false; p.file == nil && p.seated {
			p.seated, w.seats = false, w.seats-1
		}
		if p.file == nil && p.commit.since.IsZero() {
			delete(w.partitions, p.folder)
		}
	}
	parts := slices.Concat(w.finished, markers)
	w.finished = nil
	if err := inOrder(w.overflow.reset, w.staging.Sync); err != nil {
		return nil, err
	}
	return encode(parts)
}

func (w *writer) sorted() []*partition {
	return slices.SortedFunc(maps.Values(w.partitions), func(a, b *partition) int { return cmp.Compare(a.folder, b.folder) })
}

// mustRoll has a partition with no new rows give up its seat when others have had to wait.
func (w *writer) mustRoll(p *partition, now time.Time) bool {
	return w.last || !p.seated || w.overflow.used && !p.stirred || p.file.unlogged || w.rolling.isDue(p.file, now)
}

// settle finishes a partition's file, or keeps it open if it can.
func (w *writer) settle(p *partition, roll bool, carriedBytes *int) error {
	if !roll && w.format.File == nil {
		if err := p.file.keep(); err != nil {
			return err
		}
	}
	size := len(p.file.part.Tail) + len(p.file.log)
	if roll || *carriedBytes+size > maxCarriedBytes {
		return w.finish(p)
	}
	*carriedBytes += size
	return nil
}

// log notes rows that were written to a file, if an heir may have to write them again.
func (w *writer) log(file *output, rows *column.Batch) {
	if w.format.File == nil || w.rolling.age == 0 || w.transient || file.unlogged {
		return
	}
	w.logBytes -= len(file.log)
	if file.unlogged = w.logBytes+len(file.log)+rows.Size() > maxCarriedBytes; file.unlogged {
		file.log = nil
		return
	}
	file.log = file.log.append(rows)
	w.logBytes += len(file.log)
}

// Carried implements [connectors.Carrier].
func (w *writer) Carried() ([][]byte, error) {
	var carried []*messages.FileCarry
	for _, p := range w.sorted() {
		if !p.commit.since.IsZero() {
			carried = append(carried, &messages.FileCarry{Partition: p.folder, UncommittedMillis: p.commit.since.UnixMilli()})
		}
		switch {
		case p.file == nil:
		case w.format.File == nil:
			carried = append(carried, &messages.FileCarry{Partition: p.folder, Part: p.file.part})
		default:
			for stretch := range slices.Chunk(p.file.log, stretchBytes) {
				carried = append(carried, &messages.FileCarry{Partition: p.folder, Rows: stretch, OpenedMillis: p.file.opened.UnixMilli(),
					Part: &messages.FilePart{Name: p.file.part.Name}})
			}
		}
	}
	return encode(carried)
}

// resume takes up the commits and the logged rows that an earlier generation carried.
func (w *writer) resume(carried []*messages.FileCarry) (err error) {
	var log rowLog
	for i, carry := range carried {
		log = append(log, carry.Rows...)
		switch more := i+1 < len(carried) && carried[i+1].Partition == carry.Partition; {
		case carry.UncommittedMillis != 0 && w.commit.marker != "":
			w.partition(carry.Partition).commit, err = w.commit.pending(&w.layout, carry.Partition, time.UnixMilli(carry.UncommittedMillis))
		case len(log) > 0 && !more:
			err, log = w.rewrite(carry, log), nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errReshaped = connectors.Permanent{Err: errors.New("its columns have changed, and a file that was open when the job failed has " +
	"rows of the old ones; run the job as it was and stop it cleanly, and then change it")}

func (w *writer) rewrite(carry *messages.FileCarry, log rowLog) error {
	err := log.replay(func(rows *column.Batch) error {
		if !slices.EqualFunc(rows.Columns, w.layout.stored, func(v *column.Vector, c types.Field) bool { return v.Type.Equal(c.Type) }) {
			return errReshaped
		}
		return w.add(carry.Partition, rows)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", w.sink, err)
	}
	if file := w.partition(carry.Partition).file; file != nil {
		file.opened = time.UnixMilli(carry.OpenedMillis)
	}
	return nil
}
