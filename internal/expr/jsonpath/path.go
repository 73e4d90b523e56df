// Package jsonpath reads JSON documents and finds values in them, with the paths and the output of Flink's JSON
// functions. Start at [Compile] and [Reader].
package jsonpath

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"
)

// Path leads to values in a document. It belongs to one goroutine.
type Path struct {
	Lax bool // What is missing counts as empty, not as an error.

	steps       []step
	several     bool // It may lead to more than one value, so its result is an array.
	found, next []*fastjson.Value
	arena       fastjson.Arena
}

// step picks members of an object, elements of an array, or all of either.
type step struct {
	deep    bool // From every value at or below the current one.
	all     bool
	names   []string
	indexes []int // Negative ones count from the end.
	slice   bool  // The two indexes are the ends of a range.
}

const quotedName = `'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`

var (
	modeSyntax  = regexp.MustCompile(`^\s*(?i:(lax|strict)\s+)?`)
	stepSyntax  = regexp.MustCompile(`^(\.{0,2})(?:([^.\[( ]+)|\[\s*(?:(\*)|((?:(?:` + quotedName + `)[\s,]*)+)|((?:-?\d{1,9}[\s,]*)+)|(-?\d{0,9}:-?\d{0,9}))\s*\])`)
	namesSyntax = regexp.MustCompile(quotedName)
	escaped     = regexp.MustCompile(`\\(.)`)
)

// Compile reads a path such as "lax $.users[0]['first name']". It is strict unless it says otherwise.
func Compile(written string) (*Path, error) {
	mode := modeSyntax.FindStringSubmatch(written)
	p := &Path{Lax: strings.EqualFold(mode[1], "lax")}
	for rest := strings.TrimPrefix(strings.TrimSpace(written[len(mode[0]):]), "$"); rest != ""; {
		parts := stepSyntax.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf("cannot read the JSON path %.60q at %.20q; it may have .name, ['name'], [1], [1:3], * and .., but no filter or function", written, rest)
		}
		s := newStep(parts)
		p.steps, rest = append(p.steps, s), rest[len(parts[0]):]
		p.several = p.several || s.deep || s.all || len(s.indexes) > 1
		if len(s.names) > 1 {
			return nil, fmt.Errorf("the JSON path %.60q has several names in one step, which is not supported", written)
		}
	}
	return p, nil
}

func newStep(parts []string) step {
	dots, name, star, names, indexes, slice := parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]
	s := step{deep: dots == "..", all: name == "*" || star != "", slice: slice != ""}
	if name != "" && !s.all {
		s.names = []string{name}
	}
	for _, quoted := range namesSyntax.FindAllString(names, -1) {
		s.names = append(s.names, escaped.ReplaceAllString(quoted[1:len(quoted)-1], "$1"))
	}
	if from, to, ok := strings.Cut(slice, ":"); ok {
		indexes = cmp.Or(from, "0") + "," + cmp.Or(to, strconv.Itoa(math.MaxInt32))
	}
	for index := range strings.FieldsSeq(strings.ReplaceAll(indexes, ",", " ")) {
		n, _ := strconv.Atoi(index)
		s.indexes = append(s.indexes, n)
	}
	return s
}

// maxFound bounds what one step can lead to. Each of [0,0] and ..* multiplies it.
const maxFound = 1 << 22

var errTooMany = fmt.Errorf("the JSON path leads to more than the limit of %d values", maxFound)

// Find returns the value that the path leads to, or nil if that is missing or null. It is valid until the next call.
func (p *Path) Find(document *fastjson.Value) (*fastjson.Value, error) {
	p.found = append(p.found[:0], document)
	fannedOut := false
	for i := range p.steps {
		s := &p.steps[i]
		if len(p.found) == 0 && !fannedOut {
			return nil, nil
		}
		p.next, fannedOut = p.next[:0], fannedOut || s.deep || s.all || len(s.indexes) > 1
		for _, v := range p.found {
			if p.pick(s, v); len(p.next) > maxFound {
				return nil, errTooMany
			}
		}
		p.found, p.next = p.next, p.found
	}
	if p.several {
		p.arena.Reset()
		array := p.arena.NewArray()
		for i, v := range p.found {
			array.SetArrayItem(i, v)
		}
		return array, nil
	}
	if len(p.found) == 0 || p.found[0].Type() == fastjson.TypeNull {
		return nil, nil
	}
	return p.found[0], nil
}

func (p *Path) pick(s *step, v *fastjson.Value) {
	elements := v.GetArray()
	place := func(index int) int {
		if index < 0 {
			return index + len(elements)
		}
		return index
	}
	switch {
	case s.all:
		eachChild(v, func(child *fastjson.Value) { p.next = append(p.next, child) })
	case s.names != nil:
		if member := lastMember(v, s.names[0]); member != nil {
			p.next = append(p.next, member)
		}
	case s.slice:
		to := min(max(place(s.indexes[1]), 0), len(elements))
		p.next = append(p.next, elements[min(max(place(s.indexes[0]), 0), to):to]...)
	default:
		for _, index := range s.indexes {
			if at := place(index); at >= 0 && at < len(elements) {
				p.next = append(p.next, elements[at])
			}
		}
	}
	if s.deep {
		eachChild(v, func(child *fastjson.Value) { p.pick(s, child) })
	}
}

func eachChild(v *fastjson.Value, visit func(*fastjson.Value)) {
	v.GetObject().Visit(func(_ []byte, member *fastjson.Value) { visit(member) })
	for _, element := range v.GetArray() {
		visit(element)
	}
}

func lastMember(v *fastjson.Value, name string) (found *fastjson.Value) {
	v.GetObject().Visit(func(key []byte, member *fastjson.Value) {
		if string(key) == name {
			found = member
		}
	})
	return found
}
