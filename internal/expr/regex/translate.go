package regex

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const lineEnds = "\n\r\u0085\u2028\u2029"

// translator rewrites a pattern from Java's syntax to Go's. It applies flags itself, since Go's differ in meaning.
type translator struct {
	rest      string
	out       strings.Builder
	flags     string   // Those in force, of i, u and s.
	outer     []string // Those to restore as groups close.
	multiline bool
}

func unsupported(what string) error { return fmt.Errorf("%s is not supported", what) }

func (t *translator) accept(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translator) has(flag string) bool { return strings.Contains(t.flags, flag) }

func (t *translator) translate() error {
	for t.rest != "" {
		piece, err := t.piece()
		if err != nil {
			return err
		}
		t.out.WriteString(piece)
	}
	return nil
}

var quantifier = regexp.MustCompile(`^(?:[*+?]|\{(?:0|[1-9]\d*)(?:,(?:0|[1-9]\d*)?)?\})[?+]?`)

func (t *translator) piece() (string, error) {
	if q := quantifier.FindString(t.rest); t.accept(q) && q != "" {
		if len(q) > 1 && strings.HasSuffix(q, "+") {
			return "", unsupported("the possessive quantifier " + q)
		}
		return q, nil
	}
	switch r := t.next(); r {
	case '(':
		return t.openGroup()
	case ')':
		if last := len(t.outer) - 1; last >= 0 {
			t.flags, t.outer = t.outer[last], t.outer[:last]
		}
		return ")", nil
	case '[':
		return t.class()
	case '\\':
		return t.escape()
	case '.':
		if t.has("s") {
			return "(?s:.)", nil
		}
		return "[^" + lineEnds + "]", nil
	case '^':
		if t.multiline {
			return "(?m:^)", nil
		}
		return "^", nil
	case '$':
		return "(?m:$)", nil // The matcher gives it Java's meaning.
	case '|':
		return "|", nil
	case '{':
		return "", errors.New(`a { must start a count such as {2,5}; write \{ for the character`)
	default:
		return t.literal(r), nil
	}
}

var (
	refusedGroups = [][2]string{{"=", "lookahead"}, {"!", "negative lookahead"}, {"<=", "lookbehind"}, {"<!", "negative lookbehind"}, {">", "an atomic group"}}
	flagSyntax    = regexp.MustCompile(`^([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])`)
)

func (t *translator) openGroup() (string, error) {
	t.outer = append(t.outer, t.flags)
	if !t.accept("?") {
		return "(", nil
	}
	for _, refused := range refusedGroups {
		if t.accept(refused[0]) {
			return "", unsupported(refused[1] + " (?" + refused[0] + "...)")
		}
	}
	if name, rest, ok := strings.Cut(t.rest, ">"); ok && strings.HasPrefix(name, "<") {
		t.rest = rest
		return "(?" + name + ">", nil
	}
	parts := flagSyntax.FindStringSubmatch(t.rest)
	if parts == nil {
		return "", errors.New("(? starts no known kind of group")
	}
	t.accept(parts[0])
	if err := t.setFlags(parts[1], parts[2], parts[3] == ")" && t.out.Len() == 0); err != nil || parts[3] == ":" {
		return "(?:", err
	}
	t.outer = t.outer[:len(t.outer)-1]
	return "", nil
}

func (t *translator) setFlags(on, off string, atStart bool) error {
	for i, flag := range on + off {
		switch {
		case flag == 'm' && atStart:
			t.multiline = i < len(on)
		case flag == 'm':
			return unsupported("the flag (?m) anywhere but at the start")
		case !strings.ContainsRune("ius", flag):
			return unsupported(fmt.Sprintf("the flag (?%c)", flag))
		case i < len(on):
			t.flags += string(flag)
		default:
			t.flags = strings.ReplaceAll(t.flags, string(flag), "")
		}
	}
	return nil
}

// escape translates what follows a backslash outside a class.
func (t *translator) escape() (string, error) {
	for _, same := range []string{"A", "z", "b", "B"} {
		if t.accept(same) {
			return `\` + same, nil
		}
	}
	switch {
	case !t.multiline && t.accept("Z"):
		return "(?m:$)", nil
	case t.accept("R"):
		return `(?:\r\n|[` + shorthands['v'] + `])`, nil
	case t.accept("Q"):
		var quoted strings.Builder
		for t.rest != "" && !t.accept(`\E`) {
			quoted.WriteString(t.literal(t.next()))
		}
		return quoted.String(), nil
	}
	if members, err := t.namedClass(); members != "" || err != nil {
		return "[" + members + "]", err
	}
	r, err := t.escapedCharacter()
	return t.literal(r), err
}

var numericEscape = regexp.MustCompile(`^(?:0([0-3]?[0-7]{1,2})|x([[:xdigit:]]{2})|x\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4}))`)

func (t *translator) escapedCharacter() (rune, error) {
	if parts := numericEscape.FindStringSubmatch(t.rest); parts != nil {
		t.accept(parts[0])
		base := 16
		if parts[1] != "" {
			base = 8
		}
		n, err := strconv.ParseInt(strings.Join(parts[1:], ""), base, 32)
		if err == nil && !utf8.ValidRune(rune(n)) {
			err = unsupported(`the surrogate or invalid code point \` + parts[0])
		}
		return rune(n), err
	}
	if t.rest == "" {
		return 0, errors.New("it ends in a backslash")
	}
	switch r := t.next(); {
	case strings.ContainsRune("tnrfae", r):
		return rune("\t\n\r\f\a\x1b"[strings.IndexRune("tnrfae", r)]), nil
	case r == 'c' && t.rest != "":
		return t.next() ^ 64, nil
	case r == 'k' || '1' <= r && r <= '9':
		return 0, unsupported(`the backreference \` + string(r))
	case r < utf8.RuneSelf && (unicode.IsLetter(r) || r == '0'):
		return 0, unsupported(`the escape \` + string(r))
	default:
		return r, nil
	}
}

func (t *translator) literal(r rune) string {
	if t.has("i") {
		return "[" + t.span(r, r) + "]"
	}
	return fmt.Sprintf(`\x{%x}`, r)
}
