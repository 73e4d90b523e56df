package column

// Widest returns a number of bytes that no row of some vectors exceeds.
func Widest(vectors ...*Vector) (bytes int) {
	for _, v := range vectors {
		switch {
		case v.Dictionary != nil:
			bytes += Widest(v.Dictionary)
		case v.Layout == Structs:
			bytes += Widest(v.Children...)
		case v.Layout == Lists:
			widest := 0
			for row := range v.Len() {
				widest = max(widest, v.rangeSize(row, row+1))
			}
			bytes += widest
		default:
			longest := 0
			for i := 1; i < len(v.Offsets); i++ {
				longest = max(longest, v.Offsets[i]-v.Offsets[i-1])
			}
			bytes += longest + valueBytes
		}
	}
	return bytes
}

// valueBytes is what a number, or the offset of a string or a list, is counted as.
const valueBytes = 8

func (v *Vector) rangeSize(first, end int) int {
	size := valueBytes * (end - first)
	switch {
	case v.Dictionary != nil:
		for _, code := range v.Codes[first:end] {
			size += v.Dictionary.rangeSize(int(code), int(code)+1)
		}
		return size
	case v.Layout == Strings:
		size += v.Offsets[end] - v.Offsets[first]
	case v.Layout == Lists:
		first, end = v.Offsets[first], v.Offsets[end]
	}
	for _, child := range v.Children {
		size += child.rangeSize(first, end)
	}
	return size
}

// RowsOfWidth is [BatchRows] for an operator that repeats rows of up to so many bytes. It is less if they are very wide.
func RowsOfWidth(bytes int) int {
	const batchBytes = 32 << 20
	return max(1, min(BatchRows, batchBytes/max(bytes, 1)))
}
