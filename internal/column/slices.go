package column

// Resize returns s with length n, keeping its elements. Those that it adds hold whatever was there before.
func Resize[T any](s []T, n int) []T {
	if n > cap(s) {
		// Doubling, where append would add a quarter, halves the copying that growing state causes.
		// Unlike append, make does not write to memory that is new from the system, so spare room costs no pages.
		grown := make([]T, max(n, 2*cap(s)))
		preferHugePages(grown)
		copy(grown, s[:cap(s)])
		s = grown
	}
	return s[:n]
}

// Extend returns s with length at least n, the added elements being zero.
func Extend[T any](s []T, n int) []T {
	if had := len(s); n > had {
		s = Resize(s, n)
		clear(s[had:])
	}
	return s
}

// Sequence overwrites rows with the numbers from first up to end.
func Sequence(rows []int32, first, end int) []int32 {
	rows = Resize(rows, end-first)
	for i := range rows {
		rows[i] = int32(first + i)
	}
	return rows
}

// Grow lengthens a slice by n elements, and returns those for the caller to set.
func Grow[T any](s *[]T, n int) []T {
	*s = Resize(*s, len(*s)+n)
	return (*s)[len(*s)-n:]
}

// Pick returns the items at some places, such as the columns of a key.
func Pick[T any](items []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = items[place]
	}
	return picked
}
