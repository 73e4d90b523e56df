package windowing

import "math"

// The watermarks before any row, and after the last.
const (
	Beginning int64 = math.MinInt64
	End       int64 = math.MaxInt64
)

// Frontier combines the watermarks of inputs, which are numbered from 0. Its own is the least of those that hold
// it, or when none does, the largest that any reached. It never goes back.
type Frontier struct {
	tree      []int64 // A tournament: leaves in the second half, End for an input that does not hold.
	reached   int64
	watermark int64
}

// NewFrontier returns a frontier at a watermark, with no input holding it.
func NewFrontier(watermark int64) *Frontier {
	return &Frontier{tree: []int64{End, End}, reached: watermark, watermark: watermark}
}

// Hold keeps the frontier from passing an input's watermark.
func (f *Frontier) Hold(input int, watermark int64) { f.set(input, watermark) }

// Release stops an input from holding the frontier, and notes how far it came.
func (f *Frontier) Release(input int, reached int64) {
	f.reached = max(f.reached, reached)
	f.set(input, End)
}

// Held reports whether any input holds the frontier.
func (f *Frontier) Held() bool { return f.tree[1] != End }

// Least returns the least watermark of the inputs that hold the frontier, or [End].
func (f *Frontier) Least() int64 { return f.tree[1] }

// Slowest returns the input that holds the frontier furthest back. Some input must hold it.
func (f *Frontier) Slowest() int {
	node := 1
	for node < len(f.tree)/2 {
		if node *= 2; f.tree[node] != f.tree[1] {
			node++
		}
	}
	return node - len(f.tree)/2
}

// Advance moves the frontier as far as its inputs now allow, and returns its watermark. Changes that belong
// together are all made before it is called.
func (f *Frontier) Advance() int64 {
	if f.Held() {
		f.watermark = max(f.watermark, f.tree[1])
	} else {
		f.watermark = max(f.watermark, f.reached)
	}
	return f.watermark
}

func (f *Frontier) set(input int, watermark int64) {
	for input >= len(f.tree)/2 {
		f.grow()
	}
	node := len(f.tree)/2 + input
	for f.tree[node] = watermark; node > 1; node /= 2 {
		f.tree[node/2] = min(f.tree[node], f.tree[node^1])
	}
}

func (f *Frontier) grow() {
	leaves := f.tree[len(f.tree)/2:]
	f.tree = make([]int64, 4*len(leaves))
	for node := range f.tree {
		f.tree[node] = End
	}
	copy(f.tree[2*len(leaves):], leaves)
	for node := 2*len(leaves) - 1; node > 0; node-- {
		f.tree[node] = min(f.tree[2*node], f.tree[2*node+1])
	}
}
