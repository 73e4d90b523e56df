package kernel

import "strings"

// Index is [strings.Index], which looks for the needle's first byte alone and so stops every few bytes of prose. This
// looks for its first and last together.
func Index(s, needle string) int {
	at, last := 0, len(needle)-1
	for misses := 0; canFindPairs && last > 0 && len(s)-at-last >= pairBlock && misses < 8+at/16; misses++ {
		skipped := findPair(s[at:], needle[0], needle[last], last)
		if skipped < 0 {
			return -1
		}
		if at += skipped; s[at:at+len(needle)] == needle {
			return at
		}
		at++
	}
	if skipped := strings.Index(s[at:], needle); skipped >= 0 {
		return at + skipped
	}
	return -1
}

// pairBlock is how many places findPair tries at once, and the fewest that it can be given.
const pairBlock = 32
