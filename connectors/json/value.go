package json

import (
	"bytes"
	stdjson "encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// value reads any value into n, or only checks it if n is nil.
func (r *reader) value(n *node, at, depth int) int {
	if n == nil {
		return r.skipValue(at, depth)
	}
	if n.scalar && r.allUTF8 && at+16 <= len(r.data) { // The commonest values need no more than this.
		if value := sixteen(r.data, at); value[0] == '"' {
			if quote := r.marks.Next(at + 1); r.peek(quote) == '"' && n.cell.Read(n.into, r.data, at+1, quote) == nil {
				return quote + 1
			}
		} else if size := countDigits(value); isWholeNumber(value, size) && n.cell.Read(n.into, r.data, at, at+size) == nil {
			return at + size
		}
	}
	if !r.tolerant {
		return r.typedValue(n, at, depth)
	}
	rows := n.into.Len()
	next := r.typedValue(n, at, depth)
	if next == failed { // If it is well formed, it only does not fit its type, and becomes NULL.
		n.into.Truncate(rows)
		n.into.AppendNull()
		next = r.skipValue(at, depth)
	}
	return next
}

func (r *reader) typedValue(n *node, at, depth int) int {
	c, t := r.peek(at), &n.into.Type
	switch {
	case c == '"' && n.scalar:
		value, next := r.string(at)
		return r.scalar(n, value, next)
	case c == '{' && t.Kind == types.KindRow:
		return r.object(n, at, depth)
	case c == '{' && t.IsMap(), c == '[' && t.Kind == types.KindArray:
		return r.list(n, at, depth)
	}
	next := r.skipValue(at, depth)
	switch {
	case next == failed:
		return failed
	case c == 'n':
		n.into.AppendNull()
		return next
	case n.scalar && c != '{' && c != '[':
		return r.scalar(n, r.data[at:next], next)
	case t.IsText():
		return r.scalar(n, r.compact(r.data[at:next]), next)
	}
	return r.fail("%s is not %s", text.Quote(r.data[at:next]), t)
}

func (r *reader) scalar(n *node, value []byte, next int) int {
	switch {
	case next == failed:
		return failed
	case !r.allUTF8 && !utf8.Valid(value):
		return r.fail("%s is not valid UTF-8; convert the input to UTF-8", text.Quote(value))
	}
	if err := n.cell.Read(n.into, value, 0, len(value)); err != nil {
		return r.fail("%v", err)
	}
	return next
}

// compact drops the white space of an array or object that is read as text.
func (r *reader) compact(value []byte) []byte {
	if !bytes.ContainsAny(value, " \t\r\n") {
		return value
	}
	buffer := bytes.NewBuffer(r.unescaped[:0])
	if stdjson.Compact(buffer, value) != nil {
		return value // It has a raw control character in a string, which Flink allows.
	}
	r.unescaped = buffer.Bytes()
	return r.unescaped
}

// list reads an array or a map.
func (r *reader) list(n *node, at, depth int) int {
	closer := r.data[at] + 2 // Each closing bracket is two after its opening one in ASCII.
	at, more := r.firstItem(at, closer)
	for more {
		if closer == '}' {
			name, next := r.key(at)
			if at = r.scalar(n.children[0], name, next); at == failed {
				return failed
			}
		}
		at, more = r.nextItem(r.value(n.children[len(n.children)-1], r.space(at), depth+1), closer)
	}
	if at != failed {
		if closer == '}' {
			r.dropRepeatedKeys(n.into)
		}
		n.into.EndList()
	}
	return at
}

// dropRepeatedKeys keeps the last entry for each key of the map that is being read.
func (r *reader) dropRepeatedKeys(v *column.Vector) {
	keys, first := v.Children[0], v.Offsets[len(v.Offsets)-1]
	order := func(a, b int32) int { return column.Compare(keys, int(a), keys, int(b)) }
	r.entries = column.Sequence(r.entries, first, keys.Len())
	slices.Reverse(r.entries)
	slices.SortStableFunc(r.entries, order)
	kept := slices.CompactFunc(r.entries, func(a, b int32) bool { return order(a, b) == 0 })
	if len(kept) == len(r.entries) {
		return
	}
	slices.Sort(kept)
	for _, child := range v.Children {
		unique := column.New(child.Type)
		unique.AppendRows(child, kept)
		child.Truncate(first)
		child.AppendAll(unique)
	}
}
