package dataflow

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/over"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Over computes OVER calls that share a PARTITION BY and an ORDER BY.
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

func (c OverCall) String() string {
	if c.Aggregate == nil {
		return c.Function + list(c.Args)
	}
	return fmt.Sprintf("%s %s", c.Aggregate, c.Frame)
}

var errOverUpdates = errors.New("OVER cannot take rows that are updated or deleted; apply it before the step that updates them")

// Over adds OVER calls to rows that are not Updating. Its columns are the carried ones and then the calls' results.
// In a stream, a row that needs ROWS FOLLOWING or LEAD waits for them, and holds the watermark back meanwhile.
func (n *Node) Over(o Over) (*Node, error) {
	if n = n.Final(); n.Updating {
		return nil, errOverUpdates
	}
	p := &overPlan{Over: o, layout: newLayout(o.Keys), batch: n.job.Batch}
	carried := p.places(o.Carried)
	results := make([]overResult, len(o.Calls))
	for i, call := range o.Calls {
		var err error
		if results[i], err = p.call(call); err != nil {
			return nil, fmt.Errorf("%s: %w", call, err)
		}
	}
	node, output := p.build(n, carried)
	columns := slices.Clone(node.Refs()[:len(carried)])
	for _, result := range results {
		columns = append(columns, result(output))
	}
	return node.project(columns...), nil
}

// overPlan gathers the frames that some calls need.
type overPlan struct {
	Over
	*layout
	batch   bool
	frames  []over.Frame
	extras  []int // The columns that results read beside the carried ones.
	numbers []int // The numbers that they read.
}

// overOutput is the operator's columns, beside the carried ones.
type overOutput struct {
	extras, numbers []*expr.Expr
	frames          [][]*expr.Expr
}

// overResult makes a call's result, once the operator's columns are known.
type overResult func(overOutput) *expr.Expr

func (p *overPlan) build(n *Node, carried []int) (*Node, overOutput) {
	node := &Node{Label: fmt.Sprintf("compute %s over %s in order %s", list(p.Calls), list(p.Keys), p.Order)}
	if len(p.Calls) == 0 {
		node.Label = "order by " + p.Order.String()
	}
	spec := over.Spec{Keys: p.keys, Frames: p.frames, Final: p.batch, Carried: slices.Concat(carried, p.extras)}
	if p.batch && len(p.Order.Keys) == 0 || p.byArrival() && !p.measures(over.Millis) {
		n, node.Exchange, node.Keys = n.project(p.columns...), ByKey, p.keys
	} else {
		n, spec.Order = n.sequenced(p.layout, p.Order, node.Label, p.graceMillis())
		spec.Timed = !p.batch
	}
	spec.Columns, node.State = types.Of(n.Columns), n.holding(node.Label)
	for _, at := range spec.Carried {
		node.Columns = append(node.Columns, n.Columns[at])
	}
	for _, number := range p.numbers {
		spec.Carried = append(spec.Carried, len(n.Columns)+number)
		node.Columns = append(node.Columns, types.Field{Name: numberNames[number], Type: types.BigInt})
	}
	for _, f := range p.frames {
		for _, call := range f.Calls {
			node.Columns = append(node.Columns, types.Field{Name: call.String(), Type: call.Type})
		}
	}
	p.retain(n.job, node, spec)
	return n.then(node), p.output(node.Refs()[len(carried):])
}

func (p *overPlan) output(refs []*expr.Expr) (output overOutput) {
	output.extras, refs = refs[:len(p.extras)], refs[len(p.extras):]
	output.numbers, refs = refs[:len(p.numbers)], refs[len(p.numbers):]
	for _, f := range p.frames {
		output.frames, refs = append(output.frames, refs[:len(f.Calls)]), refs[len(f.Calls):]
	}
	return output
}

// retain gives the node its operator, and says how long that keeps a key.
func (p *overPlan) retain(j *Job, node *Node, spec over.Spec) {
	ttl := p.TTL
	if slices.ContainsFunc(p.frames, func(f over.Frame) bool { return f.End.Offset > 0 }) {
		spec.HoldsWatermark, ttl = spec.Timed && !p.Order.ProcessingTime, KeepForever // Expiry would lose the rows that wait.
	}
	if reach, bounded := p.reachMillis(); bounded && spec.Timed {
		spec.KeepMillis = reach + p.graceMillis() + 1
		node.Frees = fmt.Sprintf("%s after its row", windowing.FormatMillis(spec.KeepMillis-1))
		node.Operator = func(env operators.Env) operators.Operator { return over.New(env, spec) }
		return
	}
	grows := slices.ContainsFunc(p.frames, func(f over.Frame) bool { return f.Start.Unit == over.Unbounded && f.Calls.KeepValues() })
	j.expiring(node, spec.Columns[:spec.Keys], ttl, neverIf(grows), func(env operators.Env) operators.Stateful { return over.New(env, spec) })
}

func (p *overPlan) byArrival() bool { return p.Order.ProcessingTime && len(p.Order.Keys) == 0 }

func (p *overPlan) measures(unit over.Unit) bool {
	return slices.ContainsFunc(p.frames, func(f over.Frame) bool { return f.Start.Unit == unit || f.End.Unit == unit })
}

// reachMillis returns how far back in time the frames go, and false if a result can depend on rows of any age.
func (p *overPlan) reachMillis() (reach int64, bounded bool) {
	for _, f := range p.frames {
		reach = max(reach, -f.Start.Offset)
	}
	return reach, len(p.frames) > 0 && len(p.numbers) == 0 && !p.measures(over.Unbounded) && !p.measures(over.Rows)
}

// graceMillis follows Flink: a bounded frame takes a row from behind the watermark if it is the latest of its key.
// A key is freed after half as long again as its RANGE, and that bounds how far behind.
func (p *overPlan) graceMillis() int64 {
	if reach, bounded := p.reachMillis(); bounded {
		return reach / 2
	}
	if p.measures(over.Unbounded) || slices.ContainsFunc(p.Calls, func(c OverCall) bool { return c.Aggregate == nil }) {
		return 0
	}
	return math.MaxInt64
}
