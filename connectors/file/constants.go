package file

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

var metadata = []connectors.Metadata{
	{Key: "file.path", Type: types.String},
	{Key: "file.name", Type: types.String},
	{Key: "file.size", Type: types.BigInt},
	{Key: "file.modification-time", Type: types.TimestampLTZ(3)},
}

// constant is a requested column that has one value for a whole file: a partition column, or metadata.
type constant struct {
	place  int // In the request.
	column int // In the table.
}

// divide sorts requested columns into those that a format decodes, as it numbers them, and the rest.
func (l *layout) divide(requested []int) (decoded []int, constants []constant) {
	for place, c := range requested {
		if at := slices.Index(l.others, c); at >= 0 {
			decoded = append(decoded, at)
		} else {
			constants = append(constants, constant{place, c})
		}
	}
	return decoded, constants
}

// withConstants returns a chunk that has all of the requested columns, or the same chunk and an error.
func (p *pass) withConstants(chunk connectors.Chunk) (connectors.Chunk, error) {
	r := p.split.reader
	for _, c := range r.constants[len(p.values):] {
		value, err := r.valueOf(c, entry{p.split.at.Path, p.version})
		if err != nil {
			return chunk, connectors.Permanent{Err: fmt.Errorf("%s: %w", p.split.at.Path, err)}
		}
		p.values = append(p.values, value)
	}
	return widenedChunk{chunk, r.constants, p.values}, nil
}

// wants reports whether the job can use the rows of a new file's partition. A folder that cannot be read as one is left
// for the file's reading to report.
func (r *reader) wants(file entry) bool {
	if r.request.Wants == nil || len(r.layout.keys) == 0 {
		return true
	}
	known := make([]*column.Vector, len(r.request.Columns)+len(r.constants))
	for _, c := range r.constants {
		if c.column >= len(r.layout.columns) {
			continue
		} else if value, err := r.valueOf(c, file); err == nil {
			known[c.place] = value
		}
	}
	return r.request.Wants(known)
}

// valueOf returns a vector of one row.
func (r *reader) valueOf(c constant, file entry) (_ *column.Vector, err error) {
	if r.bucket == nil {
		if file.path, err = filepath.Abs(r.dir.resolve(file.path)); err != nil {
			return nil, err
		}
		file.path = filepath.ToSlash(file.path)
	}
	if c.column < len(r.layout.columns) {
		return r.partitionValue(r.layout.columns[c.column], file.path)
	}
	wanted := r.metadata[c.column-len(r.layout.columns)]
	v := column.New(wanted.Type)
	switch wanted.Key {
	case "file.path":
		v.AppendString(file.path)
	case "file.name":
		v.AppendString(path.Base(file.path))
	case "file.size":
		v.Ints = []int64{file.size}
	default:
		v.Ints = []int64{time.Unix(0, file.modifiedNanos).UnixMilli()}
	}
	return v, nil
}

func (r *reader) partitionValue(key types.Field, path string) (*column.Vector, error) {
	v := column.New(key.Type)
	switch value, null, found := r.layout.valueIn(path, key.Name); {
	case !found:
		return nil, fmt.Errorf("the table is partitioned by %q, but the file is in no folder named %s=VALUE; move it, or "+
			"leave it out with 'source.path.regex-pattern'", key.Name, escape(key.Name))
	case null:
		v.AppendNull()
	default:
		if err := text.NewParser(key.Type, time.UTC)(v, []byte(value)); err != nil {
			return nil, fmt.Errorf("partition column %q: %w", key.Name, err)
		}
	}
	return v, nil
}

// widenedChunk adds constant columns to the rows of a file.
type widenedChunk struct {
	connectors.Chunk
	constants []constant
	values    []*column.Vector
}

func (c widenedChunk) Decode(into *column.Batch) ([]connectors.BadRecord, error) {
	vectors := make([]*column.Vector, len(c.constants))
	for i, constant := range slices.Backward(c.constants) {
		vectors[i] = into.Columns[constant.place]
		into.Columns = slices.Delete(into.Columns, constant.place, constant.place+1)
	}
	bad, err := c.Chunk.Decode(into)
	for i, v := range vectors {
		v.Dictionary, v.Codes = c.values[i], column.Extend(v.Codes[:0], into.Len)
		into.Columns = slices.Insert(into.Columns, c.constants[i].place, v)
	}
	return bad, err
}
