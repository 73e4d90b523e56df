package file

import (
	"errors"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/messages"
)

// maxSeats is how many partitions can have an open file. The rows of any others wait for the end of the epoch.
const maxSeats = 64

// writer sorts rows into partitions, and those into files. A table with no partition columns has one partition.
type writer struct {
	*sink
	author    Author
	transient bool
	staging   Staging
	table     string // The name of the one file, in complete mode.

	partitions   map[string]*partition // Those with an open file, waiting rows or a commit to come.
	seats        int
	sorter       sorter
	overflow     overflow
	begun        uint64               // How many files it has.
	finished     []*messages.FilePart // In this epoch.
	rowBytes     float64              // How much of a file a row takes; 0 until that has been seen.
	measuredRows int64                // Of the file in which it was.
	logBytes     int
	slice        column.Batch
	sliceRows    []int32

	watermark int64
	last      bool
}

type partition struct {
	folder  string // Empty, or ending in a slash.
	seated  bool
	stirred bool    // It has had rows in this epoch.
	file    *output // Nil if none is open.
	waiting backlog
	commit  pendingCommit
}

func newWriter(s *sink, request connectors.WriteRequest) *writer {
	return &writer{sink: s, author: Author{request.JobID + s.signature, request.Sink, request.Generation}, transient: request.Transient,
		partitions: map[string]*partition{}, sorter: sorter{layout: &s.layout}}
}

func (w *writer) Write(rows *column.Batch) error {
	switch {
	case len(w.layout.keys) > 0:
		return w.sorter.sort(rows, w.add)
	case rows.Len > 0 || w.mode == connectors.Complete:
		return w.add("", rows)
	}
	return nil
}

// add takes rows of the stored columns.
func (w *writer) add(folder string, rows *column.Batch) (err error) {
	p := w.partition(folder)
	if w.commit.marker != "" && p.commit.since.IsZero() {
		if p.commit, err = w.commit.pending(&w.layout, folder, time.Now()); err != nil {
			return err
		}
	}
	if p.stirred = true; !p.seated && w.seats < maxSeats {
		p.seated, w.seats = true, w.seats+1
	}
	if !p.seated {
		return w.overflow.add(&p.waiting, rows)
	}
	return w.fill(p, rows)
}

func (w *writer) partition(folder string) *partition {
	if w.partitions[folder] == nil {
		w.partitions[folder] = &partition{folder: folder}
	}
	return w.partitions[folder]
}

// fill writes rows to a partition's file, and to new ones as each reaches its size.
func (w *writer) fill(p *partition, rows *column.Batch) error {
	for first := 0; ; {
		if p.file == nil {
			if err := w.begin(p); err != nil {
				return err
			}
		}
		some, n := rows, min(rows.Len-first, w.room(p.file, rows))
		if n < rows.Len {
			some, w.sliceRows = &w.slice, column.Sequence(w.sliceRows, first, first+n)
			some.Select(rows, w.sliceRows)
		}
		if err := p.file.encode(some); err != nil {
			return err
		}
		if w.log(p.file, some); w.isFull(p.file, rows) {
			if err := w.finish(p); err != nil {
				return err
			}
		}
		if first += n; first == rows.Len {
			return nil
		}
	}
}

func (w *writer) begin(p *partition) error {
	w.begun++
	part := &messages.FilePart{Generation: w.author.Generation, Number: w.begun, Name: w.table, Replaces: w.mode == connectors.Complete}
	if !part.Replaces {
		part.Name = p.folder + w.author.name(w.begun) + w.extension()
	}
	draft, err := w.staging.Create(part)
	if err != nil {
		return err
	}
	// Partitions would each hold pieces, and a size limit needs to know how large the file is.
	if p.file = w.newOutput(part, draft); len(w.layout.keys) == 0 && w.rolling.bytes == 0 {
		p.file.spread(w.compression)
	}
	return nil
}

func (w *writer) finish(p *partition) error {
	file := p.file
	p.file, w.finished, w.logBytes = nil, append(w.finished, file.part), w.logBytes-len(file.log)
	err := file.finish()
	w.measure(file)
	return err
}

func (w *writer) Publish(encoded [][]byte) error {
	parts, err := decode[messages.FilePart](encoded)
	if err != nil {
		return err
	}
	return w.staging.Publish(parts)
}

func (w *writer) Close(abort bool) error {
	err := w.overflow.reset()
	for _, p := range w.partitions {
		if p.file != nil {
			err = errors.Join(err, p.file.drop())
		}
	}
	clear(w.partitions)
	return errors.Join(err, w.staging.Leave(abort))
}
