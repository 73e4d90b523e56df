package dataflow

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// SortKey is one key of an ORDER BY.
type SortKey struct {
	Value      *expr.Expr // Over the input, of a type that can be ordered.
	Descending bool
	NullsFirst bool // Whichever the direction.
}

func (k SortKey) String() string {
	text := k.Value.String()
	if k.Descending {
		text += " DESC"
	}
	switch {
	case k.NullsFirst && k.Descending:
		text += " NULLS FIRST"
	case !k.NullsFirst && !k.Descending:
		text += " NULLS LAST"
	}
	return text
}

// Sequence is the order in which a step sees rows that are not Updating. In a stream, its first key is an event
// time, rising, and a row that is behind the watermark is late. In batch mode any keys will do, or none.
type Sequence struct {
	Keys []SortKey
	// ProcessingTime says that the rows of a stream are in the order of processing time, before any keys.
	ProcessingTime bool
}

func (s Sequence) String() string {
	if s.ProcessingTime {
		return "processing time, then " + list(s.Keys)
	}
	return list(s.Keys)
}

// layout gathers what a keyed step reads: its keys, and then each other expression once.
type layout struct {
	keys    int
	columns []*expr.Expr
}

func newLayout(keys []*expr.Expr) *layout { return &layout{len(keys), slices.Clone(keys)} }

// place returns the column that holds an expression.
func (l *layout) place(e *expr.Expr) int {
	at := slices.IndexFunc(l.columns, e.Equal)
	if at < 0 || !e.Deterministic() {
		at, l.columns = len(l.columns), append(l.columns, e)
	}
	return at
}

func (l *layout) places(exprs []*expr.Expr) []int {
	places := make([]int, len(exprs))
	for i, e := range exprs {
		places[i] = l.place(e)
	}
	return places
}

func (l *layout) order(keys []SortKey) order.By {
	by := make(order.By, len(keys))
	for i, key := range keys {
		by[i] = order.Key{Field: l.place(key.Value), Descending: key.Descending, NullsFirst: key.NullsFirst}
	}
	return by
}

// pick returns a node with some of n's columns.
func (n *Node) pick(places ...int) *Node {
	refs, picked := n.Refs(), make([]*expr.Expr, len(places))
	for i, at := range places {
		picked[i] = refs[at]
	}
	return n.project(picked...)
}

// holding names the state of a step that follows n and holds its rows.
func (n *Node) holding(label string) string {
	return fmt.Sprintf("%s of %s, holding %s as %s", label, n.tables(), types.Names(n.Columns), list(types.Of(n.Columns)))
}

// sorted adds a step that emits n's rows in some order, by key unless it is fused. See [operators.Sorting].
func (n *Node) sorted(node *Node, purpose string, by order.By, graceMillis int64) *Node {
	sorting := operators.Sorting{Columns: types.Of(n.Columns), Order: by, Final: n.job.Batch, GraceMillis: graceMillis}
	node.Label, node.Columns, node.Frees = "sort for "+purpose, n.Columns, "when the watermark reaches its row"
	if node.State = n.holding(node.Label); n.job.Batch {
		node.State, node.Frees = "final "+node.State, "at the end of input"
	}
	node.Operator = func(env operators.Env) operators.Operator { return operators.NewSort(env, sorting) }
	return n.then(node)
}

// sequenced projects a layout, and adds the steps that partition it and put it in sequence. It returns the order of
// the rows; under processing time that starts with a new last column. Further steps are fused to the node.
func (n *Node) sequenced(l *layout, s Sequence, purpose string, graceMillis int64) (*Node, order.By) {
	by := l.order(s.Keys)
	input := n.project(l.columns...)
	if !s.ProcessingTime {
		return input.sorted(&Node{Exchange: ByKey, Keys: l.keys}, purpose, by, graceMillis), by
	}
	by = slices.Insert(by, 0, order.Key{Field: len(l.columns)})
	input = input.stampProcessingTime(l.keys)
	input.Feeds = input.sorted(&Node{}, purpose, by, 0)
	return input.Feeds, by
}

// expiring gives a node whose state event time does not free its operator, with a time to live if there is one.
// frees says what else makes the state shrink, if anything does. The state of a single key is then taken to grow.
func (j *Job) expiring(node *Node, keys []types.Type, ttl time.Duration, frees string, create func(operators.Env) operators.Stateful) {
	var millis int64
	switch ttl = cmp.Or(ttl, j.StateTTL); {
	case j.Batch:
		node.Frees = "at the end of input"
	case ttl > 0:
		millis, node.forgets = max(ttl.Milliseconds(), 1), true
		if node.Frees = fmt.Sprintf("when its key has had no row for %s", windowing.FormatMillis(millis)); frees != "" && frees != never {
			node.Frees = frees + ", or " + node.Frees
		}
	default:
		node.Frees, node.Unbounded = cmp.Or(frees, never), len(keys) > 0 || frees != ""
	}
	node.Operator = func(env operators.Env) operators.Operator { return operators.NewExpiring(env, keys, millis, create) }
}

// never is what frees state that only grows.
const never = "never"

// neverIf is the frees of [Job.expiring] for state that nothing else shrinks, given whether a single key's can grow.
func neverIf(grows bool) string {
	if grows {
		return never
	}
	return ""
}

// Sort emits all rows in sequence, from one partition. A stream must not be Updating. Its columns are the carried ones.
func (n *Node) Sort(carried []*expr.Expr, s Sequence) *Node {
	if !n.job.Batch && !s.ProcessingTime {
		return must(n.Over(Over{Carried: carried, Order: s, TTL: KeepForever})) // Which takes a straggler if that keeps the order.
	}
	l := newLayout(nil)
	places := l.places(carried)
	sorted, _ := n.Final().sequenced(l, s, "order by "+s.String(), 0)
	return sorted.pick(places...)
}
