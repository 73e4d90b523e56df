package connectors

import (
	"context"
	"fmt"
	"log/slog"
	"time"
)

// Source is a table that can be read.
type Source interface {
	// String says what is read, with no secret in it. Saved positions belong to the table's name and this text.
	String() string
	// Endless reports whether new input can always arrive.
	Endless() bool
	// Replayable reports whether reading can start again from a saved position.
	Replayable() bool
	Open(ctx context.Context, request ReadRequest) (Reader, error)
}

// Divisible is an endless [Source] whose splits several nodes can read, as those of any other source can.
type Divisible interface {
	// Deal numbers a split. Splits with consecutive numbers go to different tasks.
	Deal(splitID string) uint64
}

// Homebound is a [Source] that belongs to the machine or the process that reads it.
type Homebound interface {
	// CheckCluster says why a cluster cannot read it. pinned is whether its table names a node.
	CheckCluster(pinned bool) error
}

// Watermarked is a [Source] that knows how far out of order a split's rows come, for SOURCE_WATERMARK().
type Watermarked interface {
	WatermarkDelay() time.Duration
}

// ReadRequest says what to read and from where.
type ReadRequest struct {
	Columns    []int             // The stored columns to decode, in rising order. It can be empty.
	Positions  map[string][]byte // The position of each split, by its ID, as of the epoch that the job resumes from.
	ChunkBytes int               // How much input to put in a chunk. A larger record still makes one.
	Once       bool              // Read what is there now: no split may keep the job waiting, or go on for ever.
	// RequestEpoch asks for an epoch soon, for a reader that someone is waiting on. Any goroutine can call it.
	RequestEpoch func()
	// Vet decodes a chunk, and returns the first fault that the job would find in it, such as a NULL event time.
	// Any goroutine can call it.
	Vet func(Chunk) error
	// Wants, if set, reports whether the job can use rows that have some known values: one row for each of Columns, or
	// nil for a column whose value is not known. Only the goroutine that polls can call it.
	Wants func(known []*Vector) bool
	// Owns says which splits this reader's task will read. It ignores any other that is listed.
	Owns func(splitID string) bool
	Log  *slog.Logger
}

// Reader finds a source's splits. One goroutine calls Poll and Wait in turn, while others read the splits.
type Reader interface {
	// Poll returns what changed since the last call; the first returns every split with something to read.
	Poll() (Listing, error)
	// Wait blocks until Poll may have news. It returns io.EOF if it never will.
	Wait(ctx context.Context) error
	// Close releases the reader and its splits. No other call is under way.
	Close() error
}

// Committer is a [Reader] that wants to know what will never be read again. Commit is given the position of each of
// its task's splits as of an epoch that has committed, and can be called while other calls are under way.
type Committer interface {
	Commit(positions map[string][]byte) error
}

// Lagging is a [Reader] that knows how many records of its task's splits have yet to be read. Backlog can be called
// while other calls are under way.
type Lagging interface {
	Backlog() (records int64)
}

// Starter is a [Reader] whose splits start at a place that depends on when the job first starts, such as their end.
// An endless one is not read until an epoch has saved those places.
type Starter interface {
	// Starts returns the position of each split that had none in the request.
	Starts() map[string][]byte
}

// Listing is a change to a source's splits.
type Listing struct {
	Ready   []Split  // New splits, and known ones that have more to read.
	Gone    []string // The IDs of splits that will never be read again, whose positions can be forgotten.
	Backlog int64    // How many more bytes there are to read than earlier listings said; 0 if unknown.
}

// Split is an ordered part of a source, such as one file. Calls to a split never overlap and never wait for input.
type Split interface {
	// ID names the split for life.
	ID() string
	// Peek returns a small chunk that starts where Read would, without consuming it; nil if there is none.
	Peek() (Chunk, error)
	// Read takes the next chunk. It does as little as it can, since only Decode runs in parallel. It may be
	// called again after the end.
	Read() (Fetch, error)
}

// Fetch is the outcome of a read.
type Fetch struct {
	Chunk    Chunk  // Nil if there was nothing to read.
	Position []byte // Where reading resumes after this chunk; nil if that has not changed.
	Bytes    int64  // How much of the backlog this was.
	Then     Outlook
}

// Outlook says what a split has after a read. A split with any but More rests until a listing names it.
type Outlook uint8

// The outlooks.
const (
	More     Outlook = iota // It may have more at once.
	Waiting                 // It has nothing now, and holds the watermark because more is expected.
	Drained                 // It was read to its end, and does not hold the watermark.
	Fetching                // It has nothing now, but has a backlog on its way or is out of reach. It holds the watermark and is never idle.
)

// Chunk is some whole records. Chunks of one split are decoded at the same time by different goroutines.
type Chunk interface {
	// Decode fills an empty batch, which has the requested columns, and lists the records that it left out.
	Decode(into *Batch) ([]BadRecord, error)
	// Origin names a decoded row. Asking for rows in rising order is cheap.
	Origin(row int) Origin
	// Release gives back the chunk's memory, and with it the Record of each Origin.
	Release()
}

// Origin is where a record came from, and its text.
type Origin struct {
	Split  string // As the user knows it, such as a path.
	Line   int64  // From 1. In a format with no lines, the row's number.
	Record []byte // Empty in a format that has no text for a row.
	Unit   string // What Line is, if the split numbers its records itself: "offset", say.
}

func (o Origin) String() string {
	if o.Unit != "" {
		return fmt.Sprintf("%s, %s %d", o.Split, o.Unit, o.Line)
	}
	return fmt.Sprintf("%s:%d", o.Split, o.Line)
}

// BadRecord is a record that cannot be read.
type BadRecord struct {
	Origin
	Fault
}

// Fault is what is wrong with a record.
type Fault struct {
	Column    string // Empty if the record as a whole is at fault.
	Cause     string // With the offending value, and what to do if that is known.
	Tolerated bool   // The format's own options ask to go on past it.
}

func (f Fault) String() string {
	if f.Column == "" {
		return f.Cause
	}
	return fmt.Sprintf("column %q: %s", f.Column, f.Cause)
}
