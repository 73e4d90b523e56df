package avro

import (
	"encoding/binary"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// maxDepth is how deep the records of a schema that contains itself may nest.
const maxDepth = 1000

// maxValues is how many fields and items one record may have. It takes no bytes to write many a one.
const maxValues = 1 << 24

// reader decodes values. After one that does not fit its column it goes on, so that the next record can be found.
// After bytes that are no value at all it stops, and only returns zeros.
type reader struct {
	data    []byte
	fault   connectors.Fault
	stopped bool
	depth   int
	steps   int // How many more records and items there may be. They can take no bytes, so those are no bound.
	values  int // Of the record in hand. A long symbol counts as several.
}

func newReader(data []byte) reader { return reader{data: data, steps: 16*len(data) + 1024} }

func (r *reader) stop(cause string) {
	if !r.stopped {
		r.data, r.stopped, r.fault = nil, true, connectors.Fault{Cause: cause}
	}
}

func (r *reader) misfit(n *node, into *column.Vector, cause string, args ...any) {
	if into.AppendNull(); r.fault.Cause == "" {
		r.fault = connectors.Fault{Column: n.path, Cause: fmt.Sprintf(cause, args...)}
	}
}

func (r *reader) number() int64 {
	value, size := binary.Varint(r.data)
	if size <= 0 {
		r.stop("it ends in the middle of a number, or has one that is too long")
		return 0
	}
	r.data = r.data[size:]
	return value
}

var zeros [8]byte

func (r *reader) take(size int64) (value []byte) {
	if size < 0 || size > int64(len(r.data)) {
		r.stop("it ends in the middle of a value")
		return zeros[:]
	}
	value, r.data = r.data[:size], r.data[size:]
	return value
}

func (r *reader) bytes() []byte { return r.take(r.number()) }

// choice reads which of some things follows, and reports false if it is none of them.
func (r *reader) choice(among int) (int64, bool) {
	choice := r.number()
	if choice < 0 || choice >= int64(among) {
		r.stop(fmt.Sprintf("it names choice %d of a union or an enum that has %d", choice, among))
	}
	return choice, !r.stopped
}

func (r *reader) step() bool {
	if r.steps, r.values = r.steps-1, r.values+1; r.steps < 0 || r.depth > maxDepth || r.values > maxValues {
		r.stopAtLimit()
	}
	return !r.stopped
}

func (r *reader) stopAtLimit() {
	switch {
	case r.depth > maxDepth:
		r.stop(fmt.Sprintf("it nests too deeply: the limit is %d records", maxDepth))
	case r.values > maxValues:
		r.stop(fmt.Sprintf("it has more than the limit of %d values", maxValues))
	default:
		r.stop("it has too many empty items")
	}
}

// record adds a row to some columns.
func (r *reader) record(n *node, into []*column.Vector) {
	if n.kind == unionKind { // Flink's files have records that could be null, and never are.
		if choice, valid := r.choice(len(n.children)); !valid || n.children[choice].kind != recordKind {
			r.stop("the whole record is null")
			return
		}
		n = n.children[n.branch]
	}
	r.depth, r.values = r.depth+1, r.values+len(n.children)+len(n.absent)
	for i := 0; i < len(n.children) && (i > 0 || r.step()) && !r.stopped; i++ {
		if target := n.targets[i]; target >= 0 {
			r.value(n.children[i], into[target])
		} else {
			r.skip(n.children[i])
		}
	}
	r.depth--
	for _, place := range n.absent {
		into[place].AppendNull()
	}
}

func (r *reader) value(n *node, into *column.Vector) {
	switch n.kind {
	case unionKind:
		if choice, valid := r.choice(len(n.children)); valid {
			r.value(n.children[choice], into)
		}
	case nullKind:
		if n.misfit == nil {
			into.AppendNull()
		} else {
			r.skip(n.children[0])
			r.misfit(n, into, "%v", n.misfit)
		}
	case booleanKind:
		into.Bools = append(into.Bools, r.take(1)[0] != 0)
	case numberKind:
		r.appendNumber(n, r.number(), into)
	case floatKind:
		into.Floats = append(into.Floats, float64(math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))))
	case doubleKind:
		into.Floats = append(into.Floats, math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))))
	case bytesKind:
		r.appendBytes(n, r.bytes(), into)
	case fixedKind:
		r.appendBytes(n, r.take(int64(n.size)), into)
	case enumKind:
		if choice, valid := r.choice(len(n.symbols)); valid {
			into.AppendString(n.symbols[choice])
			r.values += len(n.symbols[choice]) / 8
		}
	case recordKind:
		r.record(n, into.Children)
	case arrayKind:
		r.items(func() { r.value(n.children[0], into.Children[0]) })
		into.EndList()
	case mapKind:
		r.items(func() {
			r.appendBytes(n, r.bytes(), into.Children[0])
			r.value(n.children[0], into.Children[1])
		})
		into.EndList()
	}
}

