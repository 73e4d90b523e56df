package spill

import (
	"math"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Pool is a process's memory budget, as its keyed operators share it. Whether memory is short is read from the heap.
// Who gives way goes by weight, which is how many bytes an operator's state takes when it is saved: in memory it takes
// two to five times that.
type Pool struct {
	budget int64
	heap   func() int64

	operators, paged, weight atomic.Int64
}

// NewPool returns a pool with its own budget, to which the whole heap still counts.
func NewPool(budgetBytes int64) *Pool { return &Pool{budget: budgetBytes, heap: liveHeap} }

// Process returns the pool whose budget is the garbage collector's limit as it first was, or else [DefaultBudget].
var Process = sync.OnceValue(func() *Pool {
	budget := debug.SetMemoryLimit(-1)
	if budget == math.MaxInt64 {
		if known, err := DefaultBudget(); err == nil {
			budget = known
		}
	}
	return NewPool(budget)
})

// DefaultBudget is three quarters of the cgroup's memory, or of the machine's.
func DefaultBudget() (int64, error) {
	available, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	return int64(available / 4 * 3), err
}

// ChunkBytes is the most input that a source should have in a chunk, given how many it works on at once. Each is held
// several times over on its way through the steps.
func (p *Pool) ChunkBytes(workers int) int { return int(max(p.budget/128/int64(workers), 64<<10)) }

// CaptureBytes is how much of a snapshot a task may hold before it writes some.
func (p *Pool) CaptureBytes() int64 { return max(p.budget/32, 1) }

// pressed reports whether the last collection left too little room for state to grow and for the collector to work.
func (p *Pool) pressed() bool { return p.heap() > p.budget/5*3 }

func liveHeap() int64 {
	live := [...]metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live[:])
	return int64(live[0].Value.Uint64())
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
