package decimal

import (
	"math/big"
	"math/bits"
)

// Each operation here takes its operands at their own scales, rounds the exact result half away from zero to the
// scale that is asked for, and returns false if that passes 128 bits. Only huge intermediate values reach math/big.

// Sum returns a + b, and false on overflow.
func Sum(a Value, aScale int, b Value, bScale, scale int) (Value, bool) {
	exact := max(aScale, bScale)
	if x, y, ok := align(a, aScale, b, bScale); ok {
		if sum, ok := x.Add(y); ok {
			return sum.Rescale(exact, scale)
		}
	}
	sum := a.big(exact - aScale)
	return quotient(sum.Add(sum, b.big(exact-bScale)), big.NewInt(1), scale-exact)
}

// Multiply returns a * b, and false on overflow.
func Multiply(a Value, aScale int, b Value, bScale, scale int) (Value, bool) {
	if product, ok := a.times(b); ok {
		return product.Rescale(aScale+bScale, scale)
	}
	product := a.big(0)
	return quotient(product.Mul(product, b.big(0)), big.NewInt(1), scale-aScale-bScale)
}

// Divide returns a / b, and false on overflow or division by zero.
func Divide(a Value, aScale int, b Value, bScale, scale int) (Value, bool) {
	if b == (Value{}) {
		return Value{}, false
	}
	if x, y, ok := align(a.Abs(), aScale, b.Abs(), bScale+scale); ok && y.Hi == 0 {
		size, rest := x.divideByWord(y.Lo)
		if rest >= y.Lo-rest {
			size, _ = size.Add(FromInt(1))
		}
		return size.signed(a.Hi^b.Hi < 0), true
	}
	return quotient(a.big(0), b.big(0), scale+bScale-aScale)
}

// Remainder returns what is left of a after division by b, with the sign of a, and false on overflow or division
// by zero.
func Remainder(a Value, aScale int, b Value, bScale, scale int) (Value, bool) {
	if b == (Value{}) {
		return Value{}, false
	}
	exact := max(aScale, bScale)
	if x, y, ok := align(a.Abs(), aScale, b.Abs(), bScale); ok && y.Hi == 0 {
		_, rest := x.divideByWord(y.Lo)
		return Value{Lo: rest}.signed(a.Hi < 0).Rescale(exact, scale)
	}
	rest := a.big(exact - aScale)
	return quotient(rest.Rem(rest, b.big(exact-bScale)), big.NewInt(1), scale-exact)
}

// Order compares two values of any scales.
func Order(a Value, aScale int, b Value, bScale int) int {
	x, y, ok := align(a, aScale, b, bScale)
	switch {
	case ok:
		return x.Compare(y)
	case aScale < bScale: // The one that overflowed is the further from zero.
		return a.Sign()
	}
	return -b.Sign()
}

// align brings two values to the greater of their scales.
func align(a Value, aScale int, b Value, bScale int) (x, y Value, ok bool) {
	if aScale < bScale {
		a, ok = a.Rescale(aScale, bScale)
	} else {
		b, ok = b.Rescale(bScale, aScale)
	}
	return a, b, ok
}

func (v Value) times(w Value) (Value, bool) {
	wide, narrow := v.Abs(), w.Abs()
	if narrow.Hi != 0 {
		wide, narrow = narrow, wide
	}
	carry, lo := bits.Mul64(wide.Lo, narrow.Lo)
	over, hi := bits.Mul64(uint64(wide.Hi), narrow.Lo)
	hi, carry = bits.Add64(hi, carry, 0)
	return Value{lo, int64(hi)}.signed(v.Hi^w.Hi < 0), narrow.Hi == 0 && over|carry|hi>>63 == 0
}

// divideByWord divides v, read as unsigned.
func (v Value) divideByWord(divisor uint64) (result Value, rest uint64) {
	if v.Hi == 0 {
		return Value{Lo: v.Lo / divisor}, v.Lo % divisor
	}
	lo, rest := bits.Div64(uint64(v.Hi)%divisor, v.Lo, divisor)
	return Value{lo, int64(uint64(v.Hi) / divisor)}, rest
}

// big returns v with zeros added.
func (v Value) big(zeros int) *big.Int {
	n := big.NewInt(v.Hi)
	return shifted(n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(v.Lo)), zeros)
}

func shifted(n *big.Int, zeros int) *big.Int {
	if zeros <= 0 {
		return n
	}
	return n.Mul(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(zeros)), nil))
}

// quotient returns n / d * 10^shift, and destroys n and d.
func quotient(n, d *big.Int, shift int) (Value, bool) {
	negative := n.Sign()*d.Sign() < 0
	n, d = shifted(n.Abs(n), shift), shifted(d.Abs(d), -shift)
	n.Quo(n.Add(n, new(big.Int).Rsh(d, 1)), d)
	if n.BitLen() > 127 {
		return Value{}, false
	}
	hi := new(big.Int).Rsh(n, 64)
	return Value{n.Sub(n, d.Lsh(hi, 64)).Uint64(), hi.Int64()}.signed(negative), true
}
