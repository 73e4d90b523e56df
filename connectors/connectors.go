// Package connectors defines what the engine asks of outside systems and of data formats. Each system and each
// format has a folder below this one, and states its delivery guarantee there.
//
// # Using one
//
// Functions such as file.Read and kafka.Write return an [Input] or an [Output] for packages stream and frame. SQL finds
// connectors and formats by name, in a [Registry].
//
// # Writing one
//
// A [Connector] makes a [Source] or a [Sink] of a declared [Table], and a [Format] makes decoders and encoders. Rows
// pass in a [Batch]. Both can be written in any module: the examples are a whole source, sink and format.
//
// A Source opens a [Reader], which lists each [Split]. A split is read a [Chunk] at a time, in order, and its chunks are
// decoded in parallel. The engine saves the position after each chunk with the job's state, and gives it back on a restart.
//
// A Sink opens a [Writer], which stages its rows at each epoch, and publishes them once that has committed.
//
// The other interfaces, such as [Checker], [Searchable] and [Withdrawer], are optional. Each names what can implement it.
package connectors

import (
	"context"
	"errors"
	"io"
	"time"
)

// Connector reads or writes one kind of system. Its functions check the table's options and do no I/O, so that a
// whole script is checked before any of it runs. A connector that only reads, or only writes, leaves the other nil.
type Connector struct {
	Name   string // The value of the 'connector' option.
	Source func(Table) (Source, error)
	Sink   func(Table) (Sink, error)
	Locate Locator // Set if the system has files.

	Metadata []Metadata // What METADATA columns can hold.
}

// Metadata is something that a system knows of each record, apart from its content.
type Metadata struct {
	Key      string
	Type     Type // The engine casts between this and the type of the column.
	Writable bool
	// Steady says that it is the same in every record that changes a row, as a topic is and an offset is not. The
	// engine keeps any other with each row of a changelog, for its retraction.
	Steady bool
}

// Table is a declared table, as its connector and format see it.
type Table struct {
	Name    string
	Columns []Field // The stored columns: computed ones are the engine's business.
	NotNull []int   // The places in Columns of those that are NOT NULL.
	// PrimaryKey is the places in Columns of the declared key, if there is one.
	PrimaryKey []int
	// Partitions names the columns of PARTITIONED BY. A connector that would store them apart must do so, or refuse.
	Partitions []string
	// Metadata is what the METADATA columns hold. They come after Columns, in a request and in a batch.
	Metadata []Metadata
	Options  *Options
	Zone     *time.Location // The job's time zone.
	Formats  []Format

	// Subject is the name that a schema registry usually has for these rows, if the connector knows one.
	Subject string
	// Updating is set for a sink whose rows can be retracted.
	Updating bool
	// Stdout and Stderr are where a sink prints.
	Stdout, Stderr io.Writer
	// Dir is what relative paths are relative to; "" is the working directory.
	Dir string
}

// OnDisk is a [Source] or [Sink] whose data is in the file system, which a cluster's nodes must then share.
type OnDisk interface {
	// Path returns the file, or the folder that holds the files.
	Path() string
}

// Checker is a [Source] or [Sink] that can find out, before a job starts, that something it needs is missing.
type Checker interface {
	Check(ctx context.Context) error
}

// ErrUnreachable marks an error in decoding that is not the fault of the data, so that a cluster restarts the job.
var ErrUnreachable = errors.New("cannot be reached")

// Permanent is an error that no retry can cure, so that a cluster fails the job rather than restart it.
type Permanent struct{ Err error }

func (p Permanent) Error() string { return p.Err.Error() }
func (p Permanent) Unwrap() error { return p.Err }
