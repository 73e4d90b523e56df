package json

import (
	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// blockValues is about how many values are found before they are converted: few enough to stay in the first cache.
const blockValues = 1024

// template is the text of a record with its values left out. One program usually writes a whole input, so that most
// records differ only in their values. Those are read a block at a time, and then a column at a time. Anything else,
// and every bad record, is left to [reader.record].
type template struct {
	gaps   []gap
	tail   literal // From the last value to the next record.
	ending int     // How much of the tail belongs to the record.
	absent []*node // The fields that have no gap.

	places []cell.Place
	misses int // How many times in a row it has fitted few records.
}

// gap is the place of a value.
type gap struct {
	lead  literal // What comes between the value before and this one.
	field *node   // Nil if the value is skipped.
	depth int
}

// records reads some records: a block of them if they fit the template, and otherwise one at a time, for longer and
// longer, so that an input with no regular shape costs little extra.
func (r *reader) records(at int) (next int) {
	const few, longestWait = 4, 8
	t, before := &r.template, len(r.spans.Rows)
	if r.freeForm {
		at = r.between(at)
	}
	if t.misses > 1 || len(t.gaps) == 0 {
		r.learn(at)
	}
	at, end := r.block(at)
	if t.misses = min(t.misses+1, longestWait); len(r.spans.Rows)-before >= few {
		t.misses = 0
	}
	for wait := 1 << t.misses; at < len(r.data) && (wait > 0 || at < end); wait-- {
		at = r.record(at)
	}
	return at
}

// learn makes the template from the record at at, or leaves it with no gaps.
func (r *reader) learn(at int) {
	t := &r.template
	t.gaps, t.absent = t.gaps[:0], t.absent[:0]
	if r.peek(at) != '{' {
		return
	}
	end := r.skipValue(at, 0)
	if end == failed {
		return
	}
	lineEnd, next := scan.Line(r.data[:min(end+len("\r\n"), len(r.data))], end, '\n')
	if r.freeForm {
		next = r.between(end)
	} else if lineEnd != end || r.data[next-1] != '\n' {
		return
	}
	lastValue := at
	if !r.learnObject(r.root, at, 0, &lastValue) || len(t.absent) > 0 && r.failOnMissing {
		t.gaps = t.gaps[:0]
	}
	t.tail.set(r.data[lastValue:next])
	t.ending = end - lastValue
}

// learnObject adds the gaps of a well-formed object. It reports false if a template cannot stand for it.
func (r *reader) learnObject(n *node, at, depth int, lastValue *int) bool {
	t := &r.template
	n.count++
	for at, more := r.firstItem(at, '}'); more; at, more = r.nextItem(at, '}') {
		var k *key
		if k, at = r.unexpectedKey(n, at); at == failed {
			return false
		}
		start, field := r.space(at), k.field
		if len(t.gaps) == blockValues || field != nil && field.readIn == n.count {
			return false
		}
		if at = r.skipValue(start, depth+1); field != nil {
			field.readIn = n.count
		}
		if field != nil && field.into.Type.Kind == types.KindRow && r.data[start] == '{' {
			if !r.learnObject(field, start, depth+1, lastValue) {
				return false
			}
			continue
		}
		t.gaps = column.Resize(t.gaps, len(t.gaps)+1)
		g := &t.gaps[len(t.gaps)-1]
		g.lead.set(r.data[*lastValue:start])
		g.field, g.depth, *lastValue = field, depth+1, at
	}
	for _, child := range n.children {
		if child.readIn != n.count {
			t.absent = append(t.absent, child)
		}
	}
	return true
}

// block reads the records that fit the template, and returns where they end. If one of them is bad, next is at.
func (r *reader) block(at int) (next, end int) {
	t, before := &r.template, len(r.spans.Rows)
	if len(t.gaps) == 0 || !r.allUTF8 {
		return at, at
	}
	t.places = column.Resize(t.places, 2*blockValues)
	used := 0
	for end = at; used < blockValues; used += len(t.gaps) {
		last := r.findValues(end, t.places[used:used+len(t.gaps)])
		if last == failed || !t.tail.isAt(r.data, last) {
			break
		}
		r.spans.Rows = append(r.spans.Rows, scan.Span(end, last+t.ending))
		end = last + len(t.tail.text)
	}
	if !r.convert(t.places[:used]) {
		r.spans.Rows = r.spans.Rows[:before]
		scan.Undo(r.into, r.spans)
		return at, end
	}
	return end, end
}

// findValues checks one record up to the end of its last value.
func (r *reader) findValues(at int, places []cell.Place) int {
	for i := 0; ; i++ {
		if i, at = r.findPlainValues(i, at, places); i == len(places) {
			return at
		}
		g := &r.template.gaps[i]
		if !g.lead.isAt(r.data, at) {
			return failed
		}
		start := at + len(g.lead.text)
		if at = r.skipValue(start, g.depth); at == failed {
			return failed
		}
		first := r.data[start]
		places[i] = cell.Place{Start: int32(start), End: int32(at), Special: first != '-' && first-'0' > 9}
	}
}

// findPlainValues goes on from gap i for as long as values are whole numbers, or strings with no escape. Most time is
// spent here, so it calls nothing.
func (r *reader) findPlainValues(i, at int, places []cell.Place) (stop, next int) {
	data := r.data[:len(r.data):len(r.data)]
	for gaps := r.template.gaps[:len(places)]; uint(i) < uint(len(gaps)); i++ {
		lead := &gaps[i].lead
		start := at + len(lead.text)
		if start+16 > len(data) || !lead.starts(sixteen(data, at)) || len(lead.text) > 16 && !lead.continues(data, at) {
			break
		}
		if value := sixteen(data, start); value[0] == '"' {
			quote := r.marks.Next(start + 1)
			if uint(quote) >= uint(len(data)) || data[quote] != '"' {
				break
			}
			places[i], at = cell.Place{Start: int32(start + 1), End: int32(quote)}, quote+1
		} else if size := countDigits(value); isWholeNumber(value, size) {
			places[i], at = cell.Place{Start: int32(start), End: int32(start + size)}, start+size
		} else {
			break
		}
	}
	return i, at
}

// convert appends the values of a block. It reports false if one does not fit its column.
func (r *reader) convert(places []cell.Place) bool {
	t := &r.template
	for i := range t.gaps {
		g := &t.gaps[i]
		for at := i; g.field != nil && at < len(places); at += len(t.gaps) {
			if g.field.scalar {
				if at = g.field.cell.ReadRun(g.field.into, r.data, places, at, len(t.gaps)); at >= len(places) {
					break
				}
			}
			start := int(places[at].Start)
			if r.data[start-1] == '"' {
				start--
			}
			if r.value(g.field, start, g.depth) == failed {
				return false
			}
		}
	}
	for _, field := range t.absent {
		for range len(places) / len(t.gaps) {
			field.into.AppendNull()
		}
	}
	return true
}
