package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// A sketch is exact up to maxExactHashes values, and then a HyperLogLog with a standard error of 0.8%.
const (
	maxExactHashes = 1024
	registerBits   = 14
	registerCount  = 1 << registerBits
	maxRegister    = 64 - registerBits + 1
)

// sketch estimates how many distinct hashes it has seen. Its estimate depends only on that set, not on order or on
// merging, and takes no pass over the registers: an updating aggregate asks after every batch, and retracts by
// asking again.
type sketch struct {
	hashes []uint64 // In order, until there are too many.
	dense  *registers
}

type registers struct {
	values    [registerCount]uint8
	histogram [maxRegister + 1]int32
}

func (r *registers) raise(at uint64, value uint8) {
	if old := r.values[at]; value > old {
		r.values[at] = value
		r.histogram[old]--
		r.histogram[value]++
	}
}

func (s *sketch) add(hash uint64) {
	if s.dense != nil {
		s.dense.raise(hash>>(64-registerBits), uint8(min(bits.LeadingZeros64(hash<<registerBits)+1, maxRegister)))
	} else if at, found := slices.BinarySearch(s.hashes, hash); !found {
		if s.hashes = slices.Insert(s.hashes, at, hash); len(s.hashes) > maxExactHashes {
			s.densify()
		}
	}
}

func (s *sketch) densify() {
	if s.dense == nil {
		s.dense = new(registers)
		s.dense.histogram[0] = registerCount
		for _, hash := range s.hashes {
			s.add(hash)
		}
		s.hashes = nil
	}
}

// estimate uses Ertl's estimator, which needs no table of corrections.
func (s *sketch) estimate() int64 {
	if s.dense == nil {
		return int64(len(s.hashes))
	}
	var harmonic float64
	for _, count := range slices.Backward(s.dense.histogram[1:]) {
		harmonic = (harmonic + float64(count)) / 2
	}
	empty := float64(s.dense.histogram[0]) / registerCount
	sigma := empty
	for weight := 1.0; empty > 1e-20 && empty < 1; weight *= 2 {
		empty *= empty
		sigma += empty * weight
	}
	return int64(math.Round(registerCount * registerCount / (2 * math.Ln2 * (harmonic + registerCount*sigma))))
}

// cardinality is APPROX_COUNT_DISTINCT. A partial is the hashes, or else the registers, which are longer.
type cardinality struct {
	sketches []sketch
	chosen   []*column.Vector
	hashes   []uint64
}

func bindCardinality(r Request) *Call {
	call := bindCount(r)
	call.reversal = reversal{instead: distinct(bindCount(r))} // A sketch cannot forget, so retraction counts exactly.
	call.partial = types.Bytes
	call.create = func() accumulator { return &cardinality{chosen: column.NewVectors([]types.Type{call.Arg.Type})} }
	return call
}

func (c *cardinality) grow(slots int) { c.sketches = column.Extend(c.sketches, slots) }

func (c *cardinality) reset() {
	clear(c.sketches)
	c.sketches = c.sketches[:0]
}

func (c *cardinality) add(slots, rows []int32, values *column.Vector) error {
	c.chosen[0].Reset()
	c.chosen[0].AppendRows(values, rows)
	c.hashes = column.Hash(c.hashes, c.chosen, len(rows))
	for i, slot := range slots {
		c.sketches[slot].add(c.hashes[i])
	}
	return nil
}

func (c *cardinality) combine(slots, rows []int32, partials *column.Vector) error {
	for i, slot := range slots {
		s, partial := &c.sketches[slot], partials.Bytes(int(rows[i]))
		if len(partial) < registerCount {
			for hash := range slices.Chunk(partial, 8) {
				s.add(binary.LittleEndian.Uint64(hash))
			}
			continue
		}
		s.densify()
		for at, value := range partial {
			s.dense.raise(uint64(at), value)
		}
	}
	return nil
}

func (c *cardinality) export(slots []int32, into *column.Vector) {
	for _, slot := range slots {
		s := &c.sketches[slot]
		if s.dense != nil {
			into.Data = append(into.Data, s.dense.values[:]...)
		}
		for _, hash := range s.hashes {
			into.Data = binary.LittleEndian.AppendUint64(into.Data, hash)
		}
		into.EndString()
	}
}

func (c *cardinality) result(slots []int32, into *column.Vector) error {
	for _, slot := range slots {
		into.Ints = append(into.Ints, c.sketches[slot].estimate())
	}
	return nil
}
