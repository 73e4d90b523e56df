package state

// Cached reports whether state with so many entries is likely to be in a core's own cache already.
func Cached(entries int) bool { return entries <= cachedEntries/4 }

// Warm loads some values in a loop whose steps do not depend on each other, so that their cache misses overlap. The
// loop that needs them next would wait for each in turn. A negative place is ignored.
//
//go:noinline
func Warm[T any](values []T, places []int32) (unused T) {
	if !Cached(len(values)) {
		for _, place := range places {
			unused = values[max(place, 0)]
		}
	}
	return unused
}