// items calls read for each item of an array or a map.
func (r *reader) items(read func()) {
	for count := r.number(); count != 0; count = r.number() {
		if count < 0 {
			count = -count
			r.number() // The size of the block.
		}
		for ; count != 0 && r.step(); count-- {
			read()
		}
	}
}

func (r *reader) skip(n *node) {
	switch n.kind {
	case unionKind:
		if choice, valid := r.choice(len(n.children)); valid {
			r.skip(n.children[choice])
		}
	case booleanKind:
		r.take(1)
	case numberKind, enumKind:
		r.number()
	case floatKind:
		r.take(4)
	case doubleKind:
		r.take(8)
	case bytesKind:
		r.bytes()
	case fixedKind:
		r.take(int64(n.size))
	case recordKind:
		r.record(n, nil)
	case arrayKind, mapKind:
		r.items(func() {
			if n.kind == mapKind {
				r.bytes()
			}
			r.skip(n.children[0])
		})
	}
}

func (r *reader) appendNumber(n *node, written int64, into *column.Vector) {
	switch value, fits := n.convert(written); {
	case !fits:
		r.misfit(n, into, "%d is out of range for %s", written, into.Type)
	case into.Layout == column.Ints:
		into.Ints = append(into.Ints, value)
	case into.Type.Kind == types.KindFloat:
		into.Floats = append(into.Floats, float64(float32(value)))
	default:
		into.Floats = append(into.Floats, float64(value))
	}
}

func (r *reader) appendBytes(n *node, value []byte, into *column.Vector) {
	switch {
	case n.isDecimal:
		unscaled, fits := readDecimal(value)
		if fits {
			unscaled, fits = unscaled.Rescale(n.scale, into.Type.Scale)
		}
		if fits && unscaled.Fits(into.Type.Precision) {
			into.Decimals = append(into.Decimals, unscaled)
		} else {
			r.misfit(n, into, "the number is out of range for %s", into.Type)
		}
	case into.Type.IsText() && !utf8.Valid(value):
		r.misfit(n, into, "%s is not valid UTF-8; declare the column as BYTES", text.Quote(value))
	default:
		into.AppendBytes(value)
	}
}

// readDecimal reads a big-endian number in two's complement.
func readDecimal(value []byte) (_ decimal.Value, fits bool) {
	value = shortest(value)
	var word [16]byte
	if len(value) > len(word) {
		return decimal.Value{}, false
	}
	if len(value) > 0 && value[0] >= 0x80 {
		binary.BigEndian.PutUint64(word[:], math.MaxUint64)
		binary.BigEndian.PutUint64(word[8:], math.MaxUint64)
	}
	copy(word[len(word)-len(value):], value)
	return decimal.Value{Hi: int64(binary.BigEndian.Uint64(word[:])), Lo: binary.BigEndian.Uint64(word[8:])}, true
}

// shortest drops the first bytes of such a number that only repeat its sign.
func shortest(value []byte) []byte {
	for len(value) > 1 && int8(value[0]) == int8(value[1])>>7 {
		value = value[1:]
	}
	return value
}
