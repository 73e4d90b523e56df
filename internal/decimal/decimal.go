// Package decimal is exact arithmetic on numbers of up to 38 digits. A value does not know its scale: its type does.
package decimal

import (
	"cmp"
	"math/bits"
)

// Value is an unscaled decimal: a 128-bit integer in two's complement.
type Value struct {
	Lo uint64
	Hi int64
}

// FromInt returns n as an unscaled value.
func FromInt(n int64) Value { return Value{Lo: uint64(n), Hi: n >> 63} }

// Add returns v + w, and false if that passes 128 bits.
func (v Value) Add(w Value) (Value, bool) {
	lo, carry := bits.Add64(v.Lo, w.Lo, 0)
	hi := v.Hi + w.Hi + int64(carry)
	return Value{lo, hi}, (v.Hi^hi)&(w.Hi^hi) >= 0
}

// Compare orders two values of one scale.
func (v Value) Compare(w Value) int {
	if v.Hi != w.Hi {
		return cmp.Compare(v.Hi, w.Hi)
	}
	return cmp.Compare(v.Lo, w.Lo)
}

// Neg returns -v.
func (v Value) Neg() Value {
	lo, borrow := bits.Sub64(0, v.Lo, 0)
	return Value{lo, -v.Hi - int64(borrow)}
}

// Abs returns v without its sign.
func (v Value) Abs() Value {
	if v.Hi < 0 {
		return v.Neg()
	}
	return v
}

// Sign returns -1, 0 or 1.
func (v Value) Sign() int { return v.Compare(Value{}) }

// Int64 returns the unscaled value, and false if it needs more than 64 bits.
func (v Value) Int64() (int64, bool) { return int64(v.Lo), v.Hi == int64(v.Lo)>>63 }

// Fits reports whether v has at most precision digits.
func (v Value) Fits(precision int) bool {
	size := v.Abs()
	return size.Hi >= 0 && size.Compare(powers[precision]) < 0
}

// Rescale moves v from one scale to another, rounding half away from zero. It returns false on overflow.
func (v Value) Rescale(from, to int) (Value, bool) { return v.Round(from, to, HalfUp) }

// Rounding says what becomes of digits that are dropped.
type Rounding uint8

// The roundings.
const (
	HalfUp  Rounding = iota // To the nearest; a half goes away from zero.
	Down                    // Towards zero.
	Floor                   // Towards the lesser.
	Ceiling                 // Towards the greater.
)

// Round moves v from one scale to another, which may be negative. It returns false on overflow.
func (v Value) Round(from, to int, mode Rounding) (Value, bool) {
	switch {
	case from == to || v == Value{}:
		return v, true
	case to-from > maxDigits:
		return Value{}, false
	case to > from:
		return v.times(powers[to-from])
	}
	size, inexact := v.Abs(), false
	for excess := min(from-to, maxDigits+2) - 1; excess > 0; excess -= wordDigits {
		var rest uint64
		size, rest = size.divideByWord(powers[min(excess, wordDigits)].Lo)
		inexact = inexact || rest != 0
	}
	size, digit := size.divideByWord(10)
	outward := mode == Floor && v.Hi < 0 || mode == Ceiling && v.Hi >= 0
	if mode == HalfUp && digit >= 5 || outward && (inexact || digit != 0) {
		size, _ = size.Add(FromInt(1))
	}
	return size.signed(v.Hi < 0), true
}

func (v Value) signed(negative bool) Value {
	if negative {
		return v.Neg()
	}
	return v
}

const (
	maxDigits  = 38
	wordDigits = 19 // The greatest power of ten in 64 bits.
)

// powers holds the powers of ten.
var powers = func() (all [maxDigits + 1]Value) {
	all[0] = FromInt(1)
	for i := 1; i < len(all); i++ {
		all[i], _ = all[i-1].times(FromInt(10))
	}
	return all
}()
