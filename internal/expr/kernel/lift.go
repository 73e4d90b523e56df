package kernel

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
)

// Value is the Go types that a lifted function takes and returns: int64 for every type stored as an integer, string
// for text and bytes, and [Cell] for anything. A string argument is valid only during the call.
type Value interface {
	bool | int64 | float64 | decimal.Value | string | Cell
}

// access is how to read and append one Go type. It is chosen once, so that no row asks about types.
type access[T Value] struct {
	get func(*column.Vector, int) T
	put func(*column.Vector, T)
}

func accessTo[T Value]() access[T] {
	for _, candidate := range accesses {
		if found, ok := candidate.(access[T]); ok {
			return found
		}
	}
	panic("kernel: a Value has no access")
}

var accesses = []any{
	access[bool]{
		func(v *column.Vector, row int) bool { return v.Bools[row] },
		func(v *column.Vector, x bool) { v.Bools = append(v.Bools, x) },
	},
	access[int64]{
		func(v *column.Vector, row int) int64 { return v.Ints[row] },
		func(v *column.Vector, x int64) { v.Ints = append(v.Ints, x) },
	},
	access[float64]{
		func(v *column.Vector, row int) float64 { return v.Floats[row] },
		func(v *column.Vector, x float64) { v.Floats = append(v.Floats, x) },
	},
	access[decimal.Value]{
		func(v *column.Vector, row int) decimal.Value { return v.Decimals[row] },
		func(v *column.Vector, x decimal.Value) { v.Decimals = append(v.Decimals, x) },
	},
	access[string]{Text, (*column.Vector).AppendString},
	access[Cell]{
		func(v *column.Vector, row int) Cell { return Cell{v, row} },
		func(v *column.Vector, x Cell) { x.AppendTo(v) },
	},
}

// Func0 lifts a function of no arguments.
func Func0[R Value](f func() R) Kernel {
	put := accessTo[R]().put
	return func(out *column.Vector, _ []*column.Vector, n int) error {
		for range n {
			put(out, f())
		}
		return nil
	}
}

// Func1 lifts a function of one argument that always has a result.
func Func1[A, R Value](f func(A) R) Kernel {
	put := accessTo[R]().put
	return Rows1(func(out *column.Vector, a A) error {
		put(out, f(a))
		return nil
	})
}

// Func2 is [Func1] for two arguments.
func Func2[A, B, R Value](f func(A, B) R) Kernel {
	put := accessTo[R]().put
	return Rows2(func(out *column.Vector, a A, b B) error {
		put(out, f(a, b))
		return nil
	})
}

// Func3 is [Func1] for three arguments.
func Func3[A, B, C, R Value](f func(A, B, C) R) Kernel {
	put := accessTo[R]().put
	return Rows3(func(out *column.Vector, a A, b B, c C) error {
		put(out, f(a, b, c))
		return nil
	})
}

// Try1 lifts a function of one argument that may fail, or return [ErrNull].
func Try1[A, R Value](f func(A) (R, error)) Kernel {
	put := accessTo[R]().put
	return Rows1(func(out *column.Vector, a A) error {
		result, err := f(a)
		if err == nil {
			put(out, result)
		}
		return err
	})
}

// Try2 is [Try1] for two arguments.
func Try2[A, B, R Value](f func(A, B) (R, error)) Kernel {
	put := accessTo[R]().put
	return Rows2(func(out *column.Vector, a A, b B) error {
		result, err := f(a, b)
		if err == nil {
			put(out, result)
		}
		return err
	})
}

// Try3 is [Try1] for three arguments.
func Try3[A, B, C, R Value](f func(A, B, C) (R, error)) Kernel {
	put := accessTo[R]().put
	return Rows3(func(out *column.Vector, a A, b B, c C) error {
		result, err := f(a, b, c)
		if err == nil {
			put(out, result)
		}
		return err
	})
}

// Build1 lifts a function of one argument that appends its text to dst, and so allocates nothing.
func Build1[A Value](f func(dst []byte, a A) ([]byte, error)) Kernel {
	return Rows1(func(out *column.Vector, a A) error {
		data, err := f(out.Data, a)
		return endText(out, data, err)
	})
}

