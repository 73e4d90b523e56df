package regex

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// Remembering what has been tried changes no match.
func FuzzMatch(f *testing.F) {
	f.Add(`(?i)(?<y>\d{2,4})-[a-f[x]]+?\b|\Q.*\E$`, "in 2024-aF .*\r\n")
	f.Add(`(?m)^(a|ab)*\p{L}\R[^\s\u00e9]`, "abaé\n日")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		m, err := Compile(pattern)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		var found [2][]int
		for round := range found {
			if m.Reset(text); round == 1 {
				m.remember()
			}
			for m.Next() {
				m.Group(0)
				found[round] = append(found[round], m.bounds...)
			}
		}
		if m.Err() == nil && !slices.Equal(found[0], found[1]) {
			t.Errorf("%q in %q gives %v, and with memory %v", pattern, text, found[0], found[1])
		}
	})
}

func TestAMatchKeepsOnlySoManyWaysBack(t *testing.T) {
	m, err := Compile("(?:" + strings.Repeat("()", 1000) + "a)*$")
	if err != nil {
		t.Fatal(err)
	}
	if !m.Find(strings.Repeat("a", 1000)) || m.Find(strings.Repeat("a", 100_000)) || m.Err() == nil || len(m.stack) > 2*maxRetreats {
		t.Errorf("it kept %d, and the error is: %v", len(m.stack), m.Err())
	}
}
