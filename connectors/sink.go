package connectors

import "context"

// Sink is a table that can be written.
type Sink interface {
	// String says what is written, with no secret in it.
	String() string
	Mode() OutputMode
	// Transactional reports whether rows stay unseen until they are published.
	Transactional() bool
	// Open fences off earlier generations, publishes what they committed and discards what else they staged.
	Open(ctx context.Context, request WriteRequest) (Writer, error)
}

// OutputMode says which rows a sink is given.
type OutputMode uint8

// The output modes.
const (
	Append    OutputMode = iota // Inserts only: a query that updates is refused.
	Changelog                   // Every change, as it happens.
	Update                      // Each epoch's net changes: retractions first, or with a primary key one upsert a key.
	Complete                    // The whole table, in each epoch that changed it. It starts with a Write, even if empty.
)

// WriteRequest says who is writing.
type WriteRequest struct {
	JobID       string   // Random, and the same for all of a job's life.
	Generation  uint64   // Rises with each start.
	Sink        int      // Tells apart the job's sinks, which can share a destination.
	Unpublished [][]byte // Committed parts, in order, that may not have been published.
	Carried     [][]byte // What a [Carrier] had at the committed epoch.
	Transient   bool     // The job saves nothing, so no later generation will come.
}

// Writer takes one generation's output. Calls to it never overlap.
type Writer interface {
	// Write takes flat rows, which it must not keep.
	Write(rows *Batch) error
	// Stage makes the rows written since the last call durable but unseen, and describes them as parts. The parts
	// are kept in the epoch's snapshot.
	Stage(epoch uint64) (parts [][]byte, err error)
	// Publish shows parts whose epoch has committed. A part that is neither staged nor published is an error.
	Publish(parts [][]byte) error
	// Close drops rows that were not staged. Staged parts stay, since their epoch may have committed, unless
	// abort says that no later generation will come for them.
	Close(abort bool) error
}

// Holder is a [Writer] that keeps its rows in memory until it stages them in the snapshot.
type Holder interface {
	HeldBytes() int
}

// Carrier is a [Writer] that can hold output back from one epoch to a later one.
type Carrier interface {
	// Reach comes before each Stage. last says that no output may be held back: no epoch follows in this generation,
	// or this one is for a savepoint. Unless the sink is [Timed], the watermark moves only at the end of input.
	Reach(watermarkMillis int64, last bool)
	// Carried follows each Stage. It describes what is held back, which is state, and is kept in the epoch's snapshot.
	Carried() ([][]byte, error)
}

// Timed is a [Sink] that may want watermarks, which cost a message each.
type Timed interface {
	WantsWatermarks() bool
}

// Remote is a [Sink] on a server, which its String leaves out because one server can have many addresses.
type Remote interface {
	// Addresses returns those that the table gives. Tables that share one are on the same server.
	Addresses() []string
}

// Printer is a [Sink] whose rows are for a person to read, so that some are also kept for the console.
type Printer interface {
	Prints()
}

// Overwritable is a [Sink] that takes INSERT OVERWRITE.
type Overwritable interface {
	// Overwriting returns a sink for a job that ends, whose rows take the place of those that the table has.
	Overwriting() (Sink, error)
}

// Overwriter is such a sink. Until its job ends, its rows are hidden where only that job finds them.
type Overwriter interface{ Overwrites() }
