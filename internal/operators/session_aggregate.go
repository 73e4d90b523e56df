package operators

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// SessionAggregate aggregates by key over session windows. Its input is the keys, the calls' inputs, the row's gap
// if that varies, and its time. When a session closes it emits the keys, the results, window_start, window_end and
// window_time. A row whose gap is NULL or not positive is in no session.
type SessionAggregate struct {
	progress
	sessionState
	gapMillis int64 // 0 if each row has its own.
	late      func(*column.Batch, int) error

	hashes               []uint64
	all, keys, ids, rows []int32
	merges               []windowing.Merge
	out                  *column.Batch
}

// NewSessionAggregate returns a SessionAggregate with the given output. A gap of 0 is taken from each row.
func NewSessionAggregate(env Env, clock windowing.WallClock, gapMillis int64, grouping aggregate.Grouping, output []types.Type) *SessionAggregate {
	return &SessionAggregate{progress: newProgress(clock, env.Watermark), sessionState: newSessionState(grouping),
		gapMillis: gapMillis, late: env.Late, out: column.NewBatch(output)}
}

// NextEnd implements [Windowed].
func (s *SessionAggregate) NextEnd() int64 { return s.instant(s.sessions.NextEnd()) }

// Push implements [Operator].
func (s *SessionAggregate) Push(b *column.Batch) error {
	keys := b.Columns[:len(s.grouping.Keys)]
	s.hashes, s.all = column.Hash(s.hashes, keys, b.Len), column.Sequence(s.all, 0, b.Len)
	s.keys = s.table.Insert(s.keys, keys, s.hashes, s.all)
	s.ids, s.rows = s.ids[:0], s.rows[:0]
	s.sessions.Expect(s.keys)
	for row, key := range s.keys {
		span, valid := s.spanOf(b, row)
		if !valid {
			continue
		}
		id := s.sessions.Add(key, span, s.judge(b, row), &s.merges)
		if id == 0 {
			if err := s.late(b, row); err != nil {
				return err
			}
			continue
		}
		if len(s.merges) > 0 {
			if err := s.merge(b); err != nil {
				return err
			}
		}
		s.ids, s.rows = append(s.ids, id), append(s.rows, int32(row))
	}
	return s.accumulate(b)
}

func (s *SessionAggregate) spanOf(b *column.Batch, row int) (span windowing.Span, valid bool) {
	times, gap := b.Columns[len(b.Columns)-1], s.gapMillis
	if gap == 0 {
		if gaps := b.Columns[len(b.Columns)-2]; !gaps.IsNull(row) {
			gap = min(gaps.Ints[row], windowing.MaxLengthMillis)
		}
	}
	start := s.clock.Local(times.Ints[row])
	return windowing.Span{StartMillis: start, EndMillis: start + gap}, gap > 0 && !times.IsNull(row)
}

// accumulate adds the rows that have been given a session so far.
func (s *SessionAggregate) accumulate(b *column.Batch) error {
	s.accumulators.Grow(s.sessions.Limit())
	s.changes.TouchAll(s.ids)
	err := s.accumulators.Add(s.ids, s.rows, b.Columns[len(s.grouping.Keys):])
	s.ids, s.rows = s.ids[:0], s.rows[:0]
	return err
}

// merge joins the sessions that a row has bridged, after the rows before it, so that batching changes no result.
func (s *SessionAggregate) merge(b *column.Batch) error {
	if err := s.accumulate(b); err != nil {
		return err
	}
	partials := s.saved.Columns[len(s.grouping.Keys):]
	for _, merge := range s.merges {
		s.saved.Reset()
		s.accumulators.Export([]int32{merge.From}, partials)
		s.changes.Touch(merge.From)
		if err := s.accumulators.Combine([]int32{merge.Into}, s.all[:1], partials); err != nil {
			return err
		}
	}
	s.merges = s.merges[:0]
	return nil
}

// Next implements [Operator].
func (s *SessionAggregate) Next() (*column.Batch, error) {
	s.out.Reset()
	s.ids = s.sessions.Close(s.ids[:0], column.BatchRows, s.local)
	for _, id := range s.ids {
		_, span, _ := s.sessions.Get(id)
		s.appendBounds(s.out, span, 1)
	}
	if len(s.ids) == 0 {
		return nil, s.compact()
	}
	s.changes.TouchAll(s.ids)
	return s.out, s.accumulators.Results(s.ids, s.appendKeys(s.ids, s.out))
}

