package builtin

import (
	"cmp"
	"errors"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var arrays = []function.Definition{
	function.New("ELEMENT(array ARRAY<T>) T", "The only element; NULL if there is none, and an error if there are more.", kernel.Try1(onlyElement)),
	function.New("ARRAY_CONTAINS(array ARRAY<T>, value T) BOOLEAN", "Whether the array has the value, which may be NULL.",
		kernel.Try2(func(array, value kernel.Cell) (bool, error) {
			return orNull(indexOf(array, value) >= 0, !array.IsNull())
		})).As(function.SeesNulls),
	function.New("ARRAY_POSITION(array ARRAY<T>, value T) INT", "Where the value first is, from 1, or 0.", kernel.Func2(positionIn)),
	function.New("ARRAY_MIN(array ARRAY<T>) T", "The least element that is not NULL.", kernel.Try1(extremeElement(-1))),
	function.New("ARRAY_MAX(array ARRAY<T>) T", "The greatest element that is not NULL.", kernel.Try1(extremeElement(1))),
	function.New("ARRAY_APPEND(array ARRAY<T>, value T) ARRAY<T>", "With the value added at the end.",
		kernel.Rows2(addElement(false))).As(function.SeesNulls),
	function.New("ARRAY_PREPEND(array ARRAY<T>, value T) ARRAY<T>", "With the value added at the start.",
		kernel.Rows2(addElement(true))).As(function.SeesNulls),
	function.Bound("ARRAY_REMOVE(array ARRAY<T>, value T) ARRAY<T>", "Without the elements that equal the value, which may be NULL.",
		rearrange(removeElements)).As(function.SeesNulls),
	function.Bound("ARRAY_REVERSE(array ARRAY) ARRAY", "In reverse order.",
		rearrange(func(rows []int32, _ []kernel.Cell) []int32 { slices.Reverse(rows); return rows })),
	function.Bound("ARRAY_SLICE(array ARRAY, from INTEGER, to INTEGER = 2147483647) ARRAY",
		"The elements between two places, both included. A negative place counts from the end.", rearrange(sliceElements)),
	function.Bound("ARRAY_SORT or SORT_ARRAY(array ARRAY, ascending BOOLEAN = TRUE) ARRAY", "In order, with NULL as the least.",
		rearrange(sortElements)),
	function.Bound("ARRAY_SORT(array ARRAY, ascending BOOLEAN, nulls_first BOOLEAN) ARRAY", "The same, with NULLs at a chosen end.",
		rearrange(sortElements)),
	function.Bound("ARRAY_EXCEPT(array ARRAY<T>, other ARRAY<T>) ARRAY<T>", "The different elements that the other lacks.", keepShared(false)),
	function.Bound("ARRAY_INTERSECT(array ARRAY<T>, other ARRAY<T>) ARRAY<T>", "The different elements that both have.", keepShared(true)),
	function.Bound("ARRAY_CONCAT(array ARRAY<T>, more ARRAY<T>...) ARRAY<T>", "The arrays joined.", concatenate(endArray)),
	function.Bound("ARRAY_DISTINCT(array ARRAY) ARRAY", "The first occurrence of each element.", concatenate(endMap)),
	function.Bound("ARRAY_UNION(array ARRAY<T>, other ARRAY<T>) ARRAY<T>", "The different elements that either has.", concatenate(endMap)),
	function.Bound("ARRAY_JOIN(array ARRAY, separator STRING) STRING", "The elements that are not NULL, with a separator between them.", bindJoin),
	function.Bound("ARRAY_JOIN(array ARRAY, separator STRING, for_null STRING) STRING", "The same, with a text in place of each NULL.", bindJoin),
}

var errSeveralElements = errors.New("the array has more than one element")

func onlyElement(array kernel.Cell) (kernel.Cell, error) {
	first, end := array.Span()
	if end > first+1 {
		return array, errSeveralElements
	}
	return orNull(array.Part(0, first), end > first)
}

func positionIn(array, value kernel.Cell) int64 {
	first, _ := array.Span()
	return int64(max(indexOf(array, value)-first+1, 0))
}

func extremeElement(sign int) func(kernel.Cell) (kernel.Cell, error) {
	return func(array kernel.Cell) (best kernel.Cell, err error) {
		for at, end := array.Span(); at < end; at++ {
			if element := array.Part(0, at); !element.IsNull() && (best.Vector == nil || sign*element.Compare(best) > 0) {
				best = element
			}
		}
		return orNull(best, best.Vector != nil)
	}
}

// appendEntries adds the elements of an array, or the entries of a map, to the row that out is making.
func appendEntries(out *column.Vector, collection kernel.Cell) {
	first, end := collection.Span()
	for i, child := range out.Children {
		child.AppendRange(collection.Vector.Children[i], first, end)
	}
}

func endArray(out *column.Vector) error {
	out.EndList()
	return nil
}

func addElement(atStart bool) func(*column.Vector, kernel.Cell, kernel.Cell) error {
	return func(out *column.Vector, array, value kernel.Cell) error {
		if array.IsNull() {
			return kernel.ErrNull
		}
		if atStart {
			value.AppendTo(out.Children[0])
		}
		if appendEntries(out, array); !atStart {
			value.AppendTo(out.Children[0])
		}
		return endArray(out)
	}
}

func concatenate(end func(*column.Vector) error) binder {
	return func(*function.Call) (kernel.Kernel, error) {
		return kernel.RowsAll(func(out *column.Vector, args []kernel.Cell) error {
			for _, arg := range args {
				appendEntries(out, arg)
			}
			return cmp.Or(kernel.CheckBatch(out.Size()), end(out))
		}), nil
	}
}

// arrangement picks and orders the elements of its first argument, given as rows of that vector's child.
type arrangement func(rows []int32, args []kernel.Cell) []int32

func rearrange(arrange arrangement) binder {
	return func(*function.Call) (kernel.Kernel, error) {
		var rows []int32
		return kernel.RowsAll(func(out *column.Vector, args []kernel.Cell) error {
			if args[0].IsNull() {
				return kernel.ErrNull
			}
			first, end := args[0].Span()
			rows = column.Sequence(rows, first, end)
			out.Children[0].AppendRows(args[0].Vector.Children[0], arrange(rows, args))
			return endArray(out)
		}), nil
	}
}

func removeElements(rows []int32, args []kernel.Cell) []int32 {
	return slices.DeleteFunc(rows, func(row int32) bool { return args[0].Part(0, int(row)).Compare(args[1]) == 0 })
}

func sliceElements(rows []int32, args []kernel.Cell) []int32 {
	size := int64(len(rows))
	place := func(n int64) int64 {
		if n < 0 {
			return max(n+size+1, 0)
		}
		return max(n, 1)
	}
	to := min(place(args[2].Int()), size)
	return rows[min(max(place(args[1].Int())-1, 0), to):to]
}

func sortElements(rows []int32, args []kernel.Cell) []int32 {
	ascending, nullsFirst := args[1].Bool(), args[len(args)-1].Bool()
	slices.SortStableFunc(rows, func(i, j int32) int {
		a, b := args[0].Part(0, int(i)), args[0].Part(0, int(j))
		if nulls := a.IsNull() || b.IsNull(); nulls && nullsFirst || !nulls && ascending {
			return a.Compare(b)
		}
		return b.Compare(a)
	})
	return rows
}

// keepShared keeps one of each element that the second argument has too, or else one of each that it lacks.
func keepShared(shared bool) binder {
	return rearrange(func(_ []int32, args []kernel.Cell) []int32 {
		first, end := args[1].Span()
		others := column.Sequence(nil, first, end)
		against := func(other int32, value kernel.Cell) int { return args[1].Part(0, int(other)).Compare(value) }
		slices.SortFunc(others, func(i, j int32) int { return against(i, args[1].Part(0, int(j))) })
		rows, _ := kernel.Distinct(args[0])
		return slices.DeleteFunc(rows, func(row int32) bool {
			_, found := slices.BinarySearchFunc(others, args[0].Part(0, int(row)), against)
			return found != shared
		})
	})
}

func bindJoin(c *function.Call) (kernel.Kernel, error) {
	c.Args[0] = types.Array(types.String)
	return kernel.BuildAll(func(dst []byte, args []kernel.Cell) ([]byte, error) {
		if err := kernel.CheckSize(cardinality(args[0]), len(args[1].Text())+len(args[len(args)-1].Text())*(len(args)-2)); err != nil {
			return nil, err
		}
		separator := ""
		for at, end := args[0].Span(); at < end; at++ {
			element := args[0].Part(0, at)
			if element.IsNull() && len(args) == 3 {
				element = args[2]
			}
			if !element.IsNull() {
				dst, separator = append(append(dst, separator...), element.Text()...), args[1].Text()
			}
		}
		return dst, nil
	}), nil
}
