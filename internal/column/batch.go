package column

import "github.com/millrace-engine/millrace/internal/types"

// BatchRows is how many rows an operator puts in a batch: enough to spread the cost of a call, few enough to stay
// in cache. Readers accept any number.
const BatchRows = 4096

// Change says what a row of a changelog does to the table.
type Change uint8

// The kinds of change.
const (
	Insert Change = iota
	UpdateBefore
	UpdateAfter
	Delete
)

// Retracts reports whether the change takes its row out of the table.
func (c Change) Retracts() bool { return c == UpdateBefore || c == Delete }

func (c Change) String() string { return [...]string{"+I", "-U", "+U", "-D"}[c] }

// Batch is some rows, held as columns of equal length.
type Batch struct {
	Len     int
	Columns []*Vector
	Changes []Change // One a row, or empty when every row is an insert.
	Origins *Vector  // Of [OriginType]. Nil or empty unless some row was behind its split's watermark.
	Partial bool     // The rows are partial aggregates, not input rows.
	Input   int      // Which of an operator's inputs the rows came by. The runtime sets it; copies do not keep it.
	// Values, if set, stands in for the first column: it is a *[]T that one Go step hands to those fused to it. Such a
	// batch is never copied or sent.
	Values any
}

// OriginType is what a row that may turn out late carries with it: its split's watermark as it was read, and enough
// to name it and keep it. The origin of a row that is in time is NULL.
var OriginType = types.Row(
	types.Field{Name: "watermark", Type: types.BigInt},
	types.Field{Name: "split", Type: types.String},
	types.Field{Name: "line", Type: types.BigInt},
	types.Field{Name: "record", Type: types.Bytes},
)

// The children of [Batch.Origins].
const (
	OriginWatermark = iota
	OriginSplit
	OriginLine
	OriginRecord
)

// RowWatermark returns the watermark that a row is judged by: the greater of an operator's and its split's.
func (b *Batch) RowWatermark(row int, operators int64) int64 {
	if !b.HasOrigins() || b.Origins.IsNull(row) {
		return operators
	}
	return max(operators, b.Origins.Children[OriginWatermark].Ints[row])
}

// NewBatch returns an empty batch with columns of the given types.
func NewBatch(columns []types.Type) *Batch {
	return &Batch{Columns: NewVectors(columns)}
}

// NewVectors returns an empty vector of each type.
func NewVectors(columns []types.Type) []*Vector {
	return retype(nil, len(columns), func(i int) types.Type { return columns[i] })
}

// Reset empties b, keeping its memory.
func (b *Batch) Reset() {
	for _, v := range b.Columns {
		v.Reset()
	}
	b.resetMarks()
}

// ResetLike empties b and gives it the shape of other, keeping its memory.
func (b *Batch) ResetLike(other *Batch) {
	b.Columns = retype(b.Columns, len(other.Columns), func(i int) types.Type { return other.Columns[i].Type })
	b.resetMarks()
	b.Partial = other.Partial
}

func (b *Batch) resetMarks() {
	b.Len, b.Changes = 0, b.Changes[:0]
	if b.Origins != nil {
		b.Origins.Reset()
	}
}

// Change returns what a row does.
func (b *Batch) Change(row int) Change {
	if len(b.Changes) == 0 {
		return Insert
	}
	return b.Changes[row]
}

// HasOrigins reports whether some row may be late.
func (b *Batch) HasOrigins() bool { return b.Origins != nil && b.Origins.Len() > 0 }

// Size returns about how many bytes the rows take.
func (b *Batch) Size() int {
	size := b.Len // So that rows with no columns weigh something.
	for _, v := range b.Columns {
		size += v.Size()
	}
	if b.HasOrigins() {
		size += b.Origins.Size()
	}
	return size
}

// Select makes b a copy of the given rows of src.
func (b *Batch) Select(src *Batch, rows []int32) {
	b.ResetLike(src)
	for i, v := range b.Columns {
		v.gather(src.Columns[i], rows)
	}
	b.SelectMarks(src, rows)
}

// SelectMarks gives b the length, changes and origins of the given rows of src, and leaves its columns alone.
func (b *Batch) SelectMarks(src *Batch, rows []int32) {
	b.resetMarks()
	b.Len = len(rows)
	if len(src.Changes) > 0 {
		b.Changes = Gather(b.Changes, src.Changes, rows)
	}
	if src.HasOrigins() {
		b.origins().gather(src.Origins, rows)
	}
}

// Copy makes b a copy of src.
func (b *Batch) Copy(src *Batch) {
	b.ResetLike(src)
	for i, v := range b.Columns {
		v.AppendAll(src.Columns[i])
	}
	b.Len, b.Changes = src.Len, append(b.Changes, src.Changes...)
	if src.HasOrigins() {
		b.origins().AppendAll(src.Origins)
	}
}

func (b *Batch) origins() *Vector {
	if b.Origins == nil {
		b.Origins = New(OriginType)
	}
	return b.Origins
}
