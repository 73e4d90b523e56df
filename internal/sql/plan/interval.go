package plan

import (
	"math"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// timeBound is what a condition says of the difference between a time attribute of the left and one of the right.
type timeBound struct {
	condition *expr.Expr
	times     [2]int
	lower     int64 // In milliseconds; the least or the greatest int64 where it says nothing.
	upper     int64
}

// findInterval looks for two time attributes whose difference the conditions bound at both ends.
func (p *Pairing) findInterval(conditions []*expr.Expr, left, right *Node) {
	var bounds []timeBound
	for _, condition := range conditions {
		if bound, ok := boundOf(condition, left, right); ok {
			bounds = append(bounds, bound)
		}
	}
	for _, first := range bounds {
		interval, untimed := dataflow.Interval{LowerMillis: math.MinInt64, UpperMillis: math.MaxInt64}, slices.Clone(p.Rest)
		for _, bound := range bounds {
			if bound.times == first.times {
				interval.LowerMillis, interval.UpperMillis = max(interval.LowerMillis, bound.lower), min(interval.UpperMillis, bound.upper)
				untimed = slices.DeleteFunc(untimed, bound.condition.Equal)
			}
		}
		if interval.LowerMillis == math.MinInt64 || interval.UpperMillis == math.MaxInt64 {
			continue
		}
		if !left.Columns[first.times[0]].IsProcessingTime() {
			interval.Left, interval.Right = left.Ref(first.times[0]), right.Ref(first.times[1])
		}
		p.Interval, p.Times, p.Untimed = &interval, first.times, untimed
		return
	}
}

func boundOf(condition *expr.Expr, left, right *Node) (timeBound, bool) {
	operator := condition.Function()
	if Mirrored(operator) == "" {
		return timeBound{}, false
	}
	mine, myOffset := offsetTime(condition.Args[0])
	theirs, theirOffset := offsetTime(condition.Args[1])
	if mine > theirs {
		mine, theirs, myOffset, theirOffset, operator = theirs, mine, theirOffset, myOffset, Mirrored(operator)
	}
	theirs -= len(left.Columns)
	if mine < 0 || mine >= len(left.Columns) || theirs < 0 {
		return timeBound{}, false
	}
	bound, limit := timeBound{condition, [2]int{mine, theirs}, math.MinInt64, math.MaxInt64}, theirOffset-myOffset
	switch operator {
	case "<":
		bound.upper = limit - 1
	case "<=":
		bound.upper = limit
	case ">":
		bound.lower = limit + 1
	case ">=":
		bound.lower = limit
	case "=":
		bound.lower, bound.upper = limit, limit
	}
	a, b := left.Columns[mine], right.Columns[theirs]
	return bound, a.IsTime() && b.IsTime() && a.Clock == b.Clock
}

// Mirrored returns the comparison that means the same with its arguments swapped, or "" for anything but an order
// or an equality.
func Mirrored(operator string) string { return mirrored[operator] }

var mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}

var unitMillis = map[string]int64{"MILLISECOND": 1, "SECOND": 1000, "MINUTE": 60_000, "HOUR": 3_600_000}

// offsetTime takes apart a column plus or minus constant intervals. For anything else the column is -1.
func offsetTime(e *expr.Expr) (column int, millis int64) {
	if index, ok := e.ColumnIndex(); ok {
		return index, 0
	}
	var base, count *expr.Expr
	unit, name := int64(1), e.Function()
	switch {
	case name == "CAST" && e.Type.Kind == e.Args[0].Type.Kind && e.Type.Precision >= e.Args[0].Type.Precision:
		return offsetTime(e.Args[0])
	case name == "TIMESTAMPADD":
		base, count, unit = e.Args[2], e.Args[1], unitMillis[strings.ToUpper(strings.Trim(e.Args[0].String(), "'"))]
	case name == "+" && e.Args[0].Type.Kind == types.KindIntervalMillis:
		base, count = e.Args[1], e.Args[0]
	case (name == "+" || name == "-") && len(e.Args) == 2 && e.Args[1].Type.Kind == types.KindIntervalMillis:
		if base, count = e.Args[0], e.Args[1]; name == "-" {
			unit = -1
		}
	default:
		return -1, 0
	}
	const longest = 1 << 40 // So that no sum of offsets overflows.
	n, constant := IntOf(count)
	if column, millis = offsetTime(base); !constant || unit == 0 || max(n, -n) > longest/max(unit, 1) {
		return -1, 0
	}
	return column, millis + n*unit
}
