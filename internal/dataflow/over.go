package dataflow

import (
	"time"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
)

// Over computes OVER calls that share a PARTITION BY and an ORDER BY. Its method is
//
//	func (n *Node) Over(o Over) (*Node, error)
type Over struct {
	Carried, Keys []*expr.Expr
	Order         Sequence
	Calls         []OverCall
	TTL           time.Duration // 0 for [Settings.StateTTL], or [KeepForever].
}

// OverCall is an aggregate over a frame, or else a function of the row's place in its partition.
type OverCall struct {
	Aggregate *aggregate.Call
	Frame     Frame // For Aggregate alone.

	// Function, without Aggregate, is one of:
	//
	//	ROW_NUMBER(), RANK(), DENSE_RANK()    BIGINT
	//	LAG, LEAD(value[, offset[, default]]) the type of value; offset is a constant integer
	//	NTILE(constant integer)               BIGINT, in batch mode
	//	PERCENT_RANK(), CUME_DIST()           DOUBLE, in batch mode
	Function string
	Args     []*expr.Expr
}

// Frame is the rows that an aggregate covers. Its zero value is SQL's default, RANGE BETWEEN UNBOUNDED PRECEDING AND
// CURRENT ROW, which with no ORDER BY is the whole partition.
type Frame struct {
	Rows       bool // ROWS, not RANGE.
	Start, End Bound
}

// Bound is one end of a frame.
type Bound struct {
	Kind BoundKind
	// Offset is a constant, for Preceding and Following: an integer for ROWS, and for RANGE a number or an interval
	// that can be added to the first key of the order.
	Offset *expr.Expr
}

// BoundKind is where a bound lies.
type BoundKind uint8

// The kinds of bound.
const (
	DefaultBound BoundKind = iota // Unbounded at the start, and CurrentRow at the end.
	Unbounded                     // UNBOUNDED PRECEDING at the start, and UNBOUNDED FOLLOWING at the end.
	Preceding
	CurrentRow
	Following
)
