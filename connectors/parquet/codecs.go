package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// The most that a byte can expand to. A page that claims more is refused before memory is set aside for it.
const (
	maxSnappyRatio = 22
	maxLZ4Ratio    = 255
	maxZstdRatio   = 1 << 15
)

var errPageSize = errors.New("its size is not what its header says")

// A decompressor appends the size bytes that src stands for to dst. Those of parquet-go are not used because they
// are not told the size: on damaged input they panic, or grow their output without end.
type decompressor func(dst, src []byte, size int) ([]byte, error)

func decompressorOf(codec format.CompressionCodec) (decompressor, error) {
	switch codec {
	case format.Uncompressed:
		return func(dst, src []byte, _ int) ([]byte, error) { return append(dst, src...), nil }, nil
	case format.Snappy:
		return blockDecompressor(maxSnappyRatio, decodeSnappy), nil
	case format.Lz4Raw:
		return blockDecompressor(maxLZ4Ratio, decodeLZ4), nil
	case format.Lz4:
		return blockDecompressor(maxLZ4Ratio, decodeHadoopLZ4), nil
	case format.Zstd:
		return decompressZstd, nil
	case format.Gzip:
		return decompressGzip, nil
	case format.Brotli:
		return func(dst, src []byte, size int) ([]byte, error) {
			return appendStream(dst, brotli.NewReader(bytes.NewReader(src)), size)
		}, nil
	}
	return nil, fmt.Errorf("%s compression is not supported; write the file with Snappy or Zstandard", codec)
}

// blockDecompressor adapts a codec that fills an output of known size.
func blockDecompressor(maxRatio int, decode func(dst, src []byte) error) decompressor {
	return func(dst, src []byte, size int) ([]byte, error) {
		if size/maxRatio > len(src) {
			return nil, errPageSize
		}
		start := len(dst)
		dst = slices.Grow(dst, size+padding)[:start+size]
		return dst, decode(dst[start:], src)
	}
}

func decodeSnappy(dst, src []byte) error {
	if size, err := snappy.DecodedLen(src); err != nil || size != len(dst) {
		return errPageSize
	}
	_, err := snappy.Decode(dst, src)
	return err
}

func decodeLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	if err == nil && n != len(dst) {
		return errPageSize
	}
	return err
}

// decodeHadoopLZ4 reads the codec named LZ4, under which some writers put Hadoop's frames and others a bare block.
func decodeHadoopLZ4(dst, src []byte) error {
	if decodeHadoopFrames(dst, src) {
		return nil
	}
	return decodeLZ4(dst, src)
}

// decodeHadoopFrames reads frames that are each an original length, then blocks that each follow their own length.
func decodeHadoopFrames(dst, src []byte) bool {
	for frameLeft := 0; len(src) >= 4; {
		length := int(binary.BigEndian.Uint32(src))
		if src = src[4:]; frameLeft == 0 {
			frameLeft = length
			continue
		}
		if length > len(src) || frameLeft > len(dst) {
			return false
		}
		n, err := lz4.UncompressBlock(src[:length], dst[:frameLeft])
		if err != nil {
			return false
		}
		dst, src, frameLeft = dst[n:], src[length:], frameLeft-n
	}
	return len(dst) == 0 && len(src) == 0
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxPageBytes), zstd.WithDecodeAllCapLimit(true))
})

func decompressZstd(dst, src []byte, size int) ([]byte, error) {
	var frame zstd.Header
	if err := frame.Decode(src); err != nil || frame.FrameContentSize > uint64(size) || size/maxZstdRatio > len(src) {
		return nil, errPageSize
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(src, slices.Grow(dst, size+padding)) // It stops at the capacity.
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func decompressGzip(dst, src []byte, size int) ([]byte, error) {
	reader := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(reader)
	if err := reader.Reset(bytes.NewReader(src)); err != nil {
		return nil, err
	}
	return appendStream(dst, reader, size)
}

func appendStream(dst []byte, stream io.Reader, size int) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	_, err := out.ReadFrom(io.LimitReader(stream, int64(size)+1)) // One more, to reach the stream's checksum.
	return out.Bytes(), err
}
