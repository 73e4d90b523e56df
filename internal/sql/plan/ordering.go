package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// Order is the keys of an ORDER BY.
type Order []dataflow.SortKey

// Map returns the order with its values rewritten.
func (o Order) Map(rewrite func(*expr.Expr) *expr.Expr) Order {
	return Map(o, func(key dataflow.SortKey) dataflow.SortKey {
		key.Value = rewrite(key.Value)
		return key
	})
}

// Time returns the time attribute of n by which the order first rises, or -1 if it does not.
func (o Order) Time(n *Node) int {
	if len(o) == 0 || o[0].Descending || !IsColumn(o[0].Value) || !n.Describe(o[0].Value).IsTime() {
		return -1
	}
	return Used(o[0].Value)[0]
}

// Sort gives rows in some order.
type Sort struct {
	Carried []int
	Order   Order
}

func (s Sort) columns(inputs []*Node) []Column {
	return At(timedBy(inputs[0].Columns, s.Order.Time(inputs[0])), s.Carried)
}

// Rank numbers the rows of each partition in some order, and keeps those with some numbers. Its columns are the
// carried ones and then, if it is Numbered, the number. LIMIT is a Rank with no partitions.
type Rank struct {
	Carried     []int
	PartitionBy []*expr.Expr
	Order       Order
	Function    dataflow.RankFunction
	First, Last int64 // From 1, both included. First is 1 if Last is [dataflow.NoLimit].
	Numbered    bool
	TTL         time.Duration // As [dataflow.Rank] has it.
}

// Deduplicates reports whether the rank keeps a row of each partition by a time attribute of its input.
func (r Rank) Deduplicates(input *Node) bool {
	return r.Function == dataflow.ByRowNumber && r.First == 1 && r.Last == 1 && len(r.PartitionBy) > 0 &&
		len(r.Order) == 1 && input.Describe(r.Order[0].Value).IsTime()
}

// ByWindow reports whether the rank numbers rows window by window.
func (r Rank) ByWindow(input *Node) bool {
	return r.Function == dataflow.ByRowNumber && InWindows(Map(r.PartitionBy, input.Describe))
}

func (r Rank) columns(inputs []*Node) []Column {
	input := inputs[0]
	columns := held(input.Columns, r.ByWindow(input))
	if !r.ByWindow(input) && (r.Last == dataflow.NoLimit || r.Deduplicates(input)) {
		columns = timedBy(input.Columns, r.Order.Time(input))
	}
	if r.Deduplicates(input) && !r.ByWindow(input) {
		switch key, time := r.Order[0], input.Describe(r.Order[0].Value); {
		case !key.Descending && time.IsProcessingTime():
			columns = input.Columns // The first row to arrive is passed on at once.
		case key.Descending && time.IsEventTime():
			columns[Used(key.Value)[0]] = Column{time.Field, LatestTime, time.Clock}
		}
	}
	if columns = At(columns, r.Carried); r.Numbered {
		columns = append(columns, plainColumns(types.Field{Name: strings.ToLower(r.Function.String()), Type: types.BigInt})...)
	}
	return columns
}

// Over computes, for each row, functions of the rows round it in its partition. Its columns are the carried ones and
// then the calls.
type Over struct {
	Carried     []int
	PartitionBy []*expr.Expr
	Order       Order
	Calls       []OverCall
	TTL         time.Duration // As [dataflow.Over] has it.
}

// OverCall is a call and the column that it makes.
type OverCall struct {
	dataflow.OverCall
	Result types.Field
}

// Map returns the call with its arguments rewritten.
func (c OverCall) Map(rewrite func(*expr.Expr) *expr.Expr) OverCall {
	if c.Args = Map(c.Args, rewrite); c.Aggregate != nil {
		c.Aggregate = c.Aggregate.Map(rewrite)
	}
	return c
}

func (o Over) columns(inputs []*Node) []Column {
	return append(At(timedBy(inputs[0].Columns, o.Order.Time(inputs[0])), o.Carried),
		Map(o.Calls, func(call OverCall) Column { return Column{Field: call.Result} })...)
}

// Match is MATCH_RECOGNIZE. Its columns are the keys and then the measures, and Names names them all. The planner
// fills in the order of Spec.
type Match struct {
	Spec  dataflow.Match
	Order Order
	Names []string
}

func (m Match) columns(inputs []*Node) []Column {
	columns := Map(slices.Concat(m.Spec.Keys, m.Spec.Measures), func(e *expr.Expr) Column { return Column{Field: types.Field{Type: e.Type}} })
	for i, name := range m.Names {
		columns[i].Name = name
	}
	time := m.Order.Time(inputs[0])
	for i, measure := range m.Spec.Measures {
		if term, ok := measure.ColumnIndex(); ok && time >= 0 && m.Spec.Terms[term].Kind == dataflow.MatchTime {
			c := &columns[len(m.Spec.Keys)+i]
			c.Role, c.Clock = RowTime, inputs[0].Columns[time].Clock
		}
	}
	return columns
}
