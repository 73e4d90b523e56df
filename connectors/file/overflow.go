package file

import (
	"encoding/binary"
	"fmt"
	"os"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/localfs"
)

// rowLog is encoded batches, each after its length.
type rowLog []byte

const lengthBytes = 8

func (l rowLog) append(rows *column.Batch) rowLog {
	start := len(l) + lengthBytes
	l = (&column.Batch{Len: rows.Len, Columns: rows.Columns, Changes: rows.Changes}).Marshal(column.Extend(l, start))
	binary.LittleEndian.PutUint64(l[start-lengthBytes:], uint64(len(l)-start))
	return l
}

func (l rowLog) replay(write func(*column.Batch) error) error {
	var rows column.Batch
	for len(l) > 0 {
		end := lengthBytes + binary.LittleEndian.Uint64(l)
		if err := rows.Unmarshal(l[lengthBytes:end]); err != nil {
			return err
		}
		if err := write(&rows); err != nil {
			return err
		}
		l = l[end:]
	}
	return nil
}

// maxWaitingBytes is how much of the rows that wait for a file is kept in memory.
const maxWaitingBytes = 32 << 20

// overflow holds the rows of partitions that have no seat, in memory and then in a temporary file. Each partition
// thus gets whole files at the end of the epoch, however its rows are mixed with those of others.
type overflow struct {
	used      bool
	held      []*backlog // Those with rows in memory.
	heldBytes int
	file      *os.File // Nil until memory has run out.
	fileBytes int64
}

// backlog is one partition's waiting rows.
type backlog struct {
	spilled []extent
	recent  rowLog
}

type extent struct{ offset, length int64 }

func (o *overflow) add(b *backlog, rows *column.Batch) error {
	before := len(b.recent)
	if o.used = true; before == 0 {
		o.held = append(o.held, b)
	}
	b.recent = b.recent.append(rows)
	if o.heldBytes += len(b.recent) - before; o.heldBytes <= maxWaitingBytes {
		return nil
	}
	if err := o.spill(); err != nil {
		return fmt.Errorf("rows for more than %d partitions wait in a temporary file, which cannot be written: %w", maxSeats, err)
	}
	return nil
}

func (o *overflow) spill() (err error) {
	if o.file == nil {
		if o.file, err = localfs.Scratch(os.TempDir(), "millrace-rows-"); err != nil {
			return err
		}
	}
	for _, b := range o.held {
		if _, err := o.file.Write(b.recent); err != nil {
			return err
		}
		length := int64(len(b.recent))
		b.spilled, b.recent, o.fileBytes = append(b.spilled, extent{o.fileBytes, length}), nil, o.fileBytes+length
	}
	o.held, o.heldBytes = nil, 0
	return nil
}

// drain empties a backlog, in order.
func (o *overflow) drain(b *backlog, write func(*column.Batch) error) error {
	defer func() { *b = backlog{} }()
	var log rowLog
	for _, e := range b.spilled {
		log = column.Resize(log, int(e.length))
		if _, err := o.file.ReadAt(log, e.offset); err != nil {
			return err
		}
		if err := log.replay(write); err != nil {
			return err
		}
	}
	return b.recent.replay(write)
}

func (o *overflow) reset() (err error) {
	if o.file != nil {
		err = o.file.Close()
	}
	*o = overflow{}
	return err
}
