package aggregate

import (
	"iter"
	"math"
	"slices"
	"sort"
)

// distribution is how often each number occurs, in order. It is kept in short blocks, so that neither adding a
// number nor finding one by its rank passes over them all.
type distribution struct {
	blocks   []block
	total    int64
	distinct int
	dropped  int // How many low bits of each number are cleared, to bring neighbours together.
}

type block struct {
	points []point
	weight int64
}

type point struct {
	key    int64 // The number's bits, arranged so that they compare as it does.
	weight int64
}

const maxBlockPoints = 256

// ordered turns a float's bits into a key, and a key back into those bits.
func ordered(bits int64) int64 { return bits ^ bits>>63&math.MaxInt64 }

func (p point) value() float64 { return math.Float64frombits(uint64(ordered(p.key))) }

// add changes how often a number occurs. Taking more than there is leaves none.
func (d *distribution) add(value float64, weight int64) {
	if math.IsNaN(value) {
		value = math.NaN()
	}
	key := ordered(int64(math.Float64bits(value+0) >> d.dropped << d.dropped))
	if len(d.blocks) == 0 {
		d.blocks = append(d.blocks, block{})
	}
	in := sort.Search(len(d.blocks)-1, func(i int) bool { return d.blocks[i+1].points[0].key > key })
	b := &d.blocks[in]
	at := sort.Search(len(b.points), func(i int) bool { return b.points[i].key >= key })
	if at == len(b.points) || b.points[at].key != key {
		b.points = slices.Insert(b.points, at, point{key: key})
		d.distinct++
	}
	weight = max(weight, -b.points[at].weight)
	b.weight, d.total = b.weight+weight, d.total+weight
	if b.points[at].weight += weight; b.points[at].weight == 0 {
		b.points = slices.Delete(b.points, at, at+1)
		d.distinct--
	}
	if len(b.points) == 0 {
		d.blocks = slices.Delete(d.blocks, in, in+1)
	} else if len(b.points) > maxBlockPoints {
		d.split(in)
	}
}

func (d *distribution) split(in int) {
	lower := &d.blocks[in]
	upper := block{points: slices.Clone(lower.points[maxBlockPoints/2:])}
	for _, p := range upper.points {
		upper.weight += p.weight
	}
	lower.points, lower.weight = lower.points[:maxBlockPoints/2], lower.weight-upper.weight
	d.blocks = slices.Insert(d.blocks, in+1, upper)
}

func (d *distribution) all() iter.Seq[point] {
	return func(yield func(point) bool) {
		for _, b := range d.blocks {
			for _, p := range b.points {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// coarsen drops at least the given number of bits, and then more until at most limit numbers are distinct. What is
// left depends only on the numbers that were added, not on their order or on merging.
func (d *distribution) coarsen(dropped, limit int) {
	const maxDropped = 51 // One more would turn NaN into infinity.
	for d.dropped < dropped || d.distinct > limit && d.dropped < maxDropped {
		coarser := distribution{dropped: max(dropped, d.dropped+1)}
		for p := range d.all() {
			coarser.add(p.value(), p.weight)
		}
		*d = coarser
	}
}

// at returns the number that has the given rank, from 0 and below the total.
func (d *distribution) at(rank int64) float64 {
	blocks := d.blocks
	for ; rank >= blocks[0].weight; blocks = blocks[1:] {
		rank -= blocks[0].weight
	}
	points := blocks[0].points
	for ; rank >= points[0].weight; points = points[1:] {
		rank -= points[0].weight
	}
	return points[0].value()
}
