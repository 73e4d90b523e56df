package plan

import (
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
)

// Join pairs the rows of two inputs. Its columns are the left's and then, unless it is a semi or anti join, the
// right's. What kind of step runs it follows from its [Pairing].
type Join struct {
	Kind      dataflow.JoinKind
	Condition *expr.Expr       // Over the left's columns and then the right's; nil for TRUE.
	TTL       [2]time.Duration // Of each side, as [dataflow.Node.Join] takes them.
	AsOf      *AsOf
}

// AsOf makes a join temporal: its right input is the versions of a table's rows.
type AsOf struct {
	Time        int   // The left's event time.
	VersionTime int   // The right's.
	Key         []int // The right's columns that tell whose version a row is.
}

// Pairing is a join's condition, taken apart.
type Pairing struct {
	Keys []dataflow.JoinKey
	Rest []*expr.Expr // Over both sides.

	// End is the place in Keys of window_end, if the sides are in the same windows; otherwise -1.
	End int
	// Interval is set if the condition bounds the difference of two time attributes, which are the columns Times.
	// Untimed is then Rest without those bounds.
	Interval *dataflow.Interval
	Times    [2]int
	Untimed  []*expr.Expr
}

// Pairing takes the condition apart.
func (j Join) Pairing(left, right *Node) Pairing {
	p := Pairing{End: -1}
	for _, condition := range Conjuncts(j.Condition) {
		if key, ok := KeyOf(condition, len(left.Columns)); ok {
			p.Keys = append(p.Keys, key)
		} else {
			p.Rest = append(p.Rest, condition)
		}
	}
	if j.AsOf != nil {
		return p
	}
	equates := func(role Role) int {
		return slices.IndexFunc(p.Keys, func(key dataflow.JoinKey) bool {
			mine, theirs := left.Describe(key.Left), right.Describe(key.Right)
			return mine.Role == role && theirs.Role == role && mine.Clock == theirs.Clock
		})
	}
	if equates(WindowStart) >= 0 {
		p.End = equates(WindowEnd)
	}
	if p.End < 0 && j.Kind.Pairs() {
		p.findInterval(Conjuncts(j.Condition), left, right)
	}
	return p
}

// KeyOf takes apart a condition that equates something of the first width columns with something of the others.
func KeyOf(condition *expr.Expr, width int) (key dataflow.JoinKey, ok bool) {
	key.NullSafe = condition.Function() == "IS NOT DISTINCT FROM"
	if condition.Function() != "=" && !key.NullSafe || !condition.Deterministic() {
		return key, false
	}
	for side := range 2 {
		mine, theirs := condition.Args[side], condition.Args[1-side]
		if SideOf(mine, width) == LeftSide && SideOf(theirs, width) == RightSide && mine.Type.Equal(theirs.Type) {
			key.Left, key.Right = mine, Shift(theirs, -width)
			return key, true
		}
	}
	return key, false
}

// The sides of a join.
const (
	LeftSide = iota
	RightSide
	NoOneSide
)

// SideOf says whose columns an expression reads, when the left has width of them.
func SideOf(e *expr.Expr, width int) int {
	switch used := Used(e); {
	case len(used) == 0:
		return NoOneSide
	case used[len(used)-1] < width:
		return LeftSide
	case used[0] >= width:
		return RightSide
	}
	return NoOneSide
}

// Pads reports whether the join can give NULLs in place of a row of one side.
func (j Join) Pads(side int) bool {
	return j.Kind == dataflow.FullJoin || j.Kind == [...]dataflow.JoinKind{dataflow.RightJoin, dataflow.LeftJoin}[side]
}

func (j Join) columns(inputs []*Node) []Column {
	p, columns := j.Pairing(inputs[0], inputs[1]), []Column(nil)
	for side, input := range inputs {
		switch {
		case side == RightSide && !j.Kind.Pairs():
		case p.End >= 0 && !j.Pads(side):
			columns = append(columns, held(input.Columns, true)...)
		case p.Interval != nil:
			columns = append(columns, timedBy(input.Columns, p.Times[side])...)
		case j.AsOf != nil && side == LeftSide:
			columns = append(columns, timedBy(input.Columns, j.AsOf.Time)...)
		default:
			columns = append(columns, held(input.Columns, false)...)
		}
	}
	return columns
}
