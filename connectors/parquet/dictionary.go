package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-engine/millrace/internal/column"
)

// dictionary holds the values that a row group's pages refer to by code.
type dictionary struct {
	raw     *column.Vector
	longest int // The length of the longest value, if they are strings.
}

func isCoded(encoding format.Encoding) bool {
	return encoding == format.RLEDictionary || encoding == format.PlainDictionary //nolint:staticcheck // DuckDB and Spark still write it.
}

func readDictionary(stored storedType, header *format.DictionaryPageHeader, page []byte) (*dictionary, error) {
	n := int(header.NumValues)
	if header.Encoding != format.Plain && !isCoded(header.Encoding) || n < 0 || n > 8*len(page) {
		return nil, damaged("a dictionary has an impossible header")
	}
	d := &dictionary{raw: newRaw(stored.layout())}
	if d.raw.Layout == column.Strings {
		d.raw.Data = make([]byte, 0, len(page))
	}
	decode, err := newDecoder(stored, format.Plain, page)
	if err == nil {
		err = decode(d.raw, n)
	}
	for i := 0; err == nil && i < len(d.raw.Offsets)-1; i++ {
		d.longest = max(d.longest, len(d.raw.Bytes(i)))
	}
	return d, err
}

// readCodes appends the next n of a page's codes to out.
func (d *dictionary) readCodes(out []int32, runs *hybrid, n int) ([]int32, error) {
	out, err := runs.read(out, n)
	if err != nil {
		return nil, err
	}
	if !allBelow(out[len(out)-n:], d.raw.Len()) {
		return nil, damaged("a page refers to a value that its dictionary does not have")
	}
	return out, nil
}

func allBelow(values []int32, limit int) bool {
	for _, value := range values {
		if uint32(value) >= uint32(limit) {
			return false
		}
	}
	return true
}

// expand appends the values that codes stand for to a raw vector.
func (d *dictionary) expand(into *column.Vector, codes []int32) error {
	if size := len(into.Data); size+d.longest*len(codes) > maxColumnBytes {
		for _, code := range codes {
			size += len(d.raw.Bytes(int(code)))
		}
		if size > maxColumnBytes {
			return errTooLarge
		}
	}
	into.AppendRows(d.raw, codes)
	return nil
}

// valueBytes returns how much room to allow for a value: the mean, or more if a few values are far longer.
func (d *dictionary) valueBytes() int {
	return max(len(d.raw.Data)/max(d.raw.Len(), 1), d.longest/32)
}
