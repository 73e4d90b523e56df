package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/parquet-go/parquet-go/format"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 8 // The footer's length, then the magic number.
	maxFooterBytes = 256 << 20
)

var errEncrypted = errors.New("encrypted Parquet is not supported")

// damaged describes a file that breaks the format's rules.
func damaged(cause string, args ...any) error {
	return fmt.Errorf("the Parquet file is damaged: "+cause, args...)
}

// file is an open Parquet file.
type file struct {
	source  io.ReaderAt
	dataEnd int64 // Where the footer starts.
	root    *node
	groups  []format.RowGroup
	rows    int64
	reading sync.Mutex // Columns are decoded at the same time, and the source need not allow that.
}

func openFile(source io.ReaderAt, size int64) (*file, error) {
	f := &file{source: source}
	footer, err := f.readFooter(size)
	if err != nil {
		return nil, err
	}
	var metadata format.FileMetaData
	if _, err := unmarshal(footer, &metadata); err != nil {
		return nil, damaged("its footer cannot be decoded: %v", err)
	}
	var leaves int
	if f.root, leaves, err = parseSchema(metadata.Schema); err != nil {
		return nil, err
	}
	f.groups = metadata.RowGroups
	for i, group := range f.groups {
		if len(group.Columns) != leaves || group.NumRows < 0 || group.NumRows > math.MaxInt64-f.rows {
			return nil, damaged("row group %d does not fit the schema", i+1)
		}
		f.rows += group.NumRows
	}
	// Some writers leave the total at zero.
	if metadata.NumRows != f.rows && metadata.NumRows != 0 {
		return nil, damaged("its row groups have %d rows, and its footer says %d", f.rows, metadata.NumRows)
	}
	return f, nil
}

func (f *file) readFooter(size int64) ([]byte, error) {
	if size == 0 {
		return nil, errors.New("the file is empty, and even a Parquet file with no rows has a footer")
	}
	head, trailer := make([]byte, min(size, int64(len(magic)))), make([]byte, trailerBytes)
	if err := f.readAt(head, 0); err != nil {
		return nil, err
	}
	if string(head) == encryptedMagic {
		return nil, errEncrypted
	}
	if string(head) != magic {
		return nil, fmt.Errorf("this is not a Parquet file: it starts with %q instead of %q; check the table's 'path' and 'format'", head, magic)
	}
	room := size - int64(len(magic)) - trailerBytes
	if room > 0 {
		if err := f.readAt(trailer, size-trailerBytes); err != nil {
			return nil, err
		}
	}
	if string(trailer[4:]) != magic {
		return nil, errors.New("the Parquet file has no footer: it is truncated, or is still being written")
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	if limit := min(room, maxFooterBytes); length > limit {
		return nil, damaged("its footer claims %d bytes, and can have at most %d", length, limit)
	}
	f.dataEnd = size - trailerBytes - length
	footer := make([]byte, length)
	return footer, f.readAt(footer, f.dataEnd)
}

func (f *file) readAt(into []byte, offset int64) error {
	f.reading.Lock()
	defer f.reading.Unlock()
	n, err := f.source.ReadAt(into, offset)
	switch {
	case n == len(into):
		return nil
	case errors.Is(err, io.EOF):
		return errors.New("the Parquet file was truncated while it was being read")
	}
	return err
}
