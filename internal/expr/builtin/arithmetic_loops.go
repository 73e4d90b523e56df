package builtin

import (
	"math"
	"math/bits"

	"github.com/millrace-engine/millrace/internal/column"
)

// The loops of the arithmetic operators are written out, since a call for each row would cost more than the work.

// integers is the operands of an operator. Each of its methods returns the first row that fails, or -1.
type integers struct {
	results, a, b   []int64
	maskA, maskB    int
	nulls           column.Bitmap
	least, greatest int64
}

func (v integers) add() int {
	for row := range v.results {
		result, ok := checkedAdd(v.a[row&v.maskA], v.b[row&v.maskB])
		if v.results[row] = result; v.fails(row, result, ok) {
			return row
		}
	}
	return -1
}

func (v integers) subtract() int {
	for row := range v.results {
		result, ok := checkedSubtract(v.a[row&v.maskA], v.b[row&v.maskB])
		if v.results[row] = result; v.fails(row, result, ok) {
			return row
		}
	}
	return -1
}

func (v integers) multiply() int {
	for row := range v.results {
		result, ok := checkedMultiply(v.a[row&v.maskA], v.b[row&v.maskB])
		if v.results[row] = result; v.fails(row, result, ok) {
			return row
		}
	}
	return -1
}

func (v integers) divide() int {
	if v.maskB == 0 && v.b[0] > 0 {
		d := newDivisor(v.b[0])
		for row := range v.results {
			v.results[row] = d.quotient(v.a[row&v.maskA])
		}
		return -1
	}
	for row := range v.results {
		a, b := v.a[row&v.maskA], v.b[row&v.maskB]
		if b != 0 && (b != -1 || a != v.least) {
			v.results[row] = a / b
		} else if !v.nulls.Has(row) {
			return row
		}
	}
	return -1
}

func (v integers) remainder() int {
	if v.maskB == 0 && v.b[0] > 0 {
		d := newDivisor(v.b[0])
		for row := range v.results {
			a := v.a[row&v.maskA]
			v.results[row] = a - d.quotient(a)*int64(d.value)
		}
		return -1
	}
	for row := range v.results {
		if b := v.b[row&v.maskB]; b != 0 {
			v.results[row] = v.a[row&v.maskA] % b
		} else if !v.nulls.Has(row) {
			return row
		}
	}
	return -1
}

func (v *integers) fails(row int, result int64, ok bool) bool {
	return (!ok || result < v.least || result > v.greatest) && !v.nulls.Has(row)
}

func checkedAdd(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (a^sum)&(b^sum) >= 0
}

func checkedSubtract(a, b int64) (int64, bool) {
	difference := a - b
	return difference, (a^b)&(a^difference) >= 0
}

func checkedMultiply(a, b int64) (int64, bool) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return int64(lo), int64(hi)-a>>63&b-b>>63&a == int64(lo)>>63
}

// divisor divides by a positive constant with a multiplication, whose estimate is short by one at most.
type divisor struct{ value, reciprocal uint64 }

func newDivisor(value int64) divisor { return divisor{uint64(value), math.MaxUint64 / uint64(value)} }

func (d divisor) quotient(n int64) int64 {
	sign := n >> 63
	size := uint64(n ^ sign - sign)
	estimate, _ := bits.Mul64(size, d.reciprocal)
	_, exact := bits.Sub64(size-estimate*d.value, d.value, 0)
	return int64(estimate+1-exact) ^ sign - sign
}

func addFloats(results, a, b []float64, maskA, maskB int) {
	for row := range results {
		results[row] = a[row&maskA] + b[row&maskB]
	}
}

func subtractFloats(results, a, b []float64, maskA, maskB int) {
	for row := range results {
		results[row] = a[row&maskA] - b[row&maskB]
	}
}

func multiplyFloats(results, a, b []float64, maskA, maskB int) {
	for row := range results {
		results[row] = a[row&maskA] * b[row&maskB]
	}
}

func divideFloats(results, a, b []float64, maskA, maskB int) {
	for row := range results {
		results[row] = a[row&maskA] / b[row&maskB]
	}
}

func remainderFloats(results, a, b []float64, maskA, maskB int) {
	for row := range results {
		results[row] = math.Mod(a[row&maskA], b[row&maskB])
	}
}
