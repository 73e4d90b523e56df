package dataflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/join"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// JoinKind says which rows a join emits.
type JoinKind = join.Kind

// The kinds of join. The columns of a semi or anti join are the left's, and those of the others are the left's and
// then the right's.
const (
	InnerJoin = join.Inner
	LeftJoin  = join.Left
	RightJoin = join.Right
	FullJoin  = join.Full
	SemiJoin  = join.Semi
	AntiJoin  = join.Anti
)

// Join says which rows of two nodes pair. Every column of both is stored, so drop those that are not needed first.
type Join struct {
	Kind      JoinKind
	Keys      []JoinKey  // With none, the join runs in one partition.
	Condition *expr.Expr // Over the left's columns and then the right's; nil if equal keys are enough.
}

// JoinKey is two expressions of the same type, each over its own side, that are equal in a pair.
type JoinKey struct {
	Left, Right *expr.Expr
	NullSafe    bool // NULL matches NULL.
}

func (k JoinKey) String() string {
	if k.NullSafe {
		return fmt.Sprintf("%s IS NOT DISTINCT FROM %s", k.Left, k.Right)
	}
	return fmt.Sprintf("%s = %s", k.Left, k.Right)
}

// KeepForever is the TTL of a side whose rows never expire, whatever [Settings.StateTTL] is.
const KeepForever time.Duration = -1

// Join adds a regular join with n on the left. Either input can be Updating. The result is Updating if one is, or if
// the kind is neither inner nor semi; but never in batch mode. A side's TTL of 0 stands for [Settings.StateTTL].
//
// A scalar subquery is a left join with its aggregate, whose keys are those that correlate it, or none.
//
// x NOT IN (SELECT y ...) is two anti joins, both with the keys that correlate it. The first also has the key x = y.
// The second has for its right only the column y IS NULL, and the condition that this is true or x IS NULL. The right
// of a semi or anti join keeps equal rows once, so neither is a nested loop.
func (n *Node) Join(right *Node, j Join, leftTTL, rightTTL time.Duration) *Node {
	node, spec := n.job.joinNode("join", [2]*Node{n.Final(), right.Final()}, j, [2]*expr.Expr{})
	node.condition = j.Condition
	var frees [2]string
	for i, ttl := range [2]time.Duration{leftTTL, rightTTL} {
		input := &spec.Inputs[i]
		if ttl = cmp.Or(ttl, n.job.StateTTL); ttl > 0 && !n.job.Batch {
			input.TTLMillis, node.Ticks, node.forgets = max(ttl.Milliseconds(), 1), true, true
		}
		frees[i] = freesRow(input.Updating, input.TTLMillis)
		node.Unbounded = node.Unbounded || input.TTLMillis == 0 && !n.job.Batch
	}
	switch node.Frees = frees[0]; {
	case n.job.Batch:
		node.State, node.Frees = "final "+node.State, "at the end of input"
	case frees[0] != frees[1]:
		node.Frees = fmt.Sprintf("%s on the left, and %s on the right", frees[0], frees[1])
	}
	if node.Updating = spec.Updates(n.job.Batch); spec.Inputs[0].Updating && spec.Inputs[1].Updating {
		node.role = derived
	}
	node.Operator = func(env operators.Env) operators.Operator { return join.NewRegular(env, spec, n.job.Batch) }
	return n.job.add(node)
}

var sideNames = [2]string{"left", "right"}

func freesRow(updating bool, ttlMillis int64) string {
	var causes []string
	if updating {
		causes = append(causes, "when its row is retracted")
	}
	if ttlMillis > 0 {
		causes = append(causes, windowing.FormatMillis(ttlMillis)+" after its row was written")
	}
	return cmp.Or(strings.Join(causes, " or "), "never")
}

// Interval bounds the times of a pair: Right + LowerMillis <= Left <= Right + UpperMillis.
type Interval struct {
	// Left and Right are each side's event time, a timestamp of precision 3 or less. Both are nil for processing time.
	Left, Right              *expr.Expr
	LowerMillis, UpperMillis int64
}

// IntervalJoin adds an inner or outer join, with n on the left, of rows that are close in time. Neither input is
// Updating, nor is the result. Its watermark is held back so that the event times of both sides can still be used.
func (n *Node) IntervalJoin(right *Node, j Join, interval Interval) *Node {
	processingTime, difference := interval.Left == nil, "the difference in processing time"
	if !processingTime {
		difference = fmt.Sprintf("%s - %s", interval.Left, interval.Right)
	}
	name := fmt.Sprintf("interval join, with %s from %d to %d ms,", difference, interval.LowerMillis, interval.UpperMillis)
	node, spec := n.job.joinNode(name, [2]*Node{n, right}, j, [2]*expr.Expr{interval.Left, interval.Right})
	node.Frees, node.Ticks = "when its row's interval has passed", processingTime
	node.Operator = func(env operators.Env) operators.Operator {
		return join.NewInterval(env, spec, interval.LowerMillis, interval.UpperMillis, processingTime)
	}
	return n.job.add(node)
}

