package formattest

import (
	"slices"
	"strings"
	"testing"
)

// FuzzMessages reads any message between two copies of the first seed, which must be good. Whatever becomes of it, it
// leaves nothing behind in the rows of its neighbours.
func (t Table) FuzzMessages(f *testing.F, seeds ...string) {
	f.Helper()
	for _, seed := range seeds {
		f.Add(seed)
	}
	good := t.ReadMessages(f, seeds[0])[0]
	f.Fuzz(func(test *testing.T, message string) {
		rows := slices.DeleteFunc(t.ReadMessages(test, seeds[0], message, seeds[0]), func(line string) bool { return strings.HasPrefix(line, "bad 1: ") })
		if len(rows) < 2 || rows[0] != good || rows[len(rows)-1] != good {
			test.Errorf("its neighbours are %q, and the rows are %q", good, rows)
		}
	})
}
