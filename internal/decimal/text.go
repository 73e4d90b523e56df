package decimal

import (
	"fmt"
	"math"
	"strconv"
)

// Parse reads a number with an optional sign, point and exponent, rounding it half away from zero to scale.
func Parse(text []byte, precision, scale int) (Value, error) {
	n, ok := split(text)
	if !ok {
		return Value{}, fmt.Errorf("%.60q is not a decimal number", string(text))
	}
	v, ok := n.value(scale)
	if !ok || !v.Fits(precision) {
		return Value{}, fmt.Errorf("%.60q does not fit DECIMAL(%d, %d)", string(text), precision, scale)
	}
	return v, nil
}

// Shortest returns the fewest digits that stand for a number of 32 or 64 bits, and their scale, which may be
// negative. It returns false for infinity and NaN.
func Shortest(f float64, bits int) (v Value, scale int, ok bool) {
	var buffer [32]byte
	n, ok := split(strconv.AppendFloat(buffer[:0], f, 'e', -1, bits))
	scale = len(n.fraction) - n.exponent
	v, _ = n.value(scale)
	return v, scale, ok
}

// FromFloat rounds the shortest decimal that stands for f. It returns false on overflow, infinity or NaN.
func FromFloat(f float64, scale int) (Value, bool) {
	v, from, finite := Shortest(f, 64)
	v, fits := v.Rescale(from, scale)
	return v, finite && fits
}

// numeral is the parts of a written number.
type numeral struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func split(text []byte) (n numeral, ok bool) {
	n.negative, text = cutSign(text)
	n.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.fraction, text = cutDigits(text[1:])
	}
	if len(text) > 0 && text[0]|0x20 == 'e' {
		negative, rest := cutSign(text[1:])
		var digits []byte
		if digits, text = cutDigits(rest); len(digits) == 0 {
			return n, false
		}
		for _, digit := range digits {
			n.exponent = min(n.exponent*10+int(digit-'0'), math.MaxInt32)
		}
		if negative {
			n.exponent = -n.exponent
		}
	}
	return n, len(text) == 0 && len(n.whole)+len(n.fraction) > 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

func (n *numeral) digit(place int) byte {
	if place < len(n.whole) {
		return n.whole[place] - '0'
	}
	return n.fraction[place-len(n.whole)] - '0'
}

func (n *numeral) value(scale int) (Value, bool) {
	written, wanted := len(n.whole)+len(n.fraction), len(n.whole)+n.exponent+scale
	kept := min(written, wanted)
	var v Value
	for place := range min(kept, wordDigits) {
		v.Lo = v.Lo*10 + uint64(n.digit(place))
	}
	for place := wordDigits; place < kept; place++ {
		if !v.Fits(maxDigits - 1) {
			return Value{}, false
		}
		v, _ = v.times(powers[1])
		v, _ = v.Add(FromInt(int64(n.digit(place))))
	}
	if kept >= 0 && kept < written && n.digit(kept) >= 5 {
		v, _ = v.Add(FromInt(1))
	}
	return v.signed(n.negative).Rescale(kept, wanted)
}

const zeros = "00000000000000000000000000000000000000"

// Append writes v in plain notation, with exactly scale digits after the point.
func (v Value) Append(dst []byte, scale int) []byte {
	if v.Hi < 0 {
		dst = append(dst, '-')
	}
	var buffer [maxDigits + 2]byte
	digits := v.Abs().appendDigits(buffer[:0])
	whole := len(digits) - scale
	if whole <= 0 {
		return append(append(append(dst, "0."...), zeros[:-whole]...), digits...)
	}
	if dst = append(dst, digits[:whole]...); scale > 0 {
		dst = append(append(dst, '.'), digits[whole:]...)
	}
	return dst
}

// appendDigits writes v, read as unsigned, to an empty slice.
func (v Value) appendDigits(dst []byte) []byte {
	if v.Hi == 0 {
		return strconv.AppendUint(dst, v.Lo, 10)
	}
	high, low := v.divideByWord(powers[wordDigits].Lo)
	dst = append(strconv.AppendUint(dst, high.Lo, 10), zeros[:wordDigits]...)
	for at := len(dst) - 1; low > 0; at, low = at-1, low/10 {
		dst[at] = '0' + byte(low%10)
	}
	return dst
}

// Float returns the float64 nearest to v.
func (v Value) Float(scale int) float64 {
	// Both operands are exact, so their quotient is rounded once.
	if n, ok := v.Int64(); ok && -1<<53 <= n && n <= 1<<53 && scale <= 22 {
		return float64(n) / math.Pow10(scale)
	}
	var buffer [maxDigits + 4]byte
	f, _ := strconv.ParseFloat(string(v.Append(buffer[:0], scale)), 64)
	return f
}
