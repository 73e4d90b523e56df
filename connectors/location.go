package connectors

import (
	"context"
	"io"
)

// Location is a file or a folder, on disk or in a bucket, that the engine keeps savepoints and checkpoints in. It
// need not exist.
type Location interface {
	String() string
	// Join returns something in this folder.
	Join(name string) Location
	// List names the files in this folder, in order. There are none if it is a file, or is not there.
	List(ctx context.Context) ([]string, error)
	// Create makes this file, whole and durably or not at all. It never replaces one, and returns fs.ErrExist instead.
	Create(ctx context.Context, write func(io.Writer) error) error
	// Open returns this file and its size, or fs.ErrNotExist.
	Open(ctx context.Context) (io.ReadCloser, int64, error)
	// Remove deletes this file, if it is there.
	Remove(ctx context.Context) error
}

// Locator finds the location that an address names, and does no I/O. A relative path is relative to dir.
type Locator func(address, dir string) (Location, error)
