package connectors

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
