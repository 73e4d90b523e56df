// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate closest to word, ignoring case, or "" if none is plausibly meant.
func Nearest(word string, candidates []string) string {
	const longestName = 256 // Edit distance is quadratic.
	if len(word) > longestName {
		return ""
	}
	best, limit := "", min(3, (len(word)+2)/3)
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance <= limit {
			best, limit = candidate, distance-1
		}
	}
	return best
}

// Hint returns `; did you mean "x"?` to follow a cause, or "" if no candidate is near word.
func Hint(word string, candidates []string) string {
	if near := Nearest(word, candidates); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}
