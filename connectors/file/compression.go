package file

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

// compression is a way to store text. In each, streams that follow one another read as one.
type compression struct {
	code         messages.FileCompression
	name, suffix string
	// Both are nil for plain text. A reader says io.ErrUnexpectedEOF if its input is cut off.
	reader func(*bufio.Reader) io.Reader
	writer func() compressor
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

var compressions = []compression{
	{code: messages.FileCompression_UNCOMPRESSED, name: "none"},
	{messages.FileCompression_GZIP, "gzip", ".gz", newGunzip, func() compressor { return gzip.NewWriter(nil) }},
	{messages.FileCompression_ZSTD, "zstd", ".zst", newUnzstd, newZstd},
}

func readCompression(options *connectors.Options) (chosen compression) {
	name := options.Choice("compression", "none", "gzip", "zstd")
	for _, c := range compressions {
		if c.name == name {
			chosen = c
		}
	}
	return chosen
}

// compressionOf goes by a file's name until it has been read, and from then on by what it was.
func compressionOf(at *messages.FilePosition) compression {
	for _, c := range compressions[1:] {
		if at.Read != nil && at.Compression == c.code || at.Read == nil && strings.HasSuffix(strings.ToLower(at.Path), c.suffix) {
			return c
		}
	}
	return compressions[0]
}

// With a concurrency of one, zstd starts no goroutine, so there is nothing to close. Only a bad option is an error.

func newZstd() compressor {
	const windowBytes = 1 << 20 // Many files can be open.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(windowBytes))
	return encoder
}

func newUnzstd(stored *bufio.Reader) io.Reader {
	const maxWindowBytes = 128 << 20 // As the zstd command has.
	decoder, _ := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
	return decoder
}

func newGunzip(stored *bufio.Reader) io.Reader { return &gunzip{stored: stored} }

// gunzip reads any number of gzip members, even none. Its first error is the answer to every later read.
type gunzip struct {
	stored *bufio.Reader
	member gzip.Reader
	inside bool
	err    error
}

func (g *gunzip) Read(into []byte) (n int, _ error) {
	for n == 0 && g.err == nil {
		if !g.inside {
			g.err, g.inside = g.nextMember(), true
			continue
		}
		if n, g.err = g.member.Read(into); errors.Is(g.err, io.EOF) {
			g.err, g.inside = nil, false
		}
	}
	return n, g.err
}

// nextMember tells the end of the file from a header that is cut off, which the library can also call io.EOF.
func (g *gunzip) nextMember() error {
	if _, err := g.stored.Peek(1); err != nil {
		return err
	}
	err := g.member.Reset(g.stored)
	g.member.Multistream(false)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
