package column

import "encoding/binary"

// AppendRows copies the given rows of src, in that order. A negative row stands for NULL.
func (v *Vector) AppendRows(src *Vector, rows []int32) {
	for len(rows) > 0 {
		present := 0
		for present < len(rows) && rows[present] >= 0 {
			present++
		}
		v.gather(src, rows[:present])
		for rows = rows[present:]; len(rows) > 0 && rows[0] < 0; rows = rows[1:] {
			v.AppendNull()
		}
	}
}

// Narrow makes v the given rows of src, coded if src is.
func (v *Vector) Narrow(src *Vector, rows []int32) {
	if v.Reset(); src.Dictionary != nil {
		v.Dictionary, v.Codes = src.Dictionary, Gather(v.Codes, src.Codes, rows)
	} else {
		v.AppendRows(src, rows)
	}
}

// AppendRow copies one row of src.
func (v *Vector) AppendRow(src *Vector, row int) { v.AppendRange(src, row, row+1) }

// AppendAll copies every row of src.
func (v *Vector) AppendAll(src *Vector) { v.AppendRange(src, 0, src.Len()) }

// AppendRange copies the rows of src from first up to end.
func (v *Vector) AppendRange(src *Vector, first, end int) {
	if src.Dictionary != nil {
		v.gather(src.Dictionary, src.Codes[first:end])
		return
	}
	if src.MayHaveNulls() {
		shift := v.Len() - first
		for row := first; row < end; row++ {
			if src.IsNull(row) {
				v.Nulls.Add(row + shift)
			}
		}
	}
	switch v.Layout {
	case Bools:
		v.Bools = append(v.Bools, src.Bools[first:end]...)
	case Ints:
		v.Ints = append(v.Ints, src.Ints[first:end]...)
	case Floats:
		v.Floats = append(v.Floats, src.Floats[first:end]...)
	case Decimals:
		v.Decimals = append(v.Decimals, src.Decimals[first:end]...)
	case Strings, Lists:
		shift := v.Offsets[len(v.Offsets)-1] - src.Offsets[first]
		ends := Grow(&v.Offsets, end-first)
		for i, offset := range src.Offsets[first+1 : end+1] {
			ends[i] = offset + shift
		}
		first, end = src.Offsets[first], src.Offsets[end]
		if v.Layout == Strings {
			v.Data = append(v.Data, src.Data[first:end]...)
		}
	}
	for i, child := range v.Children {
		child.AppendRange(src.Children[i], first, end)
	}
}

func (v *Vector) gather(src *Vector, rows []int32) {
	if src.Dictionary != nil {
		v.gatherCoded(src, rows)
		return
	}
	if v.Layout == Lists {
		for _, row := range rows {
			v.AppendRow(src, int(row))
		}
		return
	}
	if src.MayHaveNulls() {
		base := v.Len()
		for i, row := range rows {
			if src.IsNull(int(row)) {
				v.Nulls.Add(base + i)
			}
		}
	}
	switch v.Layout {
	case Bools:
		v.Bools = Gather(v.Bools, src.Bools, rows)
	case Ints:
		v.Ints = Gather(v.Ints, src.Ints, rows)
	case Floats:
		v.Floats = Gather(v.Floats, src.Floats, rows)
	case Decimals:
		v.Decimals = Gather(v.Decimals, src.Decimals, rows)
	case Strings:
		v.gatherStrings(src, rows)
	case Structs:
		for i, child := range v.Children {
			child.gather(src.Children[i], rows)
		}
	}
}

func (v *Vector) gatherCoded(src *Vector, rows []int32) {
	// A flat vector has no use for its Codes, so they serve as scratch.
	codes := Gather(v.Codes[:0], src.Codes, rows)
	v.gather(src.Dictionary, codes)
	v.Codes = codes[:0]
}

func (v *Vector) gatherStrings(src *Vector, rows []int32) {
	const short = 16 // Up to this length two word moves beat a call to copy.
	base, at := len(v.Offsets), len(v.Data)
	v.Offsets = Resize(v.Offsets, base+len(rows))
	ends, starts, end := v.Offsets[base:], src.Offsets, at
	for i, row := range rows {
		end += starts[row+1] - starts[row]
		ends[i] = end
	}
	to, from := Resize(v.Data, end+short), src.Data
	for i, row := range rows {
		start, length := starts[row], ends[i]-at
		if length <= short && start+short <= len(from) {
			in, out := from[start:start+short], to[at:at+short]
			binary.LittleEndian.PutUint64(out, binary.LittleEndian.Uint64(in))
			binary.LittleEndian.PutUint64(out[8:], binary.LittleEndian.Uint64(in[8:]))
		} else {
			copy(to[at:], from[start:start+length])
		}
		at += length
	}
	v.Data = to[:end]
}

// Gather appends the given elements of src to dst.
func Gather[T any](dst, src []T, rows []int32) []T {
	base := len(dst)
	dst = Resize(dst, base+len(rows))
	added := dst[base:]
	for i, row := range rows {
		added[i] = src[row]
	}
	return dst
}
