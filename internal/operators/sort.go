package operators

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Sorting describes a [Sort].
type Sorting struct {
	Columns []types.Type
	Order   order.By // Unless Final, it starts with the time, rising.
	Final   bool     // Hold every row until the input ends.
	// GraceMillis lets through a row that is less than this far behind its watermark. Such a straggler is emitted
	// where it arrived, after all rows up to that watermark, and carries its origin for the next step to judge it by.
	GraceMillis int64
}

// Sort holds rows until the watermark reaches their time, and emits them in order. Rows that tie keep the order of
// their arrival.
type Sort struct {
	Sorting
	late               func(*column.Batch, int) error
	watermark          int64
	reached            int64 // The watermark, or End.
	latest             int64 // Of the times that have been emitted.
	onTime, stragglers sortedRuns
	rows               []int32

	emitting *sortedRuns
	due      []int32
	out      column.Batch
}

// NewSort returns a Sort.
func NewSort(env Env, sorting Sorting) *Sort {
	width := len(sorting.Columns)
	return &Sort{Sorting: sorting, late: env.Late, watermark: env.Watermark, reached: env.Watermark, latest: windowing.Beginning,
		onTime: sortedRuns{rows: state.NewRows(sorting.Columns), by: sorting.Order, timeless: sorting.Final},
		stragglers: sortedRuns{rows: state.NewRows(append(slices.Clone(sorting.Columns), types.BigInt, column.OriginType)),
			by: append(order.By{{Field: width}}, sorting.Order...)}}
}

// Push implements [Operator].
func (s *Sort) Push(b *column.Batch) error {
	if b.Len == 0 {
		return nil
	}
	if s.Final {
		if s.watermark == windowing.End {
			return s.late(b, 0)
		}
		return s.onTime.add(b)
	}
	times := b.Columns[s.Order[0].Field]
	if !b.HasOrigins() && !times.MayHaveNulls() && slices.Min(times.Ints) > s.watermark {
		return s.onTime.add(b)
	}
	s.rows = s.rows[:0]
	for row, millis := range times.Ints {
		switch watermark := b.RowWatermark(row, s.watermark); {
		case !times.IsNull(row) && millis > watermark:
			s.rows = append(s.rows, int32(row))
		case !times.IsNull(row) && watermark-millis < s.GraceMillis:
			s.keepStraggler(b, row, watermark)
		default:
			if err := s.late(b, row); err != nil {
				return err
			}
		}
	}
	s.onTime.rows.Append(b.Columns, s.rows)
	s.onTime.endRun()
	s.stragglers.endRun()
	return nil
}

func (s *Sort) keepStraggler(b *column.Batch, row int, watermark int64) {
	stored := s.stragglers.rows.Columns
	for i, v := range b.Columns {
		stored[i].AppendRow(v, row)
	}
	watermarks, origins := stored[len(b.Columns)], stored[len(b.Columns)+1]
	watermarks.Ints = append(watermarks.Ints, watermark)
	if b.HasOrigins() && !b.Origins.IsNull(row) {
		origins.AppendRow(b.Origins, row)
	} else {
		for _, field := range origins.Children {
			field.AppendNull()
		}
	}
	origins.Children[column.OriginWatermark].Ints[s.stragglers.rows.Add(1)] = watermark
}

// Advance implements [Operator].
func (s *Sort) Advance(signal Signal) Signal {
	// The end of a stream's input is not remembered as a watermark, so that a job can be given more.
	if ended := signal.Watermark == windowing.End; ended == s.Final {
		s.watermark = max(s.watermark, signal.Watermark)
	}
	if s.reached = s.watermark; signal.Watermark == windowing.End {
		s.reached = windowing.End
	}
	return signal
}

// Next implements [Operator].
func (s *Sort) Next() (*column.Batch, error) {
	if len(s.due) == 0 {
		if s.release(); len(s.due) == 0 {
			s.onTime.compact()
			s.stragglers.compact()
			return nil, nil
		}
	}
	rows, stored := s.due[:min(len(s.due), column.BatchRows)], s.emitting.rows
	s.due = s.due[len(rows):]
	from := column.Batch{Columns: stored.Columns[:len(s.Columns)]}
	if s.emitting == &s.stragglers {
		from.Origins = stored.Columns[len(s.Columns)+1]
	}
	s.out.Select(&from, rows)
	for _, row := range rows {
		stored.Free(row)
	}
	if !s.Final {
		s.latest = max(s.latest, s.out.Columns[s.Order[0].Field].Ints[len(rows)-1])
	}
	return &s.out, nil
}

// release finds the next rows that are due. Stragglers wait until no more can come with the same watermark.
func (s *Sort) release() {
	next := s.stragglers.runs.Earliest()
	if s.emitting, s.due = &s.onTime, s.onTime.take(min(s.reached, next)); len(s.due) == 0 && next < s.reached {
		s.emitting, s.due = &s.stragglers, s.stragglers.take(next)
	}
}

// Watermark implements [state.Keyed]. It covers the rows that the end of input released.
func (s *Sort) Watermark() int64 { return max(s.watermark, s.latest) }

const stragglersSection = "stragglers"

// Save implements [state.Keyed].
func (s *Sort) Save(saver state.Saver) {
	s.onTime.rows.Save(saver, "rows")
	s.stragglers.rows.Save(saver, stragglersSection)
}

// Restore implements [state.Keyed].
func (s *Sort) Restore(section state.Section) error {
	if section.Name == stragglersSection {
		return state.Replay(section, s.stragglers.add)
	}
	return state.Replay(section, s.onTime.add)
}
