package connectors

import "context"

// Searchable is a [Source] that can be asked for the rows with some keys, so that a lookup join need not read it whole.
type Searchable interface {
	// Searches reports whether a stored column can be part of such a key.
	Searches(column int) bool
	OpenFinder(ctx context.Context, request FindRequest) (Finder, error)
}

// FindRequest says what a [Finder] will be asked.
type FindRequest struct {
	Columns  []int  // The stored columns to decode, in rising order.
	Keys     []int  // The stored columns to search by.
	KeyTypes []Type // Of the values that are searched for. Each is its column's type, or a wider one.
}

// Finder is safe for concurrent use.
type Finder interface {
	// Find returns, once each, the rows that have any of some distinct keys. An error that a restart may cure wraps
	// [ErrUnreachable].
	Find(keys []*Vector) (Chunk, error)
	Close()
}
