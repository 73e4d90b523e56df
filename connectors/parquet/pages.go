package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-engine/millrace/internal/column"
)

const (
	maxPageBytes   = 1 << 30
	maxHeaderBytes = 16 << 20 // A header is a few bytes, unless its statistics quote long values.

	// padding is the spare capacity that follows a page's bytes, into which bit unpacking may read.
	padding = bitpack.PaddingInt64
)

// scratches hold a page's header, or a page on its way to being decompressed.
var scratches = sync.Pool{New: func() any { return new([]byte) }}

// pages steps through the pages of one column in one row group.
type pages struct {
	file       *file
	decompress decompressor
	next       int64 // The offset of the next header.
	header     format.PageHeader
	buffer     []byte
}

func (p *pages) open(chunk *format.ColumnChunk) (err error) {
	if chunk.CryptoMetadata.Value != nil {
		return errEncrypted
	}
	if chunk.FilePath != "" {
		return errors.New("the file is only a summary of other Parquet files")
	}
	p.next = chunk.MetaData.DataPageOffset
	if dictionary := chunk.MetaData.DictionaryPageOffset; dictionary > 0 && dictionary < p.next {
		p.next = dictionary
	}
	p.decompress, err = decompressorOf(chunk.MetaData.Codec)
	return err
}

// advance reads the next page's header.
func (p *pages) advance() error {
	if p.next < int64(len(magic)) || p.next >= p.file.dataEnd {
		return damaged("a page lies outside the file")
	}
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	room := min(p.file.dataEnd-p.next, maxHeaderBytes)
	for window := int64(256); ; window *= 16 {
		*scratch = column.Resize(*scratch, int(min(window, room)))
		if err := p.file.readAt(*scratch, p.next); err != nil {
			return err
		}
		p.header = format.PageHeader{}
		length, err := unmarshal(*scratch, &p.header)
		if err == nil {
			return p.passOver(length)
		}
		if !isCutShort(err) || window >= room {
			return damaged("the page header at byte %d cannot be decoded: %v", p.next, err)
		}
	}
}

func (p *pages) passOver(headerBytes int) error {
	start, stored, size := p.next, p.header.CompressedPageSize, p.header.UncompressedPageSize
	p.next += int64(headerBytes) + int64(stored)
	if stored < 0 || size < 0 || p.next > p.file.dataEnd {
		return damaged("the page at byte %d has an impossible size", start)
	}
	if max(stored, size) > maxPageBytes {
		return fmt.Errorf("the Parquet page at byte %d is over the limit of %d MiB", start, maxPageBytes>>20)
	}
	return nil
}

// body returns the current page's contents, which last until it is called again.
func (p *pages) body() ([]byte, error) {
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	stored := column.Resize(*scratch, int(p.header.CompressedPageSize))
	*scratch = stored
	start, size := p.next-int64(len(stored)), int(p.header.UncompressedPageSize)
	if err := p.file.readAt(stored, start); err != nil {
		return nil, err
	}
	if p.header.CRC != 0 && uint32(p.header.CRC) != crc32.ChecksumIEEE(stored) {
		return nil, damaged("the page at byte %d does not match its checksum", start)
	}
	plain := p.uncompressedBytes()
	if plain < 0 || plain > min(len(stored), size) {
		return nil, damaged("the page at byte %d is shorter than its header says", start)
	}
	p.buffer = append(p.buffer[:0], stored[:plain]...)
	var err error
	if plain < size {
		p.buffer, err = p.decompress(p.buffer, stored[plain:], size-plain)
	}
	if err == nil && len(p.buffer) != size {
		err = errPageSize
	}
	if err != nil {
		return nil, damaged("the page at byte %d cannot be decompressed: %v", start, err)
	}
	p.buffer = slices.Grow(p.buffer, padding)
	return p.buffer, nil
}

// uncompressedBytes returns how much of the current page's start was left as it is, whatever the codec.
func (p *pages) uncompressedBytes() int {
	v2 := &p.header.DataPageHeaderV2.V
	switch {
	case p.header.Type != format.DataPageV2:
		return 0
	case v2.IsCompressed.Valid && !v2.IsCompressed.V:
		return int(p.header.CompressedPageSize)
	}
	return int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
}
