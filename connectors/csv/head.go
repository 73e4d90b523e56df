package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
)

// titleRecords is how many records that are not data may stand above a header.
const titleRecords = 10

// Begin finds the delimiter and any header.
func (f *format) Begin(head []byte, whole bool, columns []int) (connectors.TextDecoder, int, error) {
	skip, err := scan.SkipByteOrderMark(head, whole)
	if err != nil {
		return nil, 0, err
	}
	d := f.newDecoder(columns)
	p := probe{decoder: d, head: head, whole: whole}
	if skip, err = p.findHeader(p.chooseDelimiters(skip)); err != nil {
		return nil, 0, err
	}
	return d, skip, nil
}

// probe settles a decoder's dialect and layout. It looks at whole records only, and at as few as it can, so that its
// answer does not depend on how long the head is.
type probe struct {
	*decoder
	head    []byte
	whole   bool
	choices []*splitter // One for each delimiter that the input may have, the likeliest first.
	sawData bool
}

// reading is a record as one delimiter splits it.
type reading struct {
	record
	text      string
	delimiter string
	values    []string
	empty     bool
	fits      bool // It has a field for each column.
	// How many of its values that are neither text nor NULL can be read as their columns' types, and how many cannot.
	good, bad int
}

func (r reading) isData() bool { return r.fits && (r.good > 0 || r.bad == 0) }

// mayBeTitle reports whether it has only text in its first field, as a spreadsheet saves a title.
func (r reading) mayBeTitle() bool {
	return r.good == 0 && len(r.values) > 1 && strings.Join(r.values[1:], "") == ""
}

// chooseDelimiters steps over a first line such as "sep=;", which tells Excel the delimiter.
func (p *probe) chooseDelimiters(start int) (next int) {
	first := p.splitterFor(p.delimiter)
	line := first.restOfLine(start)
	delimiter, found := strings.CutPrefix(strings.Trim(string(p.head[start:line.end]), `"`), "sep=")
	if found = found && p.mayDelimit(delimiter) && (line.terminated || p.whole); found {
		start = line.next
	}
	switch {
	case p.delimiterGiven:
		p.choices = []*splitter{first}
	case found:
		p.delimiter, p.choices = delimiter, []*splitter{p.splitterFor(delimiter)}
	default:
		p.choices = []*splitter{first, p.splitterFor(";"), p.splitterFor("\t"), p.splitterFor("|")}
	}
	return start
}

func (p *probe) splitterFor(delimiter string) *splitter {
	s := &splitter{dialect: p.dialect}
	s.delimiter = delimiter
	s.load(p.head)
	return s
}

// findHeader reads down to a header or to data, whichever comes first, and returns where the records start.
func (p *probe) findHeader(start int) (skip int, err error) {
	var first []reading
	var mistake error // Of the first record that is nearly a header.
	for at, passed := start, 0; passed <= titleRecords && (at < len(p.head) || !p.whole); {
		readings := p.read(at)
		if at = readings[0].next; !readings[0].terminated && !p.whole {
			return 0, connectors.ErrShortHead
		}
		if slices.ContainsFunc(readings, func(r reading) bool { return r.empty && r.next == at }) {
			continue
		}
		if passed++; first == nil {
			first = readings
		}
		if p.spelling.Exact() && p.header == "true" {
			return p.exactHeader(readings[0])
		}
		found, nearly := p.adoptHeader(readings)
		if found {
			return at, nil
		}
		if mistake = cmp.Or(mistake, nearly); nearly != nil {
			continue
		}
		if found, err = p.adoptData(readings); err != nil {
			return 0, err
		} else if found || p.header == "false" {
			break
		}
	}
	if mistake != nil || first == nil {
		return start, mistake
	}
	return p.withoutNames(start, first)
}

func (p *probe) read(at int) []reading {
	readings := make([]reading, len(p.choices))
	for i, s := range p.choices {
		r := reading{record: s.split(at), delimiter: s.delimiter}
		r.text, r.empty, r.fits = string(p.head[at:r.end]), r.flaw == "" && s.isEmpty(), r.flaw == "" && s.hasWidth(p.width)
		for _, f := range s.fields {
			r.values = append(r.values, string(s.value(f)))
		}
		if r.fits {
			r.good, r.bad = p.tryValues(r.values)
		}
		readings[i] = r
	}
	return readings
}

func (p *probe) tryValues(values []string) (good, bad int) {
	for i, c := range p.columns {
		value, t := []byte(strings.TrimSpace(values[i])), c.Type
		if t.IsNested() {
			value, _, _ = bytes.Cut(value, []byte(p.elements))
			t = t.Fields[0].Type
		}
		if isString(t) || len(value) == 0 || p.isNull(value) {
			continue
		}
		if reader := cell.NewReader(t, p.zone, p.spelling); reader.Read(column.New(t), value, 0, len(value)) == nil {
			good++
		} else {
			bad++
		}
	}
	return good, bad
}

// adoptData takes the delimiter of the first reading that fits, and reports whether that is surely data.
func (p *probe) adoptData(readings []reading) (found bool, err error) {
	if len(readings) > 1 && readings[1].next == readings[0].next && p.hasDecimalCommas(readings[1]) {
		p.delimiter, p.sawData = readings[1].delimiter, true
		return true, nil
	}
	for _, r := range readings {
		if !r.terminated && !p.whole {
			return false, connectors.ErrShortHead
		}
		if r.isData() {
			p.delimiter, p.sawData = r.delimiter, true
			return !r.mayBeTitle(), nil
		}
	}
	return false, nil
}

// hasDecimalCommas recognises a record such as "Oslo;1,5", which a comma would split into fields that fit too.
func (p *probe) hasDecimalCommas(r reading) bool {
	if !r.fits || p.width == 1 || !r.terminated && !p.whole {
		return false
	}
	values := slices.Clone(r.values)
	for i, c := range p.columns {
		if !c.Type.IsNumeric() && strings.Contains(values[i], ",") {
			return false
		}
		if !p.spelling.DecimalComma() {
			values[i] = strings.Replace(values[i], ",", ".", 1)
		}
	}
	good, bad := p.tryValues(values)
	return good > 0 && bad == 0
}

// withoutNames settles an input in which no record names the columns.
func (p *probe) withoutNames(start int, first []reading) (skip int, err error) {
	fitting := slices.IndexFunc(first, func(r reading) bool { return r.fits && r.next == first[0].next })
	if fitting < 0 && p.header == "true" {
		return 0, fmt.Errorf("the header %s names none of the table's columns, and does not have a field for each of the %d; check 'csv.field-delimiter' and 'csv.header'",
			text.Quote([]byte(first[0].text)), p.width)
	}
	if fitting < 0 {
		return start, nil
	}
	r := first[fitting]
	if !p.sawData {
		p.delimiter = r.delimiter
	}
	if p.header == "true" {
		return r.next, nil
	}
	if !r.isData() {
		p.oddHeader = r.text
	}
	return start, nil
}
