package frame

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

// JoinKind says what becomes of a row with no match.
type JoinKind string

// The kinds of join. Semi and Anti keep the left rows that have a match, and that have none.
const (
	Inner      JoinKind = "INNER"
	LeftOuter  JoinKind = "LEFT"
	RightOuter JoinKind = "RIGHT"
	FullOuter  JoinKind = "FULL"
	Semi       JoinKind = "EXISTS"
	Anti       JoinKind = "NOT EXISTS"
)

// Left is a column of the frame that is joined to another, for the condition of [Frame.JoinOn].
func Left(name string) Column { return Col("left$").Field(name) }

// Right is a column of the other frame.
func Right(name string) Column { return Col("right$").Field(name) }

// Join pairs the rows that agree in some columns, which the result has once. It keeps both frames' rows for as long as
// [StateTTL] says.
func (f Frame) Join(other Frame, kind JoinKind, names ...string) Frame {
	return f.join(other, kind, "", agree(names), names)
}

// JoinOn pairs the rows that meet a condition over [Left] and [Right]. If that bounds the difference between their event
// times, only the rows within the bounds are kept. A right column whose name is taken gets the suffix _right.
func (f Frame) JoinOn(other Frame, kind JoinKind, condition Column) Frame {
	return f.join(other, kind, "", condition, nil)
}

// Lookup is an Inner or LeftOuter [Frame.Join] with a bounded table that is read once, when the job starts. It keeps
// the rows' event time, and holds none of them unless they can be retracted.
func (f Frame) Lookup(table Frame, kind JoinKind, names ...string) Frame {
	return f.join(table, kind, "FOR SYSTEM_TIME AS OF PROCTIME()", agree(names), names)
}

func agree(names []string) Column {
	condition := Lit(true)
	for _, name := range names {
		condition = condition.And(Left(name).Eq(Right(name)))
	}
	return condition
}

func (f Frame) join(other Frame, kind JoinKind, version string, condition Column, shared []string) Frame {
	right := ast.Quote(other.view) + " " + version + " AS `right$`"
	if kind == Semi || kind == Anti {
		return f.query("*", "AS `left$` WHERE "+string(kind)+" (SELECT 1 FROM "+right+" WHERE "+condition.text+")")
	}
	var columns []Column
	for _, name := range f.Columns() {
		if slices.Contains(shared, name) && (kind == RightOuter || kind == FullOuter) {
			columns = append(columns, Call("COALESCE", Left(name), Right(name)).As(name))
		} else {
			columns = append(columns, Left(name))
		}
	}
	for _, name := range other.Columns() {
		if !slices.Contains(f.Columns(), name) {
			columns = append(columns, Right(name))
		} else if !slices.Contains(shared, name) {
			columns = append(columns, Right(name).As(name+"_right"))
		}
	}
	return f.query(list(columns, Column.selected), "AS `left$` "+string(kind)+" JOIN "+right+" ON "+condition.text)
}
