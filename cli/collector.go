package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// collector fits Go's garbage collector to a heap that is mostly columns. By default the heap doubles between
// collections, to pay for tracing it, but columns have no pointers to trace.
type collector struct {
	percent   int
	trimmedAt uint64 // The live bytes when memory was last given back.
}

var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		(&collector{percent: usualPercent}).watch()
	}
})

const usualPercent = 100

// watch has adjust called after the next collection, and so after every one.
func (c *collector) watch() {
	type sentinel struct{ _ *int } // With a pointer, it shares its memory with nothing else.
	runtime.AddCleanup(new(sentinel), (*collector).adjust, c)
}

func (c *collector) adjust() {
	defer c.watch()
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	live := heap[0].Value.Uint64()
	if percent := growthPercent(live, heap[1].Value.Uint64()); percent != c.percent {
		c.percent = percent
		debug.SetGCPercent(percent)
	}
	// Growing state leaves behind arrays that are too small to be used again, and Go is slow to give them back.
	const leastBytes = 384 << 20 // Below this, the page faults would cost more than the memory is worth.
	if c.trimmedAt = min(c.trimmedAt, 2*live); live > max(leastBytes, c.trimmedAt+c.trimmedAt/4) {
		c.trimmedAt = live
		debug.FreeOSMemory()
	}
}

// growthPercent is how far a heap may grow before the next collection, given how much of it must be traced.
func growthPercent(liveBytes, tracedBytes uint64) int {
	const leastBytes, leastPercent = 32 << 20, 15
	return int(min(max(100*max(leastBytes, 4*tracedBytes)/max(liveBytes, 1), leastPercent), usualPercent))
}
