package plan

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// Column is one of a node's columns, and what it means for time. A column keeps that meaning only while it is
// passed on unchanged.
type Column struct {
	types.Field
	Role  Role
	Clock Clock // What the column's time, or its window, goes by.
}

// Role is what a column says about its row's time.
type Role uint8

// The roles. Those of a window are in the order of the columns that it adds.
const (
	Plain Role = iota
	RowTime
	LatestTime // The event time by which each key's last row was kept. Of all steps, only windows can go by it.
	WindowStart
	WindowEnd
	WindowTime
)

// Clock is a kind of time.
type Clock uint8

// The clocks.
const (
	EventWall    Clock = iota // A TIMESTAMP in the data.
	EventInstant              // A TIMESTAMP_LTZ in the data.
	Processing
)

// Type returns the type of the clock's readings.
func (c Clock) Type() types.Type {
	if c == EventWall {
		return types.Timestamp(3)
	}
	return types.TimestampLTZ(3)
}

func eventClock(t types.Type) Clock {
	if t.Kind == types.KindTimestampLTZ {
		return EventInstant
	}
	return EventWall
}

// IsTime reports whether a stream can be ordered or joined by the column's time: in Flink's words, is a time attribute.
func (c Column) IsTime() bool { return c.Role == RowTime || c.Role == WindowTime }

// SuitsWindows reports whether a stream can be put in windows by the column.
func (c Column) SuitsWindows() bool { return c.IsTime() || c.Role == LatestTime }

// IsProcessingTime reports whether the column stands for the clock.
func (c Column) IsProcessingTime() bool { return c.IsTime() && c.Clock == Processing }

// IsEventTime reports whether the rows' watermark is for the column.
func (c Column) IsEventTime() bool { return c.IsTime() && c.Clock != Processing }

// IsBound reports whether the column describes its row's window.
func (c Column) IsBound() bool { return c.Role >= WindowStart }

func (c Column) plain() Column { return Column{Field: c.Field} }

// Describe returns the column that an expression over n makes.
func (n *Node) Describe(e *expr.Expr) Column {
	if index, ok := e.ColumnIndex(); ok {
		return n.Columns[index]
	}
	c := Column{Field: types.Field{Type: e.Type}}
	if e.Function() == "PROCTIME" {
		c.Role, c.Clock = RowTime, Processing
	}
	return c
}

// Find returns the place of the first column with a role, or -1.
func Find(columns []Column, role Role) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.Role == role })
}

// InWindows reports whether rows that agree on these columns are in the same window.
func InWindows(columns []Column) bool {
	return Find(columns, WindowStart) >= 0 && Find(columns, WindowEnd) >= 0
}

// held returns columns as they are after their rows have been held back, which only a window's bounds survive, and
// only if the rows are let go window by window. The clock can be read at any time.
func held(columns []Column, byWindow bool) []Column {
	return Map(columns, func(c Column) Column {
		if byWindow && c.IsBound() || c.Role == RowTime && c.Clock == Processing {
			return c
		}
		return c.plain()
	})
}

// timedBy returns columns as they are after a step that lets rows go by the time in one of them, or in none for -1.
func timedBy(columns []Column, time int) []Column {
	timed := held(columns, false)
	if time >= 0 {
		timed[time] = Column{columns[time].Field, RowTime, columns[time].Clock}
	}
	return timed
}

func plainColumns(fields ...types.Field) []Column {
	return Map(fields, func(f types.Field) Column { return Column{Field: f} })
}
