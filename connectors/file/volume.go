package file

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// volume is where a source finds its files. Its methods are safe for concurrent use.
type volume interface {
	scan() (*scan, error)
	// stat looks at one file, which need not be the table's.
	stat(path string) (version, error)
	// open opens a file that was there a moment ago.
	open(path string) (handle, error)
}

// handle is an open file.
type handle interface {
	io.ReaderAt
	io.Closer
	version() (version, error)
	// bornNanos returns when it was created, or 0 if that is not known.
	bornNanos() int64
}

type localVolume struct{ *settings }

func (s localVolume) stat(path string) (version, error) {
	info, err := os.Stat(s.dir.resolve(path))
	switch {
	case err != nil:
		return version{}, err
	case !info.Mode().IsRegular():
		return version{}, os.ErrNotExist
	}
	return versionOf(info), nil
}

func (s localVolume) open(path string) (handle, error) {
	file, err := os.Open(s.dir.resolve(path))
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", path, errChanged)
	case err != nil:
		return nil, err
	}
	return localFile{file}, nil
}

type localFile struct{ *os.File }

func (f localFile) bornNanos() int64 { return birthOf(f.File) }

func (f localFile) version() (version, error) {
	info, err := f.Stat()
	if err != nil {
		return version{}, err
	}
	return versionOf(info), nil
}
