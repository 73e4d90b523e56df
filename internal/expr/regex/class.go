package regex

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Classes are passed around as their members in Go's syntax: what would stand between the brackets.

var shorthands = map[rune]string{
	'd': `0-9`, 'w': `0-9A-Z_a-z`, 's': `\t-\r `, 'v': `\n-\r\x{85}\x{2028}\x{2029}`,
	'h': `\t \x{a0}\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}`,
}

var posixClasses = []string{"Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit", "Space"}

// class translates what follows a [.
func (t *translator) class() (string, error) {
	out := []byte("[")
	if t.accept("^") {
		out = append(out, '^')
	}
	for depth, first := 1, true; depth > 0; {
		switch {
		case t.accept("&&"):
			return "", unsupported("the intersection && of classes")
		case t.accept("[^"):
			return "", unsupported("a negated class inside another")
		case t.accept("["): // A class inside another adds to it.
			depth, first = depth+1, true
		case !first && t.accept("]"):
			depth--
		default:
			members, err := t.member()
			if err != nil {
				return "", err
			}
			out, first = append(out, members...), false
		}
	}
	return string(out) + "]", nil
}

// member translates a character, a range or a named class.
func (t *translator) member() (string, error) {
	if start := t.rest; t.accept(`\`) {
		if members, err := t.namedClass(); members != "" || err != nil {
			return members, err
		}
		t.rest = start
	}
	low, err := t.character()
	if err != nil || strings.HasPrefix(t.rest, "-]") || strings.HasPrefix(t.rest, "-[") || !t.accept("-") {
		return t.span(low, low), err
	}
	high, err := t.character()
	return t.span(low, high), err
}

func (t *translator) character() (rune, error) {
	switch {
	case t.rest == "":
		return 0, errors.New("missing closing ]")
	case t.accept(`\`):
		return t.escapedCharacter()
	}
	return t.next(), nil
}

// span returns a range, with its other cases under the flag i: those of ASCII letters alone, unless u is set too.
func (t *translator) span(low, high rune) string {
	const lastCased = 0x1e943
	members := fmt.Appendf(nil, `\x{%x}-\x{%x}`, low, high)
	limit := rune(unicode.MaxASCII)
	if t.has("u") {
		limit = lastCased
	}
	for r := low; r <= min(high, limit) && t.has("i"); r++ {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if other <= limit && (other < low || other > high) {
				members = fmt.Appendf(members, `\x{%x}`, other)
			}
		}
	}
	return string(members)
}

var propertySyntax = regexp.MustCompile(`^[pP](?:\{([^}]*)\}|([A-Z]))`)

// namedClass translates what follows a backslash if that names a class, and otherwise returns "".
func (t *translator) namedClass() (members string, err error) {
	letter, _ := utf8.DecodeRuneInString(t.rest)
	if parts := propertySyntax.FindStringSubmatch(t.rest); parts != nil {
		t.accept(parts[0])
		members, err = t.property(parts[1] + parts[2])
	} else if members = shorthands[letter|0x20]; members != "" {
		t.next()
	}
	if members != "" && unicode.IsUpper(letter) {
		return complement(members)
	}
	return members, err
}

func (t *translator) property(name string) (string, error) {
	plain := name
	for _, prefix := range []string{"Is", "script=", "sc=", "general_category=", "gc="} {
		plain = strings.TrimPrefix(plain, prefix)
	}
	switch {
	case t.has("i") && slices.Contains([]string{"Lower", "Upper", "Ll", "Lu", "Lt"}, plain):
		return "", unsupported(`\p{` + name + `} under the flag (?i)`)
	case slices.Contains(posixClasses, name):
		return "[:" + strings.ToLower(name) + ":]", nil
	case unicode.Categories[plain] != nil, unicode.Scripts[plain] != nil:
		return `\p{` + plain + `}`, nil
	}
	return "", unsupported(`the property \p{` + name + `}`)
}

func complement(members string) (string, error) {
	tree, err := syntax.Parse("[^"+members+"]", syntax.Perl)
	if err != nil {
		return "", err
	}
	var out []byte
	for span := range slices.Chunk(tree.Rune, 2) {
		out = fmt.Appendf(out, `\x{%x}-\x{%x}`, span[0], span[1])
	}
	return string(out), nil
}
