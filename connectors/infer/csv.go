package infer

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/internal/types"
)

// csvTable takes the delimiter and the names from the first file, and the types from them all.
func csvTable(heads []head) (Table, error) {
	delimiter, records := csv.Sample(heads[0].text, heads[0].whole)
	if len(records) == 0 {
		return Table{}, fmt.Errorf("%s: its first line is not a CSV record; check its quotes", heads[0].path)
	}
	headed, sure := isHeader(records[0], records[1:])
	if !sure && strings.Join(records[0][1:], "") == "" {
		if line := headerUnderTitle(heads[0]); line > 0 {
			return Table{}, fmt.Errorf("%s:%d looks like a header with a title above it, so the columns cannot be inferred; "+
				"declare them with CREATE TABLE, which passes over a title", heads[0].path, line)
		}
	}
	names := csv.ColumnNames(make([]string, len(records[0])))
	if headed {
		names = csv.ColumnNames(records[0])
	}
	columns := map[string]*scalar{}
	for _, name := range names {
		columns[name] = new(scalar)
	}
	for i, h := range heads {
		if i > 0 {
			_, records = csv.Sample(h.text, h.whole)
		}
		order := names
		if headed && len(records) > 0 {
			order, records = csv.ColumnNames(records[0]), records[1:]
		}
		for place, name := range order {
			if column := columns[name]; column != nil { // The format refuses a file that has other columns.
				column.addFields(records, place)
			}
		}
	}
	table := Table{Options: map[string]string{"csv.exact": "true", "csv.field-delimiter": delimiter, "csv.header": strconv.FormatBool(headed)}}
	for _, name := range names {
		table.Columns = append(table.Columns, types.Field{Name: name, Type: columns[name].best()})
	}
	if headed && !sure {
		table.Doubt = fmt.Sprintf("the first line of %s is taken for a header; if it is data, put /*+ OPTIONS('csv.header' = 'false') */ after the path", heads[0].path)
	}
	return table, nil
}

// headerUnderTitle returns the line, soon after the first, that is surely a header of several columns, or else 0.
func headerUnderTitle(h head) int {
	const titleLines, lookBytes = 10, 64 << 10
	rest, whole := h.text[:min(len(h.text), lookBytes)], h.whole && len(h.text) <= lookBytes
	for line := 2; line <= titleLines+1; line++ {
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
		first, _, _ := bytes.Cut(rest, []byte("\n"))
		if !bytes.ContainsFunc(first, unicode.IsLetter) {
			continue
		}
		if _, records := csv.Sample(rest, whole); len(records) > 0 && len(records[0]) > 1 && !slices.Contains(records[0], "") {
			if _, sure := isHeader(records[0], records[1:]); sure {
				return line
			}
		}
	}
	return 0
}

// addFields notes one field of each record. One that is blank is NULL.
func (s *scalar) addFields(records [][]string, place int) {
	for _, record := range records {
		if place < len(record) && (!s.seen || len(s.candidates) > 0) {
			if value := bytes.TrimSpace([]byte(record[place])); len(value) > 0 {
				s.add(value, anyScalar)
			}
		}
	}
}

// isHeader judges a first record by the rest. A word above numbers or dates speaks for a header. A number above
// numbers, or a value that comes again in its column, speaks against.
func isHeader(first []string, rest [][]string) (headed, sure bool) {
	var words, pro, contra int
	for place, value := range first {
		var top, below scalar
		top.addFields([][]string{first}, place)
		below.addFields(rest, place)
		switch {
		case !top.seen:
		case !top.best().IsText() || !strings.ContainsFunc(value, unicode.IsLetter):
			contra++
		case slices.ContainsFunc(rest, func(record []string) bool { return place < len(record) && record[place] == value }):
			contra++
		case !below.best().IsText():
			pro++
		default:
			words++
		}
	}
	return pro > 0 && pro >= contra || words > 0 && contra == 0, pro > 0 && contra == 0
}
