package datagen

import (
	"math"
	"math/bits"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// run is some values of a field that follow one another.
type run struct {
	first int64
	count int
	now   time.Time
}

// generator appends a run to a vector.
type generator func(into *column.Vector, rows run)

// field makes the values of a column, or of a part of one.
type field struct {
	generate generator
	bytes    int64 // About how large a value can be.
}

const wordBytes = 8

// spec is a field's type, and where its options are.
type spec struct {
	types.Type
	table  connectors.Table
	prefix string
}

func (s spec) key(name string) string { return s.prefix + "." + name }

func (s spec) fail(name, cause string, args ...any) {
	s.table.Options.Fail(s.key(name), cause, args...)
}

func (s spec) child(name string, t types.Type) spec { return spec{t, s.table, s.key(name)} }

// column returns a top-level field, and how many rows it has.
func (s spec) column() (field, int64) {
	if s.table.Options.Choice(s.key("kind"), "random", "sequence") == "sequence" {
		return s.sequence()
	}
	return s.random(), math.MaxInt64
}

func (s spec) random() field {
	var made field
	switch column.LayoutOf(s.Type) {
	case column.Bools:
		made = s.booleans()
	case column.Ints:
		made = s.intsOrTimes()
	case column.Floats:
		made = s.floats()
	case column.Decimals:
		made = s.decimals()
	case column.Strings:
		made = s.strings()
	case column.Lists:
		made = s.lists()
	case column.Structs:
		made = s.structs()
	}
	if made.bytes > connectors.MaxRecordBytes {
		s.fail("length", "makes a value larger than the limit of %d MiB", connectors.MaxRecordBytes>>20)
		made.bytes = 0
	}
	made.generate = s.withNulls(made.generate)
	return made
}

func (s spec) withNulls(values generator) generator {
	rate, random := s.table.Options.Float(s.key("null-rate"), 0), s.noise("null")
	switch {
	case s.Kind == types.KindNull:
		rate = 1
	case rate == 0:
		return values
	case !(rate > 0 && rate <= 1):
		s.fail("null-rate", "is %v, and must be from 0 to 1", rate)
	}
	return func(into *column.Vector, rows run) {
		present := run{first: rows.first, now: rows.now}
		for i := range int64(rows.count) {
			if random.fraction(rows.first+i) >= rate {
				present.count++
				continue
			}
			if present.count > 0 {
				values(into, present)
			}
			into.AppendNull()
			present.first, present.count = rows.first+i+1, 0
		}
		values(into, present)
	}
}

// noise is a random number for each index: SplitMix64, which can start anywhere.
type noise uint64

func (s spec) noise(purpose string) noise {
	return noise(xxh3.HashString(s.table.Name + "." + s.key(purpose)))
}

func (n noise) word(index int64) uint64 {
	z := uint64(n) + uint64(index)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// upTo returns a number from 0 to greatest.
func (n noise) upTo(index int64, greatest uint64) uint64 {
	word := n.word(index)
	hi, lo := bits.Mul64(word, greatest) // Times greatest + 1, which may not fit a word.
	_, carry := bits.Add64(lo, word, 0)
	return hi + carry
}

// fraction returns a number from 0 up to 1.
func (n noise) fraction(index int64) float64 { return float64(n.word(index)>>11) / (1 << 53) }
