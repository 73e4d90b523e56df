package connectors

import "context"

// Withdrawer is a [Sink] that can take back what it has published, when its job is rolled back to an earlier epoch.
type Withdrawer interface {
	// Withdraw fences off earlier generations, and leaves on show only what the epoch had committed. It says in a
	// sentence what it did, or nothing if there was nothing to do. It can be repeated, and deletes no output.
	Withdraw(ctx context.Context, request WithdrawRequest) (what string, err error)
}

// WithdrawRequest says what to go back to.
type WithdrawRequest struct {
	// WriteRequest is what a generation that resumed from the epoch would be given. Its Generation is later than any
	// that has run, and none will run under it.
	WriteRequest
	Published
	DryRun bool // Change nothing, and say what would be done.
}

// Published says how far a sink's output had come at an epoch.
type Published struct {
	Epoch           uint64
	EpochGeneration uint64 // The generation that took it.
	Bookmark        []byte // What a [Bookmarker] gave; nil if the job did not have the sink then.
}

// Bookmarker is a [Writer] that needs a note of where each epoch ended in order to withdraw what came after.
type Bookmarker interface {
	// Bookmark follows each Stage. It is a few bytes, which are kept in the epoch's manifest.
	Bookmark() []byte
}

// Forgetful is a [Source] that may be replayable only as far back as the latest committed epoch.
type Forgetful interface {
	// Forgets reports whether rows are gone once an epoch has committed them.
	Forgets() bool
}

// Perishable is a [Source] whose input others can delete, so that a job may be unable to go back.
type Perishable interface {
	// CheckKept fails if some of what lies between two sets of positions, by split ID, can no longer be read.
	CheckKept(ctx context.Context, from, to map[string][]byte) error
}

// Narrator is a [Source] that can put its positions in words.
type Narrator interface {
	// Narrate returns a split's name as the user knows it, and how far it has been read, such as "offset 12".
	Narrate(splitID string, position []byte) (split, offset string, err error)
}
