package file

import (
	"bufio"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"

	"github.com/millrace-engine/millrace/connectors"
)

const (
	outputBufferBytes = 64 << 10
	writeBackBytes    = 8 << 20
)

// output is a file being written: rows go through the encoder, perhaps gzip, and a buffer.
type output struct {
	encoder connectors.Encoder
	gzip    *gzip.Writer // Nil if the file is not compressed.
	buffer  *bufio.Writer
	file    *os.File
}

func (s *sink) create(path string) (*output, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	o := &output{file: file, buffer: bufio.NewWriterSize(&eagerFile{file: file}, outputBufferBytes)}
	var text io.Writer = o.buffer
	if s.gzip {
		o.gzip = gzip.NewWriter(o.buffer)
		text = o.gzip
	}
	o.encoder = s.newEncoder(text)
	return o, nil
}

// eagerFile sends its bytes on to the disk as it grows, so that an epoch's sync has little left to wait for.
type eagerFile struct {
	file          *os.File
	written, sent int64
}

func (e *eagerFile) Write(data []byte) (int, error) {
	n, err := e.file.Write(data)
	e.written += int64(n)
	if due := e.written - e.written%writeBackBytes; due > e.sent {
		startWriteBack(e.file, e.sent, due-e.sent)
		e.sent = due
	}
	return n, err
}

// flush leaves the file readable to its end. Rows that follow start another gzip member.
func (o *output) flush() error {
	if o.gzip != nil {
		if err := o.gzip.Close(); err != nil {
			return err
		}
		o.gzip.Reset(o.buffer)
	}
	return o.buffer.Flush()
}

// finish ends the file, makes it durable and closes it.
func (o *output) finish() error {
	return errors.Join(inOrder(o.encoder.Close, o.flush, o.file.Sync), o.file.Close())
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

// syncFolder makes the changes to a folder's names durable.
func syncFolder(path string) error {
	if !syncsFolders {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer closeReadOnly(folder)
	return folder.Sync()
}
