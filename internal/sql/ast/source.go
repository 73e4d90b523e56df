// Package ast describes a SQL script as it was written, and points at places in it. It attaches no meaning to
// names: that is the binder's business. Start at [Statement], [Query] and [Expr].
package ast

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Source is the text of one script.
type Source struct {
	Name, Text string
	lineStarts []int
	characters []int // How many come before each block, so that finding a column in a long line is quick.
}

const blockBytes = 256

// NewSource names a script's text.
func NewSource(name, text string) *Source {
	s := &Source{Name: name, Text: strings.TrimPrefix(text, "\uFEFF"), lineStarts: []int{0}}
	offset := 0
	for line := range strings.Lines(s.Text) {
		if offset += len(line); strings.HasSuffix(line, "\n") {
			s.lineStarts = append(s.lineStarts, offset)
		}
	}
	for start, count := 0, 0; start <= len(s.Text); start += blockBytes {
		s.characters = append(s.characters, count)
		count += countCharacters(s.Text[start:min(start+blockBytes, len(s.Text))])
	}
	return s
}

// countCharacters counts first bytes, so that text can be cut anywhere.
func countCharacters(text string) (count int) {
	for _, b := range []byte(text) {
		if utf8.RuneStart(b) {
			count++
		}
	}
	return count
}

func (s *Source) charactersBefore(offset int) int {
	return s.characters[offset/blockBytes] + countCharacters(s.Text[offset-offset%blockBytes:offset])
}

// Pos is a place in a script. The zero Pos is nowhere, as for a plan that was not built from text.
type Pos struct {
	Source *Source
	Offset int
}

// Position lets a node that embeds a Pos say where it is.
func (p Pos) Position() Pos { return p }

// String returns file:line:column, counting characters from 1, or "" for the zero Pos.
func (p Pos) String() string {
	if p.Source == nil {
		return ""
	}
	line, column := p.LineAndColumn()
	return fmt.Sprintf("%s:%d:%d", p.Source.Name, line, column)
}

// LineAndColumn counts both from 1, and columns in characters. p is not the zero Pos.
func (p Pos) LineAndColumn() (line, column int) {
	line, start := p.line()
	return line, p.Source.charactersBefore(p.Offset) - p.Source.charactersBefore(start) + 1
}

func (p Pos) line() (number, start int) {
	number, _ = slices.BinarySearch(p.Source.lineStarts, p.Offset+1)
	return number, p.Source.lineStarts[number-1]
}

// Errorf returns an error that points at p.
func (p Pos) Errorf(format string, args ...any) error { return &Error{p, fmt.Errorf(format, args...)} }

// Wrap makes err point at p. It returns nil for nil.
func (p Pos) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return &Error{p, err}
}

// Error is a fault in a script.
type Error struct {
	Pos
	Cause error
}

func (e *Error) Unwrap() error { return e.Cause }

// Error gives the place and the cause, then the script's line with a caret under the place.
func (e *Error) Error() string {
	if e.Source == nil {
		return e.Cause.Error()
	}
	const context = 80 // Characters on each side of the caret.
	_, start := e.line()
	text := e.Source.Redacted()
	rest, _, _ := strings.Cut(text[e.Offset:], "\n")
	before, after := printable(text[start:e.Offset]), printable(strings.TrimRight(rest, " \t\r"))
	if len(before) > context {
		before = append([]rune("..."), before[len(before)-context:]...)
	}
	if len(after) > context {
		after = append(after[:context], []rune("...")...)
	}
	return fmt.Sprintf("%s: %s\n    %s%s\n    %*s^", e.Pos, e.Cause, string(before), string(after), len(before), "")
}

// printable blanks tabs and control characters, which would put the caret out of line.
func printable(text string) []rune {
	return []rune(strings.Map(func(r rune) rune { return max(r, ' ') }, text))
}

// secrets matches the value of an option whose key suggests a secret, and a password inside a URL. It works on
// text, not tokens, and is loose about quotes, because a script that is being quoted is a broken one.
var secrets = regexp.MustCompile(`(?i)` +
	`['"][\w.-]*(?:pas+w|passphrase|pwd|secret|token|credential|jaas|auth|key|user-info)[\w.-]*` +
	`(?:(?:['"]?\s*[=:]\s*|'\s+)'((?:[^']|'')*)|['"]?\s*=\s*(?:"([^"]*)|([^\s,)]+)))` +
	`|://[^\s/:@']*:([^\s']+)@` +
	`|[?&;](?:password|pwd|token|secret)=([^\s&;']+)`)

// Redacted returns the text with each byte of every secret replaced by an asterisk.
func (s *Source) Redacted() string {
	text := []byte(s.Text)
	for _, match := range secrets.FindAllStringSubmatchIndex(s.Text, -1) {
		for group := range slices.Chunk(match[2:], 2) {
			for at := group[0]; at < group[1]; at++ {
				if text[at] != '\n' {
					text[at] = '*'
				}
			}
		}
	}
	return string(text)
}
