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
