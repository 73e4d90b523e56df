package file

import (
	"bufio"
	"errors"
	"io"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/fork"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/messages"
)

const outputBufferBytes = 64 << 10

// output is a file being written: rows go through the encoder, perhaps a compressor, and a buffer.
type output struct {
	part       *messages.FilePart
	encoder    connectors.Encoder
	compressor compressor // Nil if the file is not compressed.
	inStream   bool       // The compressor has begun a stream.
	pieces     pieces     // It has no first encoder unless batches can be encoded at the same time.
	stored     meter
	buffer     *bufio.Writer
	draft      Draft

	rows            int64
	opened, written time.Time
	log             rowLog // Its rows, where they are needed to write it again.
	unlogged        bool   // They were needed, and were too many.
}

// meter counts the bytes that pass it.
type meter struct {
	io.Writer
	bytes int64
}

func (m *meter) Write(data []byte) (int, error) {
	m.bytes += int64(len(data))
	return m.Writer.Write(data)
}

func (s *sink) newOutput(part *messages.FilePart, draft Draft) *output {
	o := &output{part: part, draft: draft, buffer: bufio.NewWriterSize(draft, outputBufferBytes), opened: time.Now()}
	o.stored.Writer = o.buffer
	var text io.Writer = &o.stored
	if s.compression.writer != nil {
		o.compressor = s.compression.writer()
		text = o.compressor
	}
	o.encoder = s.newEncoder(text)
	return o
}

// spread lets large batches be encoded on other cores. The file's size is then known only once it is flushed.
func (o *output) spread(c compression) {
	first, _ := o.encoder.(connectors.Continuable)
	o.pieces = pieces{first: first, compression: c, out: &o.stored}
}

func (o *output) encode(rows *column.Batch) error {
	apart := o.pieces.first != nil && o.rows > 0 && rows.Size() >= fork.LeastBytes
	if o.rows, o.written = o.rows+int64(rows.Len), time.Now(); apart {
		if err := o.endStream(); err != nil {
			return err
		}
		return o.pieces.add(rows)
	}
	if err := o.pieces.waitUntil(0); err != nil {
		return err
	}
	o.beginStream()
	return o.encoder.Encode(rows)
}

func (o *output) beginStream() {
	if o.compressor != nil && !o.inStream {
		o.compressor.Reset(&o.stored)
		o.inStream = true
	}
}

func (o *output) endStream() error {
	if !o.inStream {
		return nil
	}
	o.inStream = false
	return o.compressor.Close()
}

// flush leaves a file of text readable to its end. Rows that follow start another compressed stream.
func (o *output) flush() error {
	if err := o.pieces.waitUntil(0); err != nil {
		return err
	}
	return inOrder(o.endStream, o.buffer.Flush)
}

// keep makes the part describe a file of text as it is now.
func (o *output) keep() error {
	if err := o.flush(); err != nil || o.part.KeptBytes == o.stored.bytes {
		return err
	}
	o.part.KeptBytes = o.stored.bytes
	return o.draft.Keep()
}

func (o *output) finish() error {
	if err := inOrder(o.closeEncoder, o.flush); err != nil {
		return errors.Join(err, o.drop())
	}
	o.part.KeptBytes = 0
	return o.draft.Finish()
}

func (o *output) closeEncoder() error {
	if err := o.pieces.waitUntil(0); err != nil {
		return err
	}
	o.beginStream()
	return o.encoder.Close()
}

func (o *output) drop() error {
	_ = o.pieces.waitUntil(0) // Its rows are not wanted.
	return o.draft.Drop()
}

// inOrder runs steps until one fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
