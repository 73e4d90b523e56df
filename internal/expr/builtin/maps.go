package builtin

import (
	"errors"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var mapFunctions = []function.Definition{
	function.Bound("MAP_KEYS(map MAP) ARRAY", "The keys.", mapSide(0)),
	function.Bound("MAP_VALUES(map MAP) ARRAY", "The values.", mapSide(1)),
	function.Bound("MAP_ENTRIES(map MAP) ARRAY", "The entries, as rows of key and value.", bindEntries),
	function.Bound("MAP_FROM_ARRAYS(keys ARRAY, values ARRAY) MAP", "A map from two arrays of one length.", bindMapFromArrays),
	function.Bound("MAP_UNION or MAP_CONCAT(map MAP, more MAP...) MAP", "The entries of all the maps. A repeated key takes its last value.",
		bindMapUnion),
}

// endMap ends a row of a map, or of an array whose elements must differ.
func endMap(out *column.Vector) error {
	out.EndList()
	kernel.MergeKeys(out)
	return nil
}

func mapSide(side int) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		c.Result = types.Array(c.Args[0].Fields[side].Type)
		return kernel.Rows1(func(out *column.Vector, m kernel.Cell) error {
			first, end := m.Span()
			out.Children[0].AppendRange(m.Vector.Children[side], first, end)
			return endArray(out)
		}), nil
	}
}

func bindEntries(c *function.Call) (kernel.Kernel, error) {
	c.Result = types.Array(types.Row(c.Args[0].Fields...))
	return kernel.Rows1(func(out *column.Vector, m kernel.Cell) error {
		appendEntries(out.Children[0], m)
		return endArray(out)
	}), nil
}

var errLengths = errors.New("the arrays differ in length")

func bindMapFromArrays(c *function.Call) (kernel.Kernel, error) {
	c.Result = types.Map(c.Args[0].Element(), c.Args[1].Element())
	return kernel.RowsAll(func(out *column.Vector, args []kernel.Cell) error {
		if cardinality(args[0]) != cardinality(args[1]) {
			return errLengths
		}
		for side, array := range args {
			first, end := array.Span()
			out.Children[side].AppendRange(array.Vector.Children[0], first, end)
		}
		return endMap(out)
	}), nil
}

func bindMapUnion(c *function.Call) (_ kernel.Kernel, err error) {
	if c.Result, err = c.Unify(everyArgument); err != nil {
		return nil, err
	}
	return concatenate(endMap)(c)
}
