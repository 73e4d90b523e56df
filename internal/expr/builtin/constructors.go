package builtin

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var constructors = []function.Definition{
	function.Bound("ARRAY(element T, more T...) ARRAY<T>", "`ARRAY[a, b]`: an array of the values.", bindArray).As(function.SeesNulls),
	function.Bound("MAP(key ANY, value ANY, more ANY...) MAP", "`MAP[key, value, ...]`: a map. A repeated key takes its last value.",
		bindMap).As(function.SeesNulls),
	function.Bound("ROW(field ANY, more ANY...) ROW", "A row of the values.", bindRow).As(function.SeesNulls),
	function.Bound("ITEM(array ARRAY<T>, index INTEGER) T", "`array[index]`, from 1; NULL past either end.", bindElementAt),
	function.Bound("ITEM(map MAP, key ANY) ANY", "`map[key]`; NULL if the key is missing.", bindValueAt),
	function.New("CARDINALITY or ARRAY_SIZE(array ARRAY) INT", "The number of elements.", kernel.Func1(cardinality)),
	function.New("CARDINALITY(map MAP) INT", "The number of entries.", kernel.Func1(cardinality)),
}

// dealOut appends the arguments to the children of out, in turn.
func dealOut(out *column.Vector, args []kernel.Cell) {
	for i, arg := range args {
		arg.AppendTo(out.Children[i%len(out.Children)])
	}
}

func bindArray(*function.Call) (kernel.Kernel, error) {
	return kernel.RowsAll(func(out *column.Vector, args []kernel.Cell) error {
		dealOut(out, args)
		out.EndList()
		return nil
	}), nil
}

func bindMap(c *function.Call) (kernel.Kernel, error) {
	if len(c.Args)%2 != 0 {
		return nil, errors.New("it needs a value for each key")
	}
	key, badKeys := c.Unify(func(i int) bool { return i%2 == 0 })
	value, badValues := c.Unify(func(i int) bool { return i%2 == 1 })
	c.Result = types.Map(key, value)
	return kernel.RowsAll(func(out *column.Vector, args []kernel.Cell) error {
		dealOut(out, args)
		return endMap(out)
	}), cmp.Or(badKeys, badValues)
}

func bindRow(c *function.Call) (kernel.Kernel, error) {
	c.Result = types.Tuple(c.Args...)
	return func(out *column.Vector, args []*column.Vector, n int) error {
		for i, arg := range args {
			if err := kernel.Copy(out.Children[i], arg, n); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func bindElementAt(c *function.Call) (kernel.Kernel, error) {
	if index, ok := c.Int(1); ok && index < 1 {
		return nil, fmt.Errorf("the index is %d, but arrays count from 1", index)
	}
	return kernel.Try2(func(array kernel.Cell, index int64) (kernel.Cell, error) {
		first, _ := array.Span()
		return orNull(array.Part(0, first+int(index)-1), index >= 1 && index <= cardinality(array))
	}), nil
}

func bindValueAt(c *function.Call) (kernel.Kernel, error) {
	value := c.Args[0].Fields[1].Type
	key, ok := cast.Common(c.Args[0].Element(), c.Args[1])
	if !ok {
		return nil, fmt.Errorf("the keys are of type %s", c.Args[0].Element())
	}
	c.Args[0].Fields, c.Args[1], c.Result = types.Map(key, value).Fields, key, value
	return kernel.Try2(func(m, key kernel.Cell) (kernel.Cell, error) {
		at := indexOf(m, key)
		return orNull(m.Part(1, at), at >= 0)
	}), nil
}

func cardinality(collection kernel.Cell) int64 {
	first, end := collection.Span()
	return int64(end - first)
}

// indexOf returns the row of the children at which an array has an element, or a map a key, or else -1.
func indexOf(collection, wanted kernel.Cell) int {
	for at, end := collection.Span(); at < end; at++ {
		if collection.Part(0, at).Compare(wanted) == 0 {
			return at
		}
	}
	return -1
}