// WindowJoin adds a join of any kind, with n on the left, of rows that carry their windows. Neither input is
// Updating, nor is the result. The keys include the equality of window_start, and end is that of window_end. time is
// the type of the time that the windows were over: those over a TIMESTAMP_LTZ close by the job's zone.
func (n *Node) WindowJoin(right *Node, j Join, end JoinKey, time types.Type) *Node {
	j.Keys = append(slices.Clone(j.Keys), end)
	name, clock := "window join", windowing.WallClock{}
	if time.Kind == types.KindTimestampLTZ {
		name, clock.Zone = name+" in "+n.job.Zone.String(), n.job.Zone
	}
	node, spec := n.job.joinNode(name, [2]*Node{n, right}, j, [2]*expr.Expr{end.Left, end.Right})
	node.Frees = "when its window closes"
	node.Operator = func(env operators.Env) operators.Operator { return join.NewWindow(env, spec, clock) }
	return n.job.add(node)
}

// TemporalJoin adds an inner or left join of each row of n, which is not Updating, with the version of a table that
// was valid at the row's event time. The result is not Updating.
//
// The keys are the table's whole primary key and no more: other equalities belong in the condition. Each row of
// versions replaces or deletes the row with its key from versionTime on, and -U rows are ignored. So give it the
// table's own rows, not normalized, and filter them only in the condition, or a filtered row's elder lives on.
func (n *Node) TemporalJoin(versions *Node, j Join, time, versionTime *expr.Expr) *Node {
	name := fmt.Sprintf("temporal join, as of %s by %s,", time, versionTime)
	node, spec := n.job.joinNode(name, [2]*Node{n, versions}, j, [2]*expr.Expr{time, versionTime})
	node.Frees = "when the watermark passes it, but for each key's latest version"
	node.Operator = func(env operators.Env) operators.Operator { return join.NewTemporal(env, spec) }
	return n.job.add(node)
}

// joinNode returns what all joins have in common, as a node that is not yet in the job.
func (j *Job) joinNode(name string, sides [2]*Node, on Join, times [2]*expr.Expr) (*Node, join.Spec) {
	node := &Node{Label: fmt.Sprintf("%s %s on %s", on.Kind, name, list(on.Keys)), Exchange: ByKey, Keys: len(on.Keys),
		Columns: slices.Clone(sides[0].Columns)}
	spec := join.Spec{Kind: on.Kind, Condition: on.Condition}
	var keys [2][]*expr.Expr
	for _, key := range on.Keys {
		keys[0], keys[1], spec.NullSafe = append(keys[0], key.Left), append(keys[1], key.Right), append(spec.NullSafe, key.NullSafe)
	}
	if on.Condition != nil {
		node.Label += " where " + on.Condition.String()
	}
	carried := [2][]*expr.Expr{sides[0].Refs(), sides[1].Refs()}
	if on.Kind.Pairs() {
		node.Columns = append(node.Columns, sides[1].Columns...)
	} else {
		carried[1] = readBy(on.Condition, carried[1], len(carried[0]))
	}
	node.State = node.Label
	for i, side := range sides {
		input := side.joinInput(&spec.Inputs[i], keys[i], carried[i], times[i])
		node.Inputs = append(node.Inputs, input)
		node.State += fmt.Sprintf(", with on the %s %s of %s, as %s", sideNames[i], strings.Join(types.Names(input.Columns), ", "),
			side.tables(), list(spec.Inputs[i].Columns))
	}
	return node, spec
}

// readBy returns the columns that a condition reads, and nil for the others. To it, they are numbered from first.
func readBy(condition *expr.Expr, columns []*expr.Expr, first int) []*expr.Expr {
	read := make([]*expr.Expr, len(columns))
	if condition != nil {
		for i := range condition.Columns() {
			if i >= first {
				read[i-first] = columns[i-first]
			}
		}
	}
	return read
}

// joinInput returns a node with the keys and then whatever else the join needs, each once, and describes it in input.
func (n *Node) joinInput(input *join.Input, keys, carried []*expr.Expr, time *expr.Expr) *Node {
	columns := slices.Clone(keys)
	place := func(e *expr.Expr) int {
		if e == nil {
			return -1
		}
		if at := slices.IndexFunc(columns, e.Equal); at >= 0 {
			return at
		}
		columns = append(columns, e)
		return len(columns) - 1
	}
	for _, e := range carried {
		input.Carried = append(input.Carried, place(e))
	}
	input.Time = place(time)
	input.Columns, input.Updating = types.Of(fieldsOf(columns)), n.Updating
	return n.project(columns...)
}
