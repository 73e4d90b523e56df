package avro

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hamba/avro/v2"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

const (
	magic      = "Obj\x01"
	markerSize = 16 // Of what follows the header and each block.
	schemaKey  = "avro.schema"
	codecKey   = "avro.codec"
	blockBytes = 256 << 10 // Of a block that is written, before it is compressed.
)

// containerReader reads an object container file.
type containerReader struct {
	file       io.ReaderAt
	root       *node
	decompress func([]byte) ([]byte, error)
	marker     []byte
	rows       int64

	blocks []block // Those that have not been loaded.
	reader reader  // Of the block in hand.
	left   int64   // Of its records.
	row    int64   // How many records come before the next.
	skip   int64
}

type block struct{ at, size, rows int64 }

// Open implements [connectors.FileFormat].
func (f *format) Open(file io.ReaderAt, size int64, columns []int, skip int64) (connectors.RowReader, error) {
	c := &containerReader{file: file, skip: skip}
	metadata, at, err := c.readHeader(size)
	if err != nil {
		return nil, err
	}
	codec := cmp.Or(metadata[codecKey], "null")
	if c.decompress = decompressors[codec]; c.decompress == nil {
		return nil, fmt.Errorf("it is compressed with %q, and only snappy, deflate, zstandard and bzip2 can be read", codec)
	}
	schema, err := avro.ParseWithCache(metadata[schemaKey], "", new(avro.SchemaCache))
	if err != nil {
		return nil, fmt.Errorf("its schema cannot be read: %w", err)
	}
	if c.root, err = bindRecord(schema, f.fields(columns), false); err != nil {
		return nil, err
	}
	return c, c.findBlocks(at, size)
}

func (c *containerReader) readAt(at, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(c.file, at, size), data)
	return data, err
}

func (c *containerReader) readHeader(size int64) (metadata map[string]string, end int64, err error) {
	for length := int64(16 << 10); ; length *= 4 {
		head, err := c.readAt(0, min(length, size))
		if err != nil {
			return nil, 0, err
		} else if !bytes.HasPrefix(head, []byte(magic)) {
			return nil, 0, errors.New("it is not an Avro container file")
		}
		r, metadata := newReader(head[len(magic):]), map[string]string{}
		r.items(func() {
			key := string(r.bytes())
			metadata[key] = string(r.bytes())
		})
		if c.marker = r.take(markerSize); !r.stopped {
			return metadata, int64(len(head) - len(r.data)), nil
		} else if length >= min(size, maxBlockBytes) {
			return nil, 0, errors.New("its header is cut off or damaged")
		}
	}
}

func (c *containerReader) findBlocks(at, size int64) error {
	for at < size {
		head, err := c.readAt(at, min(2*binary.MaxVarintLen64, size-at))
		if err != nil {
			return err
		}
		r := newReader(head)
		b := block{rows: r.number(), size: r.number()}
		b.at = at + int64(len(head)-len(r.data))
		if r.stopped || b.rows < 0 || b.rows > maxBlockBytes || b.size < 0 || b.size > min(maxBlockBytes, size-b.at-markerSize) {
			return fmt.Errorf("its block at byte %d is cut off, damaged, or over the limit of %d MiB", at, maxBlockBytes>>20)
		}
		if at, c.rows = b.at+b.size+markerSize, c.rows+b.rows; c.rows <= c.skip {
			c.row = c.rows
		} else if b.rows > 0 {
			c.blocks = append(c.blocks, b)
		}
	}
	return nil
}

func (c *containerReader) Rows() int64 { return c.rows }

func (c *containerReader) Read(into *column.Batch, limit int) (consumed int, bad []connectors.BadRecord, err error) {
	const batchBytes = 32 << 20
	for size := 0; consumed < limit && (size < batchBytes || consumed == 0) && (c.left > 0 || len(c.blocks) > 0); {
		if c.left == 0 {
			if err := c.load(); err != nil {
				return 0, nil, err
			}
		}
		r := &c.reader
		r.fault, r.values, size = connectors.Fault{}, 0, size+len(r.data)
		r.record(c.root, into.Columns)
		size += 8*r.values - len(r.data)
		if c.row, c.left = c.row+1, c.left-1; c.left == 0 && len(r.data) > 0 {
			r.stop("its block goes on after it")
		}
		if r.stopped {
			return 0, nil, fmt.Errorf("record %d cannot be read: %s", c.row, r.fault.Cause)
		}
		if c.row > c.skip {
			if consumed++; r.fault.Cause == "" {
				into.Len++
				continue
			}
			bad = append(bad, connectors.BadRecord{Origin: connectors.Origin{Line: c.row}, Fault: r.fault})
		}
		for _, v := range into.Columns {
			v.Truncate(into.Len)
		}
	}
	return consumed, bad, nil
}

func (c *containerReader) load() error {
	b := c.blocks[0]
	data, err := c.readAt(b.at, b.size+markerSize)
	if err == nil && !bytes.Equal(data[b.size:], c.marker) {
		err = errors.New("it does not end as the file's blocks do")
	}
	if err == nil {
		data, err = c.decompress(data[:b.size])
	}
	if err != nil {
		return fmt.Errorf("the block at byte %d cannot be read: %w", b.at, err)
	}
	c.blocks, c.reader, c.left = c.blocks[1:], newReader(data), b.rows
	return nil
}

// containerWriter writes an object container file.
type containerWriter struct {
	writer
	out     io.Writer
	root    *node
	codec   string
	marker  []byte
	pending []byte // The header, until it is written.
	block   []byte
	rows    int64 // In block.
}

func newContainerWriter(out io.Writer, schema string, root *node, codec string) *containerWriter {
	w := &containerWriter{out: out, root: root, codec: codec, marker: []byte(rand.Text())[:markerSize]}
	header := binary.AppendVarint([]byte(magic), 2)
	for _, text := range []string{schemaKey, schema, codecKey, codec} {
		header = appendBytes(header, []byte(text))
	}
	w.pending = append(append(header, 0), w.marker...)
	return w
}

func (w *containerWriter) Encode(rows *column.Batch) error {
	for row := 0; row < rows.Len && w.err == nil; row++ {
		w.block, w.rows = w.record(w.block, w.root, rows.Columns, row), w.rows+1
		if len(w.block) >= blockBytes && w.err == nil {
			w.err = w.flush()
		}
	}
	return w.err
}

func (w *containerWriter) flush() error {
	if w.rows > 0 {
		packed, err := compress(w.codec, w.block)
		if err != nil {
			return err
		}
		w.pending = append(appendBytes(binary.AppendVarint(w.pending, w.rows), packed), w.marker...)
	}
	_, err := w.out.Write(w.pending)
	w.pending, w.block, w.rows = w.pending[:0], w.block[:0], 0
	return err
}

func (w *containerWriter) Close() error {
	if w.err != nil {
		return w.err
	}
	return w.flush()
}
