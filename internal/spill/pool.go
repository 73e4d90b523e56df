package spill

import (
	"runtime/metrics"
	"sync/atomic"
)

// Pool is a process's memory budget, as its keyed operators share it. Whether memory is short is read from the heap.
// Who gives way goes by weight, which is how many bytes an operator's state takes when it is saved: in memory it takes
// two to five times that.
type Pool struct {
	budget int64
	dir    string

	operators, paged, weight atomic.Int64
}

// NewPool returns a pool whose files go in dir, or if that is empty in the system's temporary folder.
func NewPool(budgetBytes int64, dir string) *Pool { return &Pool{budget: budgetBytes, dir: dir} }

// pressed reports whether the last collection left too little room for state to grow and for the collector to work.
func (p *Pool) pressed() bool {
	live := [...]metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live[:])
	return int64(live[0].Value.Uint64()) > p.budget/5*3
}

// lookBytes is how much input an operator takes between looks at the heap.
func (p *Pool) lookBytes() int { return int(min(p.budget/128, 1<<20)) }

// slight is the weight below which state stays in memory, since all such state together is a small part of the budget.
func (p *Pool) slight() int64 { return p.budget / 16 / p.operators.Load() }

// admits reports whether all state would fit in memory.
func (p *Pool) admits() bool { return p.weight.Load() < p.budget/6 }

// pageBytes is the most that a page should weigh, given that every paged operator may have one loaded.
func (p *Pool) pageBytes() int64 { return max(p.budget/16/p.paged.Load(), 1) }

// gatherBytes is how much input a paged operator gathers before it deals that to the pages' logs.
func (p *Pool) gatherBytes() int { return int(min(p.pageBytes()/2, 16<<20)) }