// Build2 is [Build1] for two arguments.
func Build2[A, B Value](f func(dst []byte, a A, b B) ([]byte, error)) Kernel {
	return Rows2(func(out *column.Vector, a A, b B) error {
		data, err := f(out.Data, a, b)
		return endText(out, data, err)
	})
}

// Build3 is [Build1] for three arguments.
func Build3[A, B, C Value](f func(dst []byte, a A, b B, c C) ([]byte, error)) Kernel {
	return Rows3(func(out *column.Vector, a A, b B, c C) error {
		data, err := f(out.Data, a, b, c)
		return endText(out, data, err)
	})
}

// Build4 is [Build1] for four arguments.
func Build4[A, B, C, D Value](f func(dst []byte, a A, b B, c C, d D) ([]byte, error)) Kernel {
	return Rows4(func(out *column.Vector, a A, b B, c C, d D) error {
		data, err := f(out.Data, a, b, c, d)
		return endText(out, data, err)
	})
}

// BuildAll is [Build1] for any number of arguments.
func BuildAll(f func(dst []byte, args []Cell) ([]byte, error)) Kernel {
	return RowsAll(func(out *column.Vector, args []Cell) error {
		data, err := f(out.Data, args)
		return endText(out, data, err)
	})
}

func endText(out *column.Vector, data []byte, err error) error {
	if err == nil {
		out.Data = data
		out.EndString()
	}
	return err
}

// Rows1 lifts a function of one argument that appends one row of any type to out.
func Rows1[A Value](f func(out *column.Vector, a A) error) Kernel {
	a := accessTo[A]().get
	return func(out *column.Vector, args []*column.Vector, n int) error {
		maskA := Mask(args[0])
		return EachRow(out, n, func(row int) error {
			return f(out, a(args[0], row&maskA))
		})
	}
}

// Rows2 is [Rows1] for two arguments.
func Rows2[A, B Value](f func(out *column.Vector, a A, b B) error) Kernel {
	a, b := accessTo[A]().get, accessTo[B]().get
	return func(out *column.Vector, args []*column.Vector, n int) error {
		maskA, maskB := Mask(args[0]), Mask(args[1])
		return EachRow(out, n, func(row int) error {
			return f(out, a(args[0], row&maskA), b(args[1], row&maskB))
		})
	}
}

// Rows3 is [Rows1] for three arguments.
func Rows3[A, B, C Value](f func(out *column.Vector, a A, b B, c C) error) Kernel {
	a, b, c := accessTo[A]().get, accessTo[B]().get, accessTo[C]().get
	return func(out *column.Vector, args []*column.Vector, n int) error {
		maskA, maskB, maskC := Mask(args[0]), Mask(args[1]), Mask(args[2])
		return EachRow(out, n, func(row int) error {
			return f(out, a(args[0], row&maskA), b(args[1], row&maskB), c(args[2], row&maskC))
		})
	}
}

// Rows4 is [Rows1] for four arguments.
func Rows4[A, B, C, D Value](f func(out *column.Vector, a A, b B, c C, d D) error) Kernel {
	a, b, c, d := accessTo[A]().get, accessTo[B]().get, accessTo[C]().get, accessTo[D]().get
	return func(out *column.Vector, args []*column.Vector, n int) error {
		maskA, maskB, maskC, maskD := Mask(args[0]), Mask(args[1]), Mask(args[2]), Mask(args[3])
		return EachRow(out, n, func(row int) error {
			return f(out, a(args[0], row&maskA), b(args[1], row&maskB), c(args[2], row&maskC), d(args[3], row&maskD))
		})
	}
}

// RowsAll is [Rows1] for any number of arguments. Its kernel has scratch space, so goroutines cannot share it.
func RowsAll(f func(out *column.Vector, args []Cell) error) Kernel {
	var cells []Cell
	var masks []int
	return func(out *column.Vector, args []*column.Vector, n int) error {
		cells, masks = cells[:0], masks[:0]
		for _, arg := range args {
			cells, masks = append(cells, Cell{Vector: arg}), append(masks, Mask(arg))
		}
		return EachRow(out, n, func(row int) error {
			for i, mask := range masks {
				cells[i].Row = row & mask
			}
			return f(out, cells)
		})
	}
}
