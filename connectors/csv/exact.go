package csv

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// Sample splits the head of an input whose columns are not known, which starts after any byte-order mark. It returns
// the delimiter that gives the most records the width of the first, and the whole records of that width.
func Sample(head []byte, whole bool) (delimiter string, records [][]string) {
	p := probe{decoder: (&format{dialect: dialect{delimiter: ",", quote: '"'}}).newDecoder(nil), head: head, whole: whole}
	start := p.chooseDelimiters(0)
	merit := func(records [][]string) []int {
		if len(records) == 0 {
			return nil
		}
		return []int{min(len(records[0]), 2), len(records), len(records[0])}
	}
	// A comma is the likeliest to be in values, so it loses a tie.
	for _, s := range slices.Backward(p.choices) {
		if found := s.evenRecords(start, whole); slices.Compare(merit(found), merit(records)) > 0 {
			delimiter, records = s.delimiter, found
		}
	}
	if len(records) > 0 && isPadded(records[0]) {
		delimiter += " "
	}
	return delimiter, records
}

func (s *splitter) evenRecords(at int, whole bool) (records [][]string) {
	for at < len(s.data) {
		r := s.split(at)
		if !r.terminated && !whole || r.flaw != "" && records == nil {
			break
		}
		if at = r.next; r.flaw != "" || s.isEmpty() || records != nil && !s.hasWidth(len(records[0])) {
			continue
		}
		values := make([]string, len(s.fields))
		for i, f := range s.fields {
			values[i] = string(s.value(f))
		}
		records = append(records, values)
	}
	return records
}

// isPadded reports whether a record has a space after each delimiter.
func isPadded(values []string) bool {
	return len(values) > 1 && !slices.ContainsFunc(values[1:], func(value string) bool { return !strings.HasPrefix(value, " ") })
}

// ColumnNames makes distinct names of a header's fields. One that is blank is named by its place.
func ColumnNames(header []string) []string {
	names, taken := make([]string, len(header)), map[string]int{}
	for i, field := range header {
		stem := strings.TrimSpace(field)
		if stem == "" {
			stem = "column" + strconv.Itoa(i+1)
		}
		for names[i] = stem; taken[names[i]] > 0; names[i] = stem + "_" + strconv.Itoa(taken[stem]) {
			taken[stem]++
		}
		taken[names[i]] = 1
	}
	return names
}

// exactHeader takes the first record for a header, which must name the columns and no others, in any order.
func (p *probe) exactHeader(first reading) (skip int, err error) {
	places := map[string]int{}
	for place, name := range ColumnNames(first.values) {
		places[name] = place
	}
	for c, name := range types.Names(p.columns) {
		place, found := places[name]
		if !found || len(places) != len(p.columns) {
			return 0, fmt.Errorf("the header %s does not have the same columns as that of the first file; %s",
				text.Quote([]byte(first.text)), cell.DeclareAdvice)
		}
		p.places[c] = place
	}
	return first.next, nil
}
