package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// maxBlockBytes is the largest block, or header, of a container that is read.
const maxBlockBytes = 256 << 20

var errBlockSize = fmt.Errorf("it unpacks to more than the limit of %d MiB", maxBlockBytes>>20)

// With these options, neither can fail to be made.
var (
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlockBytes))
		return decoder
	})
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil)
		return encoder
	})
)

// decompressors undo each codec.
var decompressors = map[string]func(block []byte) ([]byte, error){
	"null":    func(block []byte) ([]byte, error) { return block, nil },
	"deflate": func(block []byte) ([]byte, error) { return readAll(flate.NewReader(bytes.NewReader(block))) },
	"bzip2":   func(block []byte) ([]byte, error) { return readAll(bzip2.NewReader(bytes.NewReader(block))) },
	"zstandard": func(block []byte) ([]byte, error) {
		plain, err := zstdDecoder().DecodeAll(block, nil)
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
			return nil, errBlockSize
		}
		return plain, err
	},
	"snappy": func(block []byte) ([]byte, error) {
		body := block[:max(0, len(block)-crc32.Size)]
		if size, _ := snappy.DecodedLen(body); size > maxBlockBytes {
			return nil, errBlockSize
		}
		plain, err := snappy.Decode(nil, body)
		if err == nil && crc32.ChecksumIEEE(plain) != binary.BigEndian.Uint32(block[len(body):]) {
			err = errors.New("it fails its checksum")
		}
		return plain, err
	},
}

func readAll(from io.Reader) ([]byte, error) {
	plain, err := io.ReadAll(io.LimitReader(from, maxBlockBytes+1))
	if len(plain) > maxBlockBytes {
		return nil, errBlockSize
	}
	return plain, err
}

func compress(codec string, plain []byte) ([]byte, error) {
	switch codec {
	case "snappy":
		return binary.BigEndian.AppendUint32(snappy.Encode(nil, plain), crc32.ChecksumIEEE(plain)), nil
	case "zstandard":
		return zstdEncoder().EncodeAll(plain, nil), nil
	case "deflate":
		var block bytes.Buffer
		err := flate.StatelessDeflate(&block, plain, true, nil)
		return block.Bytes(), err
	}
	return plain, nil
}
