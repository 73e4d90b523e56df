package csv

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// header is a record, taken for the names of the columns.
type header struct {
	reading
	places [][]int // The fields that name each column.
	named  int     // How many columns have one.
}

// adoptHeader takes the layout of a record that names every column. For one that was meant to and does not, it says
// what is wrong.
func (p *probe) adoptHeader(readings []reading) (found bool, mistake error) {
	var best header
	for _, r := range readings {
		if r.flaw == "" && r.next == readings[0].next && (r.terminated || p.whole) {
			if h := p.asHeader(r); h.named > best.named {
				best = h
			}
		}
	}
	if p.header == "false" || best.named == 0 || p.header == "auto" && p.isLikelierData(best) {
		return false, nil
	}
	if mistake = p.checkHeader(best); mistake != nil {
		return false, mistake
	}
	names := best.values
	if strings.TrimSpace(names[len(names)-1]) == "" {
		names = names[:len(names)-1]
	}
	for c := range p.places {
		p.places[c] = best.places[c][0]
	}
	p.delimiter, p.width = best.delimiter, len(names)
	p.padded = p.padded || isPadded(names)
	return true, nil
}

// asHeader matches fields to columns: by the exact name if there is one, and otherwise loosely.
func (p *probe) asHeader(r reading) header {
	h := header{reading: r, places: make([][]int, len(p.columns))}
	taken := make([]bool, len(r.values))
	for _, spell := range []func(string) string{strings.TrimSpace, looseName} {
		places := map[string][]int{}
		for i, value := range r.values {
			if name := spell(value); name != "" && !taken[i] {
				places[name] = append(places[name], i)
			}
		}
		for c, column := range p.columns {
			if name := spell(column.Name); h.places[c] == nil && places[name] != nil {
				h.places[c], places[name] = places[name], nil
				taken[h.places[c][0]] = true
				h.named++
			}
		}
	}
	return h
}

// looseName makes "User ID" and user_id the same.
func looseName(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) || strings.ContainsRune(`_-"`, c) {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

// isLikelierData reports whether a record that names only some columns does so by chance.
func (p *probe) isLikelierData(h header) bool {
	telling := 0 // A name of a letter or two says little.
	for c, column := range p.columns {
		if h.places[c] != nil && len(column.Name) > 2 {
			telling++
		}
	}
	return h.named < len(p.columns) && h.isData() && (h.good > 0 || 2*telling < len(p.columns))
}

func (p *probe) checkHeader(h header) error {
	for c, name := range types.Names(p.columns) {
		switch shown := text.Quote([]byte(h.text)); {
		case len(h.places[c]) > 1:
			return fmt.Errorf("the header %s names column %q twice; rename one of them", shown, name)
		case h.places[c] == nil:
			advice := "name the table's columns as the header does, or set 'csv.header' = 'false' if this line is data"
			if near := suggest.Nearest(name, h.spareNames()); near != "" {
				return fmt.Errorf("the header %s has no column %q, though it has %q; %s", shown, name, near, advice)
			}
			return fmt.Errorf("the header %s has no column %q; %s", shown, name, advice)
		}
	}
	return nil
}

// spareNames returns the fields of a header that name no column.
func (h header) spareNames() []string {
	names := slices.Clone(h.values)
	for _, place := range slices.Concat(h.places...) {
		names[place] = ""
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
