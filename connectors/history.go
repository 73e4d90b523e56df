package connectors

import (
	"context"
	"errors"
)

// Rewindable is a [Source] that may have been declared to start after the first of the rows that it holds.
type Rewindable interface {
	// Rewound returns a source of them all. One that was told to start at a fixed place still does.
	Rewound() Source
}

// Consuming is a [Source] that cannot be read without taking something from the job that it belongs to.
type Consuming interface {
	// Consumes says what reading does, and how else the rows can be had.
	Consumes() string
}

// Readable is a [Sink] whose rows can be read back.
type Readable interface {
	// ReadBack returns a source of all its columns, or nil if there can be none. If that is endless, what is published
	// later follows its positions. exact says that it leaves out what some writers have published after their epoch.
	ReadBack(upTo []Reach) (source Source, exact bool, err error)
}

// Reach is how far one writer had come at an epoch.
type Reach struct {
	WriteRequest // What a generation that resumed from the epoch would be given.
	Published
}

// Auditable is a [Sink] that can tell what it has been given before, so that a backfill does not give it that again.
type Auditable interface {
	// HasRows reports whether anything has been published to it, by anyone, that is still there.
	HasRows(ctx context.Context) (bool, error)
	// Signed returns the same sink, which leaves a signature with whatever it publishes, in the same atomic step. That
	// has only letters, digits and underscores.
	Signed(signature string) Sink
	// Signatures returns those that have been left. It fails with [ErrUnsigned] if this sink would leave none.
	Signatures(ctx context.Context) ([]string, error)
}

// ErrUnsigned is the answer of an [Auditable] sink whose signatures are in the markers that it does not write.
var ErrUnsigned = errors.New("it is written at least once, which leaves no marker; set its 'sink.delivery-guarantee' to 'exactly-once'")
