// Package kernel says how a function runs over vectors, and lifts plain Go functions to that form. Start at [Kernel]
// and [Func1].
package kernel

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"
	"unsafe"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// Kernel appends n rows to the empty vector out. An argument is flat, and has n rows or else one that stands for
// them all. For most functions the caller has already marked out NULL wherever an argument is: the kernel must not
// fail on such a row, and may leave any value under it.
type Kernel func(out *column.Vector, args []*column.Vector, n int) error

// Mask returns what to AND a row number with, to find that row in an argument.
func Mask(arg *column.Vector) int {
	if arg.Len() == 1 {
		return 0
	}
	return -1
}

// RowError is a kernel's failure on one row. The evaluator adds the expression and that row's values.
type RowError struct {
	Row   int
	Cause error
}

func (e *RowError) Error() string { return e.Cause.Error() }

// Fail returns a [RowError].
func Fail(row int, cause error) error { return &RowError{row, cause} }

// Overflow is the cause when a result is outside its type.
func Overflow(t types.Type) error { return fmt.Errorf("the result overflows %s", t) }

// ErrNull is what a lifted function returns to give NULL.
var ErrNull = errors.New("the result is NULL")

const (
	maxValueBytes  = 16 << 20 // That a function makes out of little, as REPEAT does.
	maxResultBytes = 64 << 20
	maxBatchBytes  = 128 << 20
)

var (
	errValueSize  = errors.New("the result would pass the limit of 16 MiB for one value")
	errResultSize = errors.New("the result is over the limit of 64 MiB for any value")

	// ErrBatchSize may be cured by computing fewer rows at a time.
	ErrBatchSize = errors.New("the results would pass the limit of 128 MiB for what is computed at once")
)

// CheckSize refuses to make a value of count pieces of the given size, if it would be huge.
func CheckSize(count int64, size int) error {
	if size > 0 && count > maxValueBytes/int64(size) {
		return errValueSize
	}
	return nil
}

// CheckBatch refuses a huge vector of results.
func CheckBatch(size int) error {
	if size > maxBatchBytes {
		return ErrBatchSize
	}
	return nil
}

// CheckResults refuses a vector with a huge value, so that calls which each double one cannot go on doing so.
func CheckResults(out *column.Vector) error {
	if size := out.Size(); size <= maxResultBytes {
		return nil
	} else if column.Widest(out) <= maxResultBytes {
		return CheckBatch(size)
	} else if out.Len() > 1 {
		return ErrBatchSize // Which row it is shows when it is computed alone.
	}
	return errResultSize
}

// EachRow has add append every row of out that is not already marked NULL. If add returns [ErrNull] it must have
// appended nothing.
func EachRow(out *column.Vector, n int, add func(row int) error) error {
	for row := range n {
		if out.IsNull(row) {
			out.AppendNull()
		} else if err := add(row); err != nil {
			if !errors.Is(err, ErrNull) {
				return Fail(row, err)
			}
			out.AppendNull()
		} else if err := CheckBatch(len(out.Data)); err != nil {
			return Fail(row, err)
		}
	}
	return nil
}

// Copy appends n rows of an argument to out.
func Copy(out, arg *column.Vector, n int) error {
	if arg.Len() == n {
		out.AppendAll(arg)
		return nil
	}
	if err := CheckBatch(n * arg.Size()); err != nil {
		return err
	}
	for range n {
		out.AppendRow(arg, 0)
	}
	return nil
}

// Text returns a row of text or bytes without copying, so the string is valid only until the vector changes.
func Text(v *column.Vector, row int) string { return String(v.Bytes(row)) }

// String returns b as a string without copying, so it is valid only until b changes.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns the bytes of s without copying. They must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// MendText replaces what is not UTF-8 in dst, from start on, with U+FFFD.
func MendText(dst []byte, start int) []byte {
	if len(dst) <= start || utf8.Valid(dst[start:]) {
		return dst
	}
	return append(dst[:start], string(bytes.Runes(dst[start:]))...)
}

// Cell is one value of any type.
type Cell struct {
	Vector *column.Vector
	Row    int
}

// At returns an argument's value in a row.
func At(arg *column.Vector, row int) Cell { return Cell{arg, row & Mask(arg)} }

// IsNull reports whether the value is NULL.
func (c Cell) IsNull() bool { return c.Vector.IsNull(c.Row) }

// Text returns a value of text or bytes, as the function [Text] does.
func (c Cell) Text() string { return Text(c.Vector, c.Row) }

// Int returns a value that is stored as an integer.
func (c Cell) Int() int64 { return c.Vector.Ints[c.Row] }

// Bool returns a BOOLEAN.
func (c Cell) Bool() bool { return c.Vector.Bools[c.Row] }

// Part returns a row of one of the vector's children.
func (c Cell) Part(child, row int) Cell { return Cell{c.Vector.Children[child], row} }

// Span returns which rows of the vector's children make up an array or map.
func (c Cell) Span() (first, end int) { return c.Vector.Offsets[c.Row], c.Vector.Offsets[c.Row+1] }

// Compare orders two values of one type.
func (c Cell) Compare(other Cell) int {
	return column.Compare(c.Vector, c.Row, other.Vector, other.Row)
}

// AppendTo copies the value to the end of v.
func (c Cell) AppendTo(v *column.Vector) { v.AppendRow(c.Vector, c.Row) }
