// Package regex runs Java's regular expressions without allocating, in time proportional to the text. It refuses by
// name what it cannot run as Java does. Start at [Compile].
//
// Package regexp/syntax compiles a translation of the pattern, and a backtracking matcher runs the program. Most
// searches hardly backtrack. One that does starts again and remembers which choices it has tried, so that it tries
// each once.
package regex

import (
	"errors"
	"math"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/column"

	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

// Matcher finds the matches of one pattern in a text, in turn. It belongs to one goroutine.
type Matcher struct {
	program
	text   string
	from   int   // Where the next search starts.
	bounds []int // The start and end of each group, or -1.
	stack  []retreat
	credit int           // How many more steps may be taken without remembering.
	tried  column.Bitmap // By position and choice. Empty until the credit is spent.
	err    error
}

// retreat is a way back: to resume at an instruction, at each position from at down to least; or, if pc is
// negative, to put a group's bound back to at.
type retreat struct{ pc, at, least int }

// Reset starts on a new text.
func (m *Matcher) Reset(text string) {
	m.text, m.from, m.credit, m.tried, m.err = text, 0, 16*len(text)+256, m.tried[:0], nil
}

// Find starts on a new text, and reports whether it has a match.
func (m *Matcher) Find(text string) bool {
	m.Reset(text)
	return m.Next()
}

// Next finds the next match. If there is none, [Matcher.Err] says whether the search had to stop.
func (m *Matcher) Next() bool {
	for i := range m.bounds {
		m.bounds[i] = -1
	}
	for at := m.candidate(m.from); at >= 0; at = m.candidate(m.after(at)) {
		found := m.run(at)
		if !found && m.credit < 0 {
			return m.remember() && m.Next()
		}
		if found {
			m.passMatch()
			return true
		}
	}
	return false
}

// Err returns why the last search gave up, or nil.
func (m *Matcher) Err() error { return m.err }

// HasGroup reports whether the pattern has a group of that number.
func (m *Matcher) HasGroup(i int64) bool { return i >= 0 && i < int64(len(m.bounds)/2) }

// Span returns where the last match starts and ends.
func (m *Matcher) Span() (start, end int) { return m.bounds[0], m.bounds[1] }

// Group returns what a group captured, and false if it took no part. Group 0 is the whole match.
func (m *Matcher) Group(i int) (string, bool) {
	if m.bounds[2*i] < 0 {
		return "", false
	}
	return m.text[m.bounds[2*i]:m.bounds[2*i+1]], true
}

func (m *Matcher) passMatch() {
	start, end := m.Span()
	if m.from = end; start == end {
		m.from = m.after(end)
	}
	if len(m.tried) > 0 { // These choices led to the match, not to failure.
		for choice := range m.choices {
			m.tried.Remove(end*m.choices + choice)
		}
	}
}

func (m *Matcher) after(at int) int {
	_, size := utf8.DecodeRuneInString(m.text[at:])
	return at + max(size, 1)
}

// candidate returns the first place from at on where a match could start, or -1.
func (m *Matcher) candidate(at int) int {
	switch {
	case at > len(m.text), m.anchored && at > 0:
		return -1
	case m.prefix != "":
		if i := kernel.Index(m.text[at:], m.prefix); i >= 0 {
			return at + i
		}
		return -1
	}
	for at < len(m.text) && m.text[at] < utf8.RuneSelf && !m.starts[m.text[at]] {
		at++
	}
	return at
}

var errTooLong = errors.New("the text is too long for so intricate a regular expression")

// maxRetreats bounds the ways back that one match keeps.
const maxRetreats = 1 << 22

func (m *Matcher) remember() bool {
	const mostBits = 1 << 28
	size := (len(m.text) + 1) * m.choices
	if size > mostBits || len(m.stack) > maxRetreats {
		m.err = errTooLong
		return false
	}
	m.tried, m.credit = column.Extend(m.tried, size/64+1), math.MaxInt
	return true
}

// run reports whether a match starts at a position, where the prefix is already known to be.
func (m *Matcher) run(start int) bool {
	m.stack = m.stack[:0]
	pc, at := m.afterPrefix, start+len(m.prefix)
	for {
		in, ok := &m.instructions[pc], true
		pc = int(in.Out)
		switch in.Op {
		case syntax.InstMatch:
			m.bounds[0], m.bounds[1] = start, at
			return true
		case syntax.InstAlt:
			pc, at, ok = m.choose(in, at)
		case syntax.InstCapture:
			m.stack = append(m.stack, retreat{pc: -int(in.Arg), at: m.bounds[in.Arg]})
			m.bounds[in.Arg] = at
		case syntax.InstEmptyWidth:
			ok = m.asserts(syntax.EmptyOp(in.Arg), at)
		case syntax.InstFail:
			ok = false
		case syntax.InstNop:
		default:
			size := in.consume(m.text, at)
			at, ok = at+size, size > 0
		}
		if !ok {
			if pc, at, ok = m.backtrack(); !ok {
				return false
			}
		}
	}
}

// choose takes the first way from a fork, and notes the other.
func (m *Matcher) choose(in *instruction, at int) (pc, next int, ok bool) {
	if len(m.tried) > 0 {
		if m.tried.Has(at*m.choices + in.choice) {
			return 0, 0, false
		}
		m.tried.Add(at*m.choices + in.choice)
	} else if in.repeats != nil {
		end := in.repeats.consumeAll(m.text, at)
		if m.credit -= end - at; end > at {
			m.stack = append(m.stack, retreat{int(in.Arg), m.before(end), at})
		}
		return int(in.Arg), end, m.credit >= 0
	}
	if m.credit--; len(m.stack) > maxRetreats {
		m.credit = -1
	}
	m.stack = append(m.stack, retreat{int(in.Arg), at, at})
	return int(in.Out), at, m.credit >= 0
}

func (m *Matcher) backtrack() (pc, at int, ok bool) {
	for len(m.stack) > 0 && m.credit >= 0 {
		top := &m.stack[len(m.stack)-1]
		if pc, at = top.pc, top.at; pc >= 0 && at > top.least {
			top.at = m.before(at)
			return pc, at, true
		}
		if m.stack = m.stack[:len(m.stack)-1]; pc >= 0 {
			return pc, at, true
		}
		m.bounds[-pc] = at
	}
	return 0, 0, false
}

func (m *Matcher) before(at int) int {
	if m.text[at-1] < utf8.RuneSelf {
		return at - 1
	}
	_, size := utf8.DecodeLastRuneInString(m.text[:at])
	return at - size
}

// asserts tests an anchor or a boundary as Java does.
func (m *Matcher) asserts(op syntax.EmptyOp, at int) bool {
	previous, _ := utf8.DecodeLastRuneInString(m.text[:at])
	next, size := utf8.DecodeRuneInString(m.text[at:])
	atEnd, insideBreak := at == len(m.text), previous == '\r' && next == '\n'
	switch op {
	case syntax.EmptyBeginText:
		return at == 0
	case syntax.EmptyEndText:
		return atEnd
	case syntax.EmptyBeginLine:
		return !atEnd && !insideBreak && (at == 0 || endsLine(previous))
	case syntax.EmptyEndLine:
		return atEnd || endsLine(next) && !insideBreak && (m.multiline || at+size == len(m.text) || m.text[at:] == "\r\n")
	}
	return (inWord(previous) != inWord(next)) == (op == syntax.EmptyWordBoundary)
}

func endsLine(r rune) bool { return strings.ContainsRune(lineEnds, r) }

func inWord(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.Is(unicode.Mn, r)
}
