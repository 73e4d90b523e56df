package join

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
	"github.com/millrace-engine/millrace/windowing"
)

// side is what a regular join keeps of one input.
//
// The rows of an updating input are stored once each, with a count. It is below zero while a retraction waits for its
// row, which cancels it. Under a TTL that row may have expired instead, so such a retraction is ignored.
type side struct {
	Input
	*rowstore.Store
	counted  bool // Equal rows are stored once.
	presence bool // Only whether a row is there counts, as on the right of a semi join.
	alone    bool // Its rows can be in the output without a partner.
	plain    bool // Its -U and +U stay so in the output, as no row with NULLs can come between them.

	// The places of the notes that it has.
	countNote   int
	matchesNote int // How many rows of the other side it pairs with.
	shownNote   int // How many copies of it are in the output alone.
	writtenNote int // When it last arrived. It is the last note, so that a job can gain or lose its TTL.
	expiry      windowing.Timers[int32]

	retracted, inserted delta
	moves               []move // By id, for the rows of the batch in hand.
}

// delta is the rows that a batch, once netted, takes out or puts in.
type delta struct {
	retracts  bool
	rows, ids []int32
}

type move struct {
	copies  int32
	change  column.Change
	pending bool
}

func newSide(spec Spec, input int) (*side, rowstore.Shape) {
	s := &side{Input: spec.Inputs[input], presence: input == right && !spec.Kind.Pairs(), alone: spec.Kind.showsAlone(input),
		plain: spec.Kind == Inner, retracted: delta{retracts: true}}
	s.counted = s.Updating || s.presence
	notes := 0
	if s.counted {
		s.countNote, notes = notes, notes+1
	}
	if s.alone {
		s.matchesNote, s.shownNote, notes = notes, notes+1, notes+2
	}
	if s.TTLMillis > 0 {
		s.writtenNote, notes = notes, notes+1
	}
	return s, rowstore.Shape{Columns: s.Input.Columns, Keys: len(spec.NullSafe), Notes: notes, Distinct: s.counted}
}

// copies returns how many times a row counts.
func (s *side) copies(id int32) int64 {
	if !s.counted {
		return 1
	}
	return s.visible(s.Notes[s.countNote][id])
}

func (s *side) visible(count int64) int64 {
	if s.presence {
		count = min(count, 1)
	}
	return max(count, 0)
}

// moved returns how many copies of a row the batch in hand has put in or taken out, and as what kind of change.
func (s *side) moved(id int32) (int64, column.Change) {
	if !s.counted {
		return 1, column.Insert
	}
	return int64(s.moves[id].copies), s.moves[id].change
}

// apply keeps the given rows of b, which have been added under ids, and works out the deltas.
func (s *side) apply(b *column.Batch, rows, ids []int32, now int64) {
	s.retracted.rows, s.retracted.ids = s.retracted.rows[:0], s.retracted.ids[:0]
	s.inserted.rows, s.inserted.ids = s.inserted.rows[:0], s.inserted.ids[:0]
	if s.TTLMillis > 0 {
		s.stamp(ids, now)
	}
	if s.counted {
		s.net(b, rows, ids)
		return
	}
	s.inserted.rows, s.inserted.ids = append(s.inserted.rows, rows...), append(s.inserted.ids, ids...)
	for _, id := range ids {
		s.Link(id)
	}
}

func (s *side) net(b *column.Batch, rows, ids []int32) {
	s.moves = column.Extend(s.moves, s.Len())
	counts := s.Notes[s.countNote]
	for i, id := range ids {
		m, change, before := &s.moves[id], b.Change(int(rows[i])), counts[id]
		if !m.pending {
			*m = move{pending: true}
		}
		if !change.Retracts() {
			counts[id]++
		} else if before > 0 || s.TTLMillis == 0 {
			counts[id]--
		}
		if m.copies += int32(s.visible(counts[id]) - s.visible(before)); change.Retracts() == (m.copies < 0) {
			m.change = change
		}
	}
	for i, id := range ids {
		if s.moves[id].pending {
			s.conclude(rows[i], id)
		}
	}
}

// conclude files a row by its count, and adds it to a delta if the batch has changed how often it counts.
func (s *side) conclude(row, id int32) {
	switch count := s.Notes[s.countNote][id]; {
	case count == 0:
		s.Free(id)
	case count < 0:
		s.Hold(id)
	case s.Linked(id):
		s.Touch(id)
	default:
		s.Link(id)
	}
	m, d, usual := &s.moves[id], &s.inserted, column.Insert
	if m.pending = false; m.copies < 0 {
		m.copies, d, usual = -m.copies, &s.retracted, column.Delete
	}
	if !s.plain || m.change.Retracts() != d.retracts {
		m.change = usual
	}
	if m.copies > 0 {
		d.rows, d.ids = append(d.rows, row), append(d.ids, id)
	}
}

// stamp restarts the TTL of some rows. A row has one timer from when it is first written until it expires.
func (s *side) stamp(ids []int32, now int64) {
	written := s.Notes[s.writtenNote]
	for _, id := range ids {
		unscheduled := written[id] == 0
		if written[id] = max(now, 1); unscheduled {
			s.schedule(id)
		}
	}
}

func (s *side) schedule(id int32) {
	if s.TTLMillis > 0 {
		s.expiry.Set(s.Notes[s.writtenNote][id]+s.TTLMillis, id)
	}
}

// expire forgets the rows whose time is up. What they have put in the output stays there.
func (s *side) expire(now int64) {
	for id, due := s.expiry.Pop(now); due; id, due = s.expiry.Pop(now) {
		if s.Notes[s.writtenNote][id]+s.TTLMillis > now {
			s.schedule(id)
			continue
		}
		s.Free(id)
		for _, notes := range s.Notes {
			notes[id] = 0
		}
	}
}

func (s *side) compact() {
	if s.Compact() {
		s.expiry, s.moves = windowing.Timers[int32]{}, nil
		for id := range s.Len() {
			s.schedule(int32(id))
		}
	}
}
