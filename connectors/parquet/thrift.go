package parquet

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// maxThriftDepth is far more than Parquet's own structures need.
const maxThriftDepth = 32

// unmarshal decodes the structure that data starts with, and returns its length. The result points into data.
func unmarshal[T any](data []byte, into *T) (int, error) {
	reader := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	// The decoder allocates what a list's header asks for and recurses without limit, so a dry run goes first.
	if err := walk(reader, thrift.STRUCT, 0); err != nil {
		return 0, err
	}
	reader.ResetBytes(data)
	err := thrift.NewDecoder(reader).Decode(into)
	return reader.BytesRead(), err
}

// isCutShort reports whether unmarshal failed for want of more data.
func isCutShort(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// walk passes over one value.
func walk(reader thrift.Reader, kind thrift.Type, depth int) (err error) {
	if depth > maxThriftDepth {
		return errors.New("structures are nested too deeply")
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = reader.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = reader.ReadInt64()
	case thrift.DOUBLE:
		_, err = reader.ReadFloat64()
	case thrift.BINARY:
		_, err = reader.ReadBytes()
	case thrift.LIST, thrift.SET:
		var list thrift.List
		for list, err = reader.ReadList(); err == nil && list.Size > 0; list.Size-- {
			err = walk(reader, list.Type, depth+1)
		}
	case thrift.STRUCT:
		err = walkFields(reader, depth)
	default:
		err = errors.New("a field has an unknown type")
	}
	return err
}

func walkFields(reader thrift.Reader, depth int) error {
	for {
		field, err := reader.ReadField()
		if err != nil || field.Type == thrift.STOP {
			return err
		}
		if field.Type == thrift.TRUE || field.Type == thrift.FALSE {
			continue // The header was the value too.
		}
		if err := walk(reader, field.Type, depth+1); err != nil {
			return err
		}
	}
}
