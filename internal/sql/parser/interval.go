package parser

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/types"
)

// unit is a field of an interval.
type unit struct {
	name      string
	size      int64 // In months or milliseconds.
	inMonths  bool
	separator string // What comes between it and the unit before it, if it can follow that one.
}

var units = []unit{
	{"YEAR", 12, true, ""},
	{"MONTH", 1, true, "-"},
	{"QUARTER", 3, true, ""},
	{"WEEK", 7 * 86_400_000, false, ""},
	{"DAY", 86_400_000, false, ""},
	{"HOUR", 3_600_000, false, " "},
	{"MINUTE", 60_000, false, ":"},
	{"SECOND", 1000, false, ":"},
	{"MILLISECOND", 1, false, ""},
}

// longestInterval, some 300,000 years, leaves room to add intervals to times without overflow.
const longestInterval = 1 << 53

func (u unit) intervalType() types.Type {
	if u.inMonths {
		return types.IntervalMonths
	}
	return types.IntervalMillis
}

// findUnit returns the index of the unit that an upper-case word names, in the singular or the plural, or -1.
func findUnit(word string) int {
	return slices.IndexFunc(units, func(u unit) bool { return u.name == strings.TrimSuffix(word, "S") })
}

func (p *parser) unit() int {
	found := findUnit(p.peek(0).key)
	if found < 0 {
		p.expectOne("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND")
		return 0
	}
	if p.next(); p.sees("(") {
		p.skipEnclosed() // Precisions: every interval holds what any other can.
	}
	return found
}

// intervalFields reads a unit, or a range of them such as DAY TO SECOND.
func (p *parser) intervalFields() []unit {
	at, first := p.pos(), p.unit()
	if !p.accept("TO") {
		return units[first : first+1]
	}
	last := p.unit()
	if last <= first || slices.ContainsFunc(units[first+1:last+1], func(u unit) bool { return u.separator == "" }) {
		p.fail(at, "an interval cannot run from %s to %s", units[first].name, units[last].name)
		last = first
	}
	return units[first : last+1]
}

// interval reads what follows INTERVAL.
func (p *parser) interval(at ast.Pos) ast.Expr {
	negative := p.acceptOne("-", "+") == "-"
	value := p.next()
	if value.kind == stringToken && findUnit(p.peek(0).key) < 0 && strings.ContainsFunc(value.text, unicode.IsLetter) {
		p.fail(at, "the unit of an interval goes after the quotes, as in INTERVAL '10' MINUTE")
	}
	fields := p.intervalFields()
	count, ok := parseInterval(value.text, fields)
	if !ok {
		p.fail(at, "'%.40s' is not an interval of the form '%s'", value.text, intervalForm(fields))
	}
	if negative {
		count = -count
	}
	return &ast.Interval{Pos: at, Type: fields[0].intervalType(), Count: count}
}

func intervalForm(fields []unit) string {
	form := strings.ToLower(fields[0].name) + "s"
	for _, field := range fields[1:] {
		form += field.separator + strings.ToLower(field.name) + "s"
	}
	return form
}

func parseInterval(text string, fields []unit) (count int64, ok bool) {
	text, negative := strings.CutPrefix(strings.TrimPrefix(strings.TrimSpace(text), "+"), "-")
	for i, field := range fields {
		part, limit := text, int64(longestInterval)
		if i+1 < len(fields) {
			part, text, _ = strings.Cut(text, fields[i+1].separator)
		}
		if i > 0 {
			limit = fields[i-1].size
		}
		n, ok := field.measure(part)
		if !ok || n >= limit {
			return 0, false
		}
		count += n
	}
	if negative {
		count = -count
	}
	return count, true
}

var amount = regexp.MustCompile(`^(\d+)(?:\.(\d{0,3})\d*)?$`)

// measure reads a number of the unit. Only seconds can have a fraction, which is cut to milliseconds.
func (u unit) measure(text string) (int64, bool) {
	match := amount.FindStringSubmatch(text)
	if match == nil || u.name != "SECOND" && match[1] != text {
		return 0, false
	}
	whole, err := strconv.ParseInt(match[1], 10, 64)
	millis, _ := strconv.ParseInt((match[2] + "000")[:3], 10, 64)
	return whole*u.size + millis, err == nil && whole < longestInterval/u.size
}

// Duration reads a length of time as Spark writes it, such as '1 hour 30 minutes', into milliseconds.
func Duration(text string) (millis int64, ok bool) {
	words := strings.Fields(strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "INTERVAL "))
	if len(words) == 0 || len(words)%2 != 0 {
		return 0, false
	}
	for pair := range slices.Chunk(words, 2) {
		found := findUnit(pair[1])
		if found < 0 || units[found].inMonths {
			return 0, false
		}
		n, ok := parseInterval(pair[0], units[found:found+1])
		if millis += n; !ok || max(millis, -millis) > longestInterval {
			return 0, false
		}
	}
	return millis, true
}
