package streamtest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/windowing"
)

// runner is one generation of a rig's job. It does by calls what the engine does with actors and channels.
type runner struct {
	*Rig
	nodes  []*dataflow.Node
	groups state.KeyGroups
	tasks  map[*dataflow.Node][]*task
}

// task is one partition of a node.
type task struct {
	operators.Operator
	journal   *snapshot.Journal // Nil if it has no state.
	watermark int64             // What it last passed on.
}

func newRunner(rig *Rig) (*runner, error) {
	graph := rig.job.Graph()
	r := &runner{Rig: rig, nodes: graph.Nodes, groups: state.KeyGroups(graph.KeyGroups), tasks: map[*dataflow.Node][]*task{}}
	for _, stage := range graph.Stages() {
		head, partitions := stage.Head(), 1
		if _, given := r.watermarks[head]; head.Scan != nil && !given {
			return nil, fmt.Errorf("the source %q is not the rig's; have the steps under test take a stream from NewInput", head.Scan.Table)
		}
		if head.Exchange == dataflow.ByKey {
			partitions = r.partitions
		}
		for _, node := range stage.Nodes {
			for p := range partitions {
				if err := r.start(node, snapshot.Share{State: node.State, Keys: head.Keys, Groups: r.groups, Range: r.groups.Range(p, partitions)}); err != nil {
					return nil, err
				}
			}
		}
	}
	return r, nil
}

func (r *runner) partsOf(node *dataflow.Node) []*messages.Part {
	return slices.DeleteFunc(slices.Clone(r.saved), func(part *messages.Part) bool { return part.State != node.State })
}

func (r *runner) start(node *dataflow.Node, share snapshot.Share) error {
	env := operators.Env{Watermark: windowing.Beginning, Context: r.t.Context(), Now: func() int64 { return r.nowMillis },
		Late: func(*column.Batch, int) error {
			r.late++
			return nil
		}}
	for _, part := range r.partsOf(cmp.Or(node.Feeds, node)) {
		env.Watermark = max(env.Watermark, part.Watermark)
	}
	t := &task{Operator: operators.NewRelay(0)}
	if node.Operator != nil {
		t.Operator = node.Operator(env)
	}
	r.tasks[node] = append(r.tasks[node], t)
	if keyed, isKeyed := t.Operator.(state.Keyed); isKeyed {
		t.journal = &snapshot.Journal{Share: share}
		return share.Restore(env.Context, r.chunks, r.partsOf(node), keyed)
	}
	return nil
}

// forward gives a batch from one partition of a node to all that read it.
func (r *runner) forward(from *dataflow.Node, partition int, b *column.Batch) error {
	for _, node := range r.nodes {
		for place, input := range node.Inputs {
			if input != from || b.Len == 0 {
				continue
			}
			if err := r.deliver(node, place, partition, b); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) deliver(node *dataflow.Node, place, partition int, b *column.Batch) error {
	if node.Exchange == dataflow.Fused {
		return r.push(node, partition, b)
	}
	hashes := make([]uint64, b.Len)
	toAll := place < len(node.Broadcast) && node.Broadcast[place]
	if !toAll {
		hashes = column.Hash(hashes, b.Columns[:node.Keys], b.Len)
	}
	for p := range r.tasks[node] {
		owned, share := r.groups.Range(p, len(r.tasks[node])), new(column.Batch)
		share.Select(b, slices.DeleteFunc(column.Sequence(nil, 0, b.Len), func(row int32) bool {
			return !toAll && !owned.Contains(r.groups.Of(hashes[row]))
		}))
		if share.Input = place; share.Len > 0 {
			if err := r.push(node, p, share); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) push(node *dataflow.Node, partition int, b *column.Batch) error {
	if err := r.tasks[node][partition].Push(b); err != nil {
		return err
	}
	return r.drain(node, partition)
}

func (r *runner) drain(node *dataflow.Node, partition int) error {
	for {
		b, err := r.tasks[node][partition].Next()
		if b != nil && err == nil {
			err = r.forward(node, partition, b)
		}
		if b == nil || err != nil {
			return err
		}
	}
}

// signal tells every task, after those that feed it, of the watermark and the clock.
func (r *runner) signal() error {
	for _, node := range r.nodes {
		for p, t := range r.tasks[node] {
			t.watermark = t.Advance(operators.Signal{Watermark: r.watermarkOf(node, p), Flush: true}).Watermark
			if err := r.drain(node, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) watermarkOf(node *dataflow.Node, partition int) int64 {
	if node.Scan != nil && !r.ended {
		return r.watermarks[node]
	}
	least := windowing.End
	for _, input := range node.Inputs {
		for p, t := range r.tasks[input] {
			if node.Exchange != dataflow.Fused || p == partition {
				least = min(least, t.watermark)
			}
		}
	}
	return least
}

func (r *runner) save(capture *snapshot.Capture) (parts []*messages.Part) {
	for _, node := range r.nodes {
		for _, t := range r.tasks[node] {
			if t.journal != nil {
				parts = append(parts, t.journal.Save(t.Operator.(state.Keyed), capture))
			}
		}
	}
	return parts
}
