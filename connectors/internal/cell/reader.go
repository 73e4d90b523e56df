// Package cell reads and writes one scalar value of a text format. It adds to package text the fast paths that
// formats live on, and the spellings that files have and SQL does not. Start at [Reader] and [Writer].
package cell

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// shortcut is the fast path of a type, which reads its commonest spelling and declines the rest.
type shortcut uint8

const (
	noShortcut shortcut = iota
	forText
	forBooleans
	forIntegers
	forTimestamps
	forDoubles
	forDecimals
)

// Reader reads values of one scalar type. It belongs to one goroutine.
type Reader struct {
	shortcut shortcut
	greatest uint64 // Of an integer.
	stamps   stampReader

	typ      types.Type
	parse    text.Parser
	spelling Spelling
}

// NewReader returns a reader of t. Bytes are in base64, and an interval is its count of milliseconds or months.
func NewReader(t types.Type, zone *time.Location, spelling Spelling) Reader {
	if t.Kind == types.KindIntervalMillis || t.Kind == types.KindIntervalMonths {
		t = types.BigInt
	}
	r := Reader{typ: t, parse: text.NewParser(t, zone), spelling: spelling}
	switch {
	case t.IsText():
		r.shortcut = forText
	case spelling.exact: // The shortcuts below do not check what they drop.
	case t.IsBinary():
		r.parse = parseBase64
	case t.Kind == types.KindBoolean:
		r.shortcut = forBooleans
	case t.IsInteger():
		_, greatest := t.IntegerRange()
		r.shortcut, r.greatest = forIntegers, uint64(greatest)
	case t.IsTimestamp():
		r.shortcut, r.stamps = forTimestamps, newStampReader(t, zone)
	case spelling.point == ",": // The shortcuts below take a dot for the point.
	case t.Kind == types.KindDouble:
		r.shortcut = forDoubles
	case t.Kind == types.KindDecimal:
		r.shortcut = forDecimals
	}
	return r
}

// Read appends the value in data[start:end], or appends nothing and says why not. The rest of data is there so that
// whole words can be loaded. The caller checks that text is UTF-8.
func (r *Reader) Read(into *column.Vector, data []byte, start, end int) error {
	switch r.shortcut {
	case forText:
		into.Data = AppendRange(into.Data, data, start, end)
		into.EndString()
		return nil
	case forBooleans: // The length says which it must be, so no branch depends on the value.
		if size := end - start; uint(size-4) < 2 && [4]byte(data[start:]) == booleanStarts[size-4] && data[end-1] == 'e' {
			into.Bools = append(into.Bools, size == 4)
			return nil
		}
	case forIntegers:
		if size := end - start; uint(size-1) < 8 && start+8 <= len(data) {
			if n, ok := leadingDigits(word(data, start), size); ok && n <= r.greatest {
				into.Ints = append(into.Ints, int64(n))
				return nil
			}
		}
		if n, ok := longInteger(data, start, end, r.greatest); ok {
			into.Ints = append(into.Ints, n)
			return nil
		}
	case forTimestamps:
		if ticks, ok := r.stamps.read(data[start:end]); ok {
			into.Ints = append(into.Ints, ticks)
			return nil
		}
	case forDoubles, forDecimals:
		if r.readFraction(into, data[start:end]) {
			return nil
		}
	}
	return r.readAnySpelling(into, data[start:end])
}

var booleanStarts = [2][4]byte{{'t', 'r', 'u', 'e'}, {'f', 'a', 'l', 's'}}

// ShortText is how many bytes [AppendRange] moves at once, if data has that many from start on.
const ShortText = 32

