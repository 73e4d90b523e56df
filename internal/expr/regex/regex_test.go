package regex

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func allMatches(t *testing.T, pattern, text string) string {
	t.Helper()
	m, err := Compile(pattern)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for m.Reset(text); m.Next(); {
		whole, _ := m.Group(0)
		found = append(found, "<"+whole+">")
	}
	return strings.Join(found, "")
}

func TestJavaMeanings(t *testing.T) {
	for _, c := range []struct{ pattern, text, want string }{
		{`a*`, "baac", "<><aa><><>"},
		{`a$`, "a\na\r\n", "<a>"},
		{`a\z`, "a\n", ""},
		{`(?m)^\w$`, "a\r\nb\rc\n", "<a><b><c>"},
		{`.+`, "a\rb\u2028c", "<a><b><c>"},
		{`(?s).+`, "a\r\nb", "<a\r\nb>"},
		{`\s`, "\v", "<\v>"},
		{`[\S]+`, "a\vé", "<a><é>"},
		{`\h\R`, "\u00a0\r\n", "<\u00a0\r\n>"},
		{`(?i)[ék]`, "ÉK\u212a", "<K>"},
		{`(?iu)é`, "É", "<É>"},
		{`(?i:a)b|(?i)c(?-i)d`, "AB Ab CD Cd", "<Ab><Cd>"},
		{`[a[0-9]]+`, "a1]", "<a1>"},
		{`[[:alpha:]]+`, "zap:", "<ap:>"},
		{`[]\w-.]+`, "]a-.,", "<]a-.>"},
		{`\p{Alpha}+\P{L}\p{IsHan}`, "éab1日", "<ab1日>"},
		{`\u00e9\0101\x42\cI\Q.*\E`, "éAB\t.*", "<éAB\t.*>"},
		{`\bb`, "éb b", "<b>"},
		{`(?<year>\d{4})`, "in 2024", "<2024>"},
	} {
		if got := allMatches(t, c.pattern, c.text); got != c.want {
			t.Errorf("%s in %q = %q, want %q", c.pattern, c.text, got, c.want)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for pattern, want := range map[string]string{
		`a(?=b)`: "lookahead", `(?<!a)b`: "negative lookbehind", `(a)\1`: "backreference", `a*+`: "possessive",
		`(?>a)`: "atomic", `[a-z&&[^b]]`: "intersection", `(?x)a b`: "(?x)", `a(?m)$`: "(?m)", `\Ga`: `\G`,
		`\p{InGreek}`: "InGreek", `(a*)*`: "can match nothing", `(a`: "missing closing )", `[a`: "missing closing ]",
		`a{,2}`: "count", `a\`: "backslash", `[z-a]`: "range", strings.Repeat("a{1000}", 200): "limit",
	} {
		if _, err := Compile(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.40q) = %v, want an error with %q", pattern, err, want)
		}
	}
}

func TestBacktrackingIsBounded(t *testing.T) {
	text := strings.Repeat("a", 100_000)
	if got := allMatches(t, `(a+)+b|(a|aa)+c`, text); got != "" {
		t.Errorf("found %.20q", got)
	}
	if got := allMatches(t, `a*b|a`, text); len(got) != 3*len(text) {
		t.Errorf("found %d matches, want %d", len(got)/3, len(text))
	}
}

func randomPattern(r *rand.Rand, depth int) string {
	atoms := []string{"a", "b", "ab", "é", ".", "[ab]", "[^a]", `\d`, `\W`, "(?i:A)", "(?:^a)", "(?:b$)"}
	var pattern strings.Builder
	for range 1 + r.IntN(3) {
		switch {
		case depth == 0 || r.IntN(3) > 0:
			pattern.WriteString(atoms[r.IntN(len(atoms))])
		case r.IntN(2) == 0:
			pattern.WriteString("(" + randomPattern(r, depth-1) + ")")
		default:
			pattern.WriteString("(?:" + randomPattern(r, depth-1) + "|" + randomPattern(r, depth-1) + ")")
		}
		pattern.WriteString([]string{"", "", "", "*", "+", "?", "*?", "+?", "??", "{1,3}"}[r.IntN(10)])
	}
	return pattern.String()
}

// The patterns and texts keep to where Java and Go agree.
func TestAgreesWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		pattern := randomPattern(r, 2)
		m, err := Compile(pattern)
		if err != nil {
			if !strings.Contains(err.Error(), "can match nothing") {
				t.Fatal(err)
			}
			continue
		}
		oracle := regexp.MustCompile(pattern)
		for round := range 20 {
			text := make([]rune, r.IntN(16))
			for i := range text {
				text[i] = []rune("aaabbAé1 ")[r.IntN(9)]
			}
			if m.Reset(string(text)); round%2 == 0 {
				m.credit = r.IntN(8) // So that it changes to remembering part way.
			}
			var got [][]int
			for m.Next() {
				// Go leaves out an empty match that touches the one before.
				if len(got) == 0 || m.bounds[1] != got[len(got)-1][1] {
					got = append(got, slices.Clone(m.bounds))
				}
			}
			if want := oracle.FindAllStringSubmatchIndex(string(text), -1); !slices.EqualFunc(got, want, slices.Equal) {
				t.Fatalf("%s in %q = %v, want %v", pattern, string(text), got, want)
			}
		}
	}
}
