package join

import (
	"github.com/millrace-engine/millrace/internal/column"
)

// restatement is how far a [Regular] has got in giving its current rows: first the left's, with their pairs, and then
// those of the right that stand alone.
type restatement struct {
	input, next int
	rows        column.Batch
}

// Restate implements [operators.Restater].
func (r *Regular) Restate() { r.restating = new(restatement) }

func (r *Regular) restateSome() (more bool, err error) {
	if len(r.walkers) > 0 {
		r.walk(left)
		if err := r.test(); err != nil {
			return false, err
		}
		for i, id := range r.pairs[left] {
			partner := r.pairs[right][i]
			r.emitPair(id, partner, column.Insert, r.sides[left].copies(id)*r.sides[right].copies(partner))
		}
		return true, nil
	}
	at := r.restating
	s := r.sides[at.input]
	switch {
	case at.next < s.Len():
		r.restateRows(s, at)
	case at.input == left:
		at.input, at.next = right, 0
	default:
		r.restating = nil
	}
	return r.restating != nil, nil
}

// restateRows emits those of a side's next rows that stand alone, and starts the left's on the way to their partners.
func (r *Regular) restateRows(s *side, at *restatement) {
	var linked []int32
	for ; at.next < s.Len() && len(linked) < column.BatchRows; at.next++ {
		if id := int32(at.next); s.Linked(id) {
			if linked = append(linked, id); s.alone && s.Notes[s.shownNote][id] > 0 {
				r.emitAlone(at.input, id, column.Insert, s.Notes[s.shownNote][id])
			}
		}
	}
	if at.input == left && r.Kind.Pairs() {
		at.rows.Select(&column.Batch{Columns: s.Store.Columns}, linked)
		r.sift(&at.rows)
		r.probe(&at.rows, r.usable, column.Gather(nil, linked, r.usable))
	}
}