// AppendRange adds data[start:end] to dst. For short text it moves a fixed number of bytes, which costs neither a
// call nor a guess at the length.
func AppendRange(dst, data []byte, start, end int) []byte {
	n := len(dst)
	if end-start > ShortText || start+ShortText > len(data) || n+ShortText > cap(dst) {
		return append(dst, data[start:end]...)
	}
	moved := [ShortText]byte(data[start : start+ShortText : start+ShortText]) // By way of a copy, the compiler knows that the two do not overlap.
	*(*[ShortText]byte)(dst[n : n+ShortText : n+ShortText]) = moved
	return dst[:n+end-start]
}

const (
	ones  = 0x0101010101010101
	zeros = '0' * ones
)

// word loads eight bytes. Here and on other hot paths, giving a slice a fixed capacity saves four instructions.
func word(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at : at+8 : at+8]) }

// NotDigits sets the top bit of the first byte of a word that is not a digit, and of none before it.
func NotDigits(w uint64) uint64 {
	w ^= zeros
	return (w + (0x80-10)*ones | w) & (0x80 * ones)
}

// leadingDigits returns the number in the first size bytes of a word, from one to eight.
func leadingDigits(w uint64, size int) (n uint64, ok bool) {
	shift := uint(-8*size) & 63
	n = w << shift & (0x0f * ones)
	n = n * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	n = n * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return n * (10000<<32 + 1) >> 32, NotDigits(w)<<shift == 0
}

func longInteger(data []byte, start, end int, greatest uint64) (int64, bool) {
	sign := int64(1)
	if start < end && data[start] == '-' {
		sign, start = -1, start+1
	}
	if start == end || end-start > 19 || start+8 > len(data) {
		return 0, false
	}
	first := (end-start-1)%8 + 1
	n, ok := leadingDigits(word(data, start), first)
	for at := start + first; ok && at < end; at += 8 {
		var more uint64
		more, ok = leadingDigits(word(data, at), 8)
		n = n*1e8 + more
	}
	return sign * int64(n), ok && n <= greatest
}

var powersOfTen = [...]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// readFraction reads a number such as -12.75, if it is short enough to need no rounding.
func (r *Reader) readFraction(into *column.Vector, value []byte) bool {
	sign := int64(1)
	if len(value) > 0 && value[0] == '-' {
		sign, value = -1, value[1:]
	}
	n, whole := fractionDigits(value)
	switch scale := max(len(value)-whole-1, 0); {
	case whole == 0:
		return false
	case r.shortcut == forDoubles && whole+scale <= 15: // Both operands are exact, so the quotient is rounded once.
		into.Floats = append(into.Floats, math.Copysign(float64(n)/float64(powersOfTen[scale]), float64(sign)))
	case r.shortcut == forDecimals && scale <= r.typ.Scale && whole+r.typ.Scale <= min(18, r.typ.Precision):
		into.Decimals = append(into.Decimals, decimal.FromInt(sign*n*powersOfTen[r.typ.Scale-scale]))
	default:
		return false
	}
	return true
}

// fractionDigits returns the digits on both sides of a point as one number, and how many come before the point. That
// is 0 if the value has anything else.
func fractionDigits(value []byte) (n int64, whole int) {
	if uint(len(value)-1) < 8 && cap(value) >= 8 {
		w := word(value, 0)
		whole = min(bits.TrailingZeros64(NotDigits(w))/8, len(value))
		before := uint64(1)<<(8*whole) - 1
		digits, ok := leadingDigits(w&before|w>>8&^before, max(whole, len(value)-1))
		if !ok || whole < len(value) && value[whole] != '.' {
			return 0, 0
		}
		return int64(digits), whole
	}
	whole = len(value)
	for i, c := range value {
		switch {
		case c-'0' <= 9:
			n = n*10 + int64(c-'0')
		case c == '.' && whole == len(value):
			whole = i
		default:
			return 0, 0
		}
	}
	return n, whole
}

func parseBase64(into *column.Vector, value []byte) error {
	data, err := base64.StdEncoding.AppendDecode(into.Data, value)
	if err != nil {
		return fmt.Errorf("%s is not base64", text.Quote(value))
	}
	into.Data = data
	into.EndString()
	return nil
}
