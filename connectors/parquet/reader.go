package parquet

import (
	"fmt"
	"io"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/fork"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// batchBytes is about the most that a batch should hold. Wide rows come a few at a time.
const batchBytes = 8 << 20

// fileFormat opens the files of one table.
type fileFormat struct {
	columns []types.Field
	zone    *time.Location // Relates instants to wall clocks, where a file has one and the table declares the other.
}

func (f fileFormat) Open(source io.ReaderAt, size int64, columns []int, skip int64) (connectors.RowReader, error) {
	file, err := openFile(source, size)
	if err != nil {
		return nil, err
	}
	if skip > file.rows {
		return nil, fmt.Errorf("%d rows of the Parquet file were read before, and now it has only %d", skip, file.rows)
	}
	b := binder{file: file, zone: f.zone}
	assemblers, err := b.bindFields("", f.columns, columns, file.root)
	if err != nil {
		return nil, err
	}
	return &reader{file: file, columns: assemblers, leaves: b.leaves, groups: file.groups, row: skip}, nil
}

// reader reads the leaves that a query needs, side by side.
type reader struct {
	file    *file
	columns []assembler
	leaves  []*scalar

	groups    []format.RowGroup // Those not yet opened.
	groupEnd  int64             // The row at which they start.
	row       int64             // The next to read, from 0.
	batchRows int
	unsifted  column.Batch
}

func (r *reader) Rows() int64 { return r.file.rows }

func (r *reader) Read(into *column.Batch, limit int) (int, []connectors.BadRecord, error) {
	if r.row == r.file.rows {
		return 0, nil, nil
	}
	if r.row >= r.groupEnd {
		if err := r.openGroup(); err != nil {
			return 0, nil, err
		}
	}
	n := int(min(int64(min(limit, r.batchRows)), r.groupEnd-r.row))
	for i, part := range r.columns {
		if leaf, isLeaf := part.(*scalar); isLeaf {
			leaf.borrow(into.Columns[i])
		}
	}
	bytes := 8 * n * len(r.leaves) // At least.
	err := fork.Each(len(r.leaves), bytes, func(i int) error { return r.readLeaf(r.leaves[i], n) })
	if err == nil {
		err = fork.Each(len(r.columns), bytes, func(i int) error { return r.columns[i].assemble(into.Columns[i], n) })
	}
	if err != nil {
		return 0, nil, err
	}
	into.Len = n
	bad := r.sift(into)
	r.row += int64(n)
	return n, bad, nil
}

func (r *reader) readLeaf(leaf *scalar, n int) error {
	err := leaf.read(n)
	if err == nil && r.row+int64(n) == r.groupEnd && !leaf.isDrained() {
		err = damaged("a column has more rows than its row group")
	}
	if err != nil {
		return inColumn(leaf.path, err)
	}
	return nil
}

func inColumn(path string, err error) error { return fmt.Errorf("column %q: %w", path, err) }

// openGroup moves every leaf to the next row, in whichever later row group has it.
func (r *reader) openGroup() error {
	var group *format.RowGroup
	for r.groupEnd <= r.row {
		group, r.groups = &r.groups[0], r.groups[1:]
		r.groupEnd += group.NumRows
	}
	size := 1.0
	for _, leaf := range r.leaves {
		stored := &group.Columns[leaf.node.leaf]
		if err := leaf.open(stored, r.row-(r.groupEnd-group.NumRows)); err != nil {
			return inColumn(leaf.path, err)
		}
		entryBytes := 8
		if leaf.dictionary != nil {
			entryBytes += leaf.dictionary.valueBytes()
		}
		size += float64(max(stored.MetaData.TotalUncompressedSize, 0)) + float64(stored.MetaData.NumValues)*float64(entryBytes)
	}
	r.batchRows = int(max(1, min(batchBytes*float64(group.NumRows)/size, batchBytes)))
	return nil
}

// sift takes the rows that have a misfit out of a batch, and lists them.
func (r *reader) sift(batch *column.Batch) (bad []connectors.BadRecord) {
	var faults map[int]connectors.Fault
	for _, leaf := range r.leaves {
		for _, misfit := range leaf.misfits {
			if faults == nil {
				faults = map[int]connectors.Fault{}
			}
			if _, known := faults[misfit.at]; !known {
				faults[misfit.at] = connectors.Fault{Column: leaf.path, Cause: misfit.cause}
			}
		}
	}
	if faults == nil {
		return nil
	}
	var good []int32
	for row := range batch.Len {
		if fault, isBad := faults[row]; isBad {
			bad = append(bad, connectors.BadRecord{Origin: connectors.Origin{Line: r.row + int64(row) + 1}, Fault: fault})
		} else {
			good = append(good, int32(row))
		}
	}
	r.unsifted.Copy(batch)
	batch.Select(&r.unsifted, good)
	return bad
}
