package cell

import "github.com/millrace-engine/millrace/internal/column"

// Place is where a value lies in a chunk.
type Place struct {
	Start, End int32
	Special    bool // Its format must look at it: it has escapes, say, or may be NULL.
}

// ReadRun appends the values at places[at], places[at+stride] and so on. It stops at one that is special, may be
// empty or cannot be read, and returns its index, which is len(places) or more if there is none. A loop over one column costs about
// half of what a call for each value does.
func (r *Reader) ReadRun(into *column.Vector, data []byte, places []Place, at, stride int) int {
	for ; at < len(places); at += stride {
		switch r.shortcut {
		case forText:
			at = textRun(into, data, places, at, stride)
		case forIntegers:
			at = integerRun(into, data, places, at, stride, r.greatest)
		case forTimestamps:
			at = r.stamps.run(into, data, places, at, stride)
		}
		if at >= len(places) {
			break
		}
		if p := places[at]; p.Special || p.Start == p.End || r.Read(into, data, int(p.Start), int(p.End)) != nil {
			break
		}
	}
	return at
}

// The runs below stop at the first value that is not of the commonest form, or that needs a slice to grow.

func textRun(into *column.Vector, data []byte, places []Place, at, stride int) int {
	const step, longest = 48, 192 // Beyond that, a call to copy is quicker.
	offsets, out, size := into.Offsets, into.Data[:cap(into.Data)], len(into.Data)
	for ; uint(at) < uint(len(places)) && len(offsets) < cap(offsets); at += stride {
		p := &places[at]
		start, length := int(p.Start), int(p.End-p.Start)
		if p.Special || length > longest || start+length+step > len(data) || size+length+step > len(out) {
			break
		}
		for i, j := start, size; i < start+length; i, j = i+step, j+step {
			from, to := (*[step]byte)(data[i:i+step:i+step]), (*[step]byte)(out[j:j+step:j+step])
			*(*[16]byte)(to[:]) = [16]byte(from[:]) // A larger move would be a call.
			*(*[16]byte)(to[16:]) = [16]byte(from[16:])
			*(*[16]byte)(to[32:]) = [16]byte(from[32:])
		}
		size += length
		offsets = offsets[:len(offsets)+1]
		offsets[len(offsets)-1] = size
	}
	into.Offsets, into.Data = offsets, out[:size]
	return at
}

func integerRun(into *column.Vector, data []byte, places []Place, at, stride int, greatest uint64) int {
	out := into.Ints
	for ; uint(at) < uint(len(places)) && len(out) < cap(out); at += stride {
		p := &places[at]
		start, size := int(p.Start), int(p.End-p.Start)
		if p.Special || uint(size-1) >= 8 || start+8 > len(data) {
			break
		}
		n, ok := leadingDigits(word(data, start), size)
		if !ok || n > greatest {
			break
		}
		out = out[:len(out)+1]
		out[len(out)-1] = int64(n)
	}
	into.Ints = out
	return at
}

// run reads timestamps to the millisecond that share their minute with the last one read.
func (s *stampReader) run(into *column.Vector, data []byte, places []Place, at, stride int) int {
	const (
		marks = 0x000000ff0000ffff // In the last eight bytes, "9:59.123", those that are not digits of the second.
		shape = zeros&^marks | '.'<<32 | ':'<<8
	)
	out := into.Ints
	for ; uint(at) < uint(len(places)) && len(out) < cap(out); at += stride {
		p := &places[at]
		if p.Special || p.End-p.Start != s.minute.size {
			break
		}
		start := int(p.Start)
		value := data[start : start+millisEnd : start+millisEnd]
		digits := word(value, 15)&^0xff ^ shape
		pairs := digits*10 + digits>>8
		second := pairs >> 16 & 0xff
		if (word(value, 0)^s.minute.text[0])|(word(value, 8)^s.minute.text[1])|NotDigits(digits^zeros)|digits&marks != 0 ||
			second > 59 || p.End-p.Start > millisEnd && data[p.End-1] != 'Z' {
			break
		}
		out = out[:len(out)+1]
		out[len(out)-1] = s.minute.ticks + int64(second*1000+pairs>>40&0xff*10+digits>>56)*s.tick[3]
	}
	into.Ints = out
	return at
}