// sessionState is the open sessions with their keys and accumulators. It is saved as one section, whose rows are the
// keys, the partial aggregates, the session's number, its start and its end; a closed session is a deleted row.
type sessionState struct {
	grouping     aggregate.Grouping
	table        *state.Table
	sessions     windowing.Sessions
	accumulators *aggregate.Accumulators // By session.
	changes      state.Changes
	saved        *column.Batch
	slots        []int32
}

func newSessionState(grouping aggregate.Grouping) sessionState {
	return sessionState{grouping: grouping, table: state.NewTable(grouping.Keys), accumulators: aggregate.NewAccumulators(grouping.Calls),
		saved: column.NewBatch(append(grouping.Partials(), types.BigInt, types.BigInt, types.BigInt))}
}

// appendKeys starts a row for each session, and returns the columns that follow the keys.
func (s *sessionState) appendKeys(ids []int32, into *column.Batch) []*column.Vector {
	s.slots = column.Resize(s.slots, len(ids))
	for i, id := range ids {
		s.slots[i], _, _ = s.sessions.Get(id)
	}
	for i, key := range s.table.Keys {
		into.Columns[i].AppendRows(key, s.slots)
	}
	into.Len += len(ids)
	return into.Columns[len(s.table.Keys):]
}

func (s *sessionState) closed(id int32) bool {
	_, _, open := s.sessions.Get(id)
	return !open
}

// export returns the saved form of some sessions.
func (s *sessionState) export(ids []int32) *column.Batch {
	s.saved.Reset()
	s.accumulators.Export(ids, s.appendKeys(ids, s.saved))
	tail := s.saved.Columns[len(s.saved.Columns)-3:]
	for _, id := range ids {
		_, span, open := s.sessions.Get(id)
		for i, value := range [...]int64{int64(id), span.StartMillis, span.EndMillis} {
			tail[i].Ints = append(tail[i].Ints, value)
		}
		if open {
			s.saved.Changes = append(s.saved.Changes, column.Insert)
		} else {
			s.saved.Changes = append(s.saved.Changes, column.Delete)
		}
	}
	return s.saved
}

// load opens the sessions in some rows of the saved form.
func (s *sessionState) load(b *column.Batch, rows []int32) error {
	keys, tail := b.Columns[:len(s.grouping.Keys)], b.Columns[len(b.Columns)-3:]
	s.slots = s.table.Insert(s.slots, keys, column.Hash(nil, keys, b.Len), rows)
	for i, row := range rows {
		s.slots[i] = s.sessions.Insert(s.slots[i], windowing.Span{StartMillis: tail[1].Ints[row], EndMillis: tail[2].Ints[row]})
	}
	s.accumulators.Grow(s.sessions.Limit())
	return s.accumulators.Combine(s.slots, rows, b.Columns[len(keys):])
}

// compact frees closed sessions and their keys, once they are most of the state.
func (s *sessionState) compact() error {
	if !state.Sparse(s.sessions.Open(), max(s.sessions.Limit(), s.table.Len())) {
		return nil
	}
	compacted := newSessionState(s.grouping)
	open := slices.DeleteFunc(column.Sequence(nil, 0, s.sessions.Limit()), s.closed)
	for ids := range slices.Chunk(open, column.BatchRows) {
		if err := compacted.load(s.export(ids), column.Sequence(nil, 0, len(ids))); err != nil {
			return err
		}
	}
	*s = compacted
	return nil
}

// Save implements [state.Keyed].
func (s *sessionState) Save(saver state.Saver) {
	s.changes.Save(saver, "sessions", s.sessions.Limit(), func(ids []int32, all bool) {
		if all {
			ids = slices.DeleteFunc(ids, s.closed)
		}
		saver.Write(s.export(ids))
	})
}

// Restore implements [state.Keyed].
func (s *sessionState) Restore(section state.Section) error {
	return state.EachLiving(section, func(b *column.Batch) []int64 { return b.Columns[len(b.Columns)-3].Ints }, s.load)
}
