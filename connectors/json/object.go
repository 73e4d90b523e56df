package json

import (
	"fmt"
	"strings"

	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// node reads the values of one column, or of one part of a nested column.
type node struct {
	into     *column.Vector
	readIn   int  // The count of its parent when it was last read; 0 if it never was.
	scalar   bool // cell reads it.
	presence bool // It is [Presence], which no key is read into.
	cell     cell.Reader
	children []*node

	keys  *keys // Of a row.
	count int   // How many objects have been started.

	name      string
	lookalike string // A key that is its name in another letter case.
}

func (f *format) newNode(field types.Field) *node {
	n := &node{name: field.Name, scalar: !field.Type.IsNested(), presence: field.Name == Presence.Name}
	if n.scalar {
		n.cell = cell.NewReader(field.Type, f.zone, f.spelling)
	}
	for _, part := range field.Type.Fields {
		n.children = append(n.children, f.newNode(part))
	}
	if field.Type.Kind == types.KindRow {
		n.keys = newKeys()
		for _, child := range n.children {
			if !child.presence {
				n.keys.declare(child.name).field = child
			}
		}
	}
	return n
}

func (n *node) bind(vectors []*column.Vector) {
	for i, child := range n.children {
		child.into = vectors[i]
		child.bind(vectors[i].Children)
	}
}

// object reads the members of an object into the fields of a row.
func (r *reader) object(n *node, at, depth int) int {
	n.count++
	last, missing := &n.keys.start, len(n.children)
	at, more := r.firstItem(at, '}')
	for more {
		k := last.next
		if k.spelt.isAt(r.data, at) {
			at += len(k.spelt.text)
		} else if k, at = r.unexpectedKey(n, at); at == failed {
			return failed
		}
		last.next, last = k, k
		if field := k.field; field != nil && field.readIn == n.count {
			field.into.Truncate(field.into.Len() - 1) // The last of two equal keys counts.
		} else if field != nil {
			field.readIn = n.count
			missing--
		}
		if at = r.value(k.field, r.space(at), depth+1); at == failed {
			return r.blame(n, k)
		}
		at, more = r.nextItem(at, '}')
	}
	if missing > 0 && at != failed {
		return r.fillMissing(n, at)
	}
	return at
}

func (r *reader) unexpectedKey(n *node, at int) (*key, int) {
	name, next := r.key(at)
	if next == failed {
		return nil, failed
	}
	if k := n.keys.find(name); k != nil {
		return k, next
	}
	if r.spelling.Exact() && (n != r.root || len(r.wanted) == len(r.columns)) { // Only a query of every column would miss it.
		return nil, r.fail("the key %s is new; %s", text.Quote(name), cell.DeclareAdvice)
	}
	for _, child := range n.children {
		if child.readIn == 0 && len(name) == len(child.name) && strings.EqualFold(string(name), child.name) {
			child.lookalike = string(name)
		}
	}
	const longestName = 256
	if len(n.keys.byName) >= maxKeys || len(name) > longestName {
		return &n.keys.other, next
	}
	return n.keys.add(string(name)), next
}

// fillMissing ends a row whose object, which ended before next, lacked some of its fields.
func (r *reader) fillMissing(n *node, next int) int {
	for _, child := range n.children {
		if child.readIn == n.count {
			continue
		}
		if child.presence {
			n.notePresence(child.into)
			continue
		}
		if r.failOnMissing {
			r.fail("the key is missing, and 'json.fail-on-missing-field' is set")
			return r.blame(n, n.keys.byName[child.name])
		}
		child.into.AppendNull()
	}
	return next
}

func (n *node) notePresence(into *column.Vector) {
	for _, child := range n.children {
		if into.Data = append(into.Data, 0); child.readIn == n.count {
			into.Data[len(into.Data)-1] = 1
		}
	}
	into.EndString()
}

// blame says in which member of an object the fault lies. A key that is not declared has no name in messages, since
// whether it is remembered depends on the records before.
func (r *reader) blame(n *node, k *key) int {
	switch {
	case !k.declared:
	case n == r.root:
		r.fault.Column = k.name
	default:
		r.fault.Cause = fmt.Sprintf("field %q: %s", k.name, r.fault.Cause)
	}
	return failed
}
