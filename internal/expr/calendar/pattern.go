package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Dialect is one of Java's two languages of date patterns. Flink's functions use both.
type Dialect bool

// The dialects.
const (
	Modern Dialect = false // That of DateTimeFormatter.
	Legacy Dialect = true  // That of SimpleDateFormat: S counts milliseconds, u is the weekday, and parsing is lenient.
)

// Pattern formats and parses times, with English names and weeks that start on Sunday. It belongs to one goroutine.
type Pattern struct {
	dialect  Dialect
	elements []element

	// Neighbouring rows mostly fall in the same day, and often give the same text but for its slots.
	step     int64 // The seconds for which that is so, or 0.
	slots    []slot
	textFrom int64
	text     []byte
	day      int64
	date     Date
}

// slot is where a text has seconds or their fraction, in a fixed number of digits.
type slot struct {
	element
	end int
}

// element is a run of one letter, or else literal text.
type element struct {
	letter  byte
	count   int
	literal string
}

// NewPattern reads a pattern such as yyyy-MM-dd'T'HH:mm.
func NewPattern(pattern string, dialect Dialect) (*Pattern, error) {
	p := &Pattern{dialect: dialect, step: SecondsPerDay, date: DateOf(0)}
	for rest := pattern; rest != ""; {
		e, after, err := dialect.cutElement(rest)
		if err != nil {
			return nil, fmt.Errorf("cannot use the date pattern %.60q: %w", pattern, err)
		}
		p.elements, p.step, rest = append(p.elements, e), min(p.step, dialect.step(e)), after
	}
	return p, nil
}

var quoted = regexp.MustCompile(`^'((?:[^']|'')*)'`)

func (d Dialect) cutElement(s string) (e element, rest string, err error) {
	const mostLetters = 19
	switch c := s[0]; {
	case c == '\'':
		parts := quoted.FindStringSubmatch(s)
		if parts == nil {
			return e, "", errors.New("a quote is not closed")
		}
		return element{literal: cmp.Or(strings.ReplaceAll(parts[1], "''", "'"), "'")}, s[len(parts[0]):], nil
	case d == Modern && (c == '[' || c == ']'):
		return element{letter: c}, s[1:], nil
	case c|0x20 < 'a' || c|0x20 > 'z':
		return element{literal: s[:1]}, s[1:], nil
	}
	rest = strings.TrimLeft(s, s[:1])
	e = element{letter: s[0], count: len(s) - len(rest)}
	if strings.IndexByte("GyuYQMLwWDdEeaHkKhmsSXxZz", e.letter) < 0 || e.count > mostLetters || e.letter == 'S' && e.count > 9 {
		return e, "", fmt.Errorf("%.20s is not a supported field; put literal text in quotes", s[:e.count])
	}
	return e, rest, nil
}

func (d Dialect) isSlot(e element) bool {
	return e.letter == 's' && e.count >= 2 || e.letter == 'S' && (d == Modern || e.count >= 3)
}

func (d Dialect) step(e element) int64 {
	if d.isSlot(e) {
		return 60
	}
	switch e.letter {
	case 'S', 'X', 'x', 'Z', 'z':
		return 0
	case 's':
		return 1
	case 'm':
		return 60
	case 'H', 'h', 'K', 'k', 'a':
		return 3600
	}
	return SecondsPerDay
}

var (
	months   = strings.Fields("January February March April May June July August September October November December")
	weekdays = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	halves   = []string{"AM", "PM"}
	eras     = []string{"BC", "AD"}
	quarters = []string{"Q1", "Q2", "Q3", "Q4"}
)

// names returns the words that stand for a field's values and the value of the first, or nil for a number.
func (e element) names() (words []string, first int64) {
	switch {
	case e.letter == 'a':
		return halves, 0
	case e.letter == 'G':
		return eras, 0
	case e.letter == 'E', e.letter == 'e' && e.count >= 3:
		return weekdays, 1
	case e.count < 3:
		return nil, 0
	case e.letter == 'M', e.letter == 'L':
		return months, 1
	case e.letter == 'Q':
		return quarters, 1
	}
	return nil, 0
}

func (p *Pattern) isYear(e element) bool {
	return e.letter == 'y' || e.letter == 'Y' || e.letter == 'u' && p.dialect == Modern
}

func (e element) isZone() bool { return e.letter|0x20 == 'x' || e.letter|0x20 == 'z' }
