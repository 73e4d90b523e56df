package join

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
	"github.com/millrace-engine/millrace/internal/types"
)

// prober pairs rows of one side with the chains of the other, about a batch of pairs at a time.
type prober struct {
	walkers []walker
	pairs   [2][]int32 // The pairs in hand: the id of each one's row, by input.
	slots   []int32

	condition *expr.Filter
	sources   []source
	used      []int // The columns that the condition reads, which alone are copied for it.
	sides     [2]*rowstore.Store
	tested    *column.Batch
}

// walker is a row on its way down a chain.
type walker struct{ row, at int32 }

func newProber(condition *expr.Expr, sources []source, sides [2]*rowstore.Store) prober {
	p := prober{sources: sources, sides: sides, tested: column.NewBatch(typesOf(sources, sides))}
	if condition != nil {
		p.condition, p.used = expr.CompileFilter(condition), slices.Collect(condition.Columns())
	}
	return p
}

func typesOf(sources []source, sides [2]*rowstore.Store) []types.Type {
	columns := make([]types.Type, len(sources))
	for i, from := range sources {
		if columns[i] = types.Boolean; from.place >= 0 {
			columns[i] = sides[from.input].Columns[from.place].Type
		}
	}
	return columns
}

// probe starts the given rows of b, which are stored under ids, down the other side's chains of their keys.
func (p *prober) probe(b *column.Batch, rows, ids []int32) {
	other := p.sides[1-b.Input]
	p.slots = other.Find(p.slots, b, rows)
	for i, slot := range p.slots {
		if first := other.First(slot); first != rowstore.None {
			p.walkers = append(p.walkers, walker{ids[i], first})
		}
	}
}

// walk lists the next pairs of the walkers, which are rows of the given input. They all advance together, so that
// the cache misses of their chains overlap.
func (p *prober) walk(input int) {
	other, steps := p.sides[1-input], max(1, column.BatchRows/len(p.walkers))
	own, found, unfinished := p.pairs[input][:0], p.pairs[1-input][:0], p.walkers[:0]
	for _, w := range p.walkers {
		for step := 0; step < steps && w.at != rowstore.None; step++ {
			own, found = append(own, w.row), append(found, w.at)
			w.at = other.Next(w.at)
		}
		if w.at != rowstore.None {
			unfinished = append(unfinished, w)
		}
	}
	p.pairs[input], p.pairs[1-input], p.walkers = own, found, unfinished
}

// test keeps the pairs in hand that meet the condition.
func (p *prober) test() error {
	if p.condition == nil {
		return nil
	}
	count, room, kept := len(p.pairs[left]), pairsInBatch(p.sides), 0
	for first := 0; first < count; first += room {
		p.tested.Reset()
		p.tested.Len = min(room, count-first)
		for _, i := range p.used {
			from := p.sources[i]
			p.tested.Columns[i].AppendRows(p.sides[from.input].Columns[from.place], p.pairs[from.input][first:][:p.tested.Len])
		}
		passed, err := p.condition.Select(p.tested)
		if err != nil {
			return err
		}
		for _, ids := range p.pairs {
			column.Gather(ids[:kept], ids[first:], passed)
		}
		kept += len(passed)
	}
	p.pairs = [2][]int32{p.pairs[left][:kept], p.pairs[right][:kept]}
	return nil
}
