package builtin

import (
	"errors"
	"fmt"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var conditionals = []function.Definition{
	function.New("AND(a BOOLEAN, b BOOLEAN, more BOOLEAN...) BOOLEAN", "FALSE if any is FALSE, else NULL if any is NULL, else TRUE.",
		nil).As(function.And),
	function.New("OR(a BOOLEAN, b BOOLEAN, more BOOLEAN...) BOOLEAN", "TRUE if any is TRUE, else NULL if any is NULL, else FALSE.", nil).As(function.Or),
	function.New("NOT(a BOOLEAN) BOOLEAN", "The opposite.", truthTest(false, false)),
	function.New("IS TRUE(a BOOLEAN) BOOLEAN", "FALSE for NULL.", truthTest(true, false)).As(function.SeesNulls),
	function.New("IS NOT TRUE(a BOOLEAN) BOOLEAN", "TRUE for NULL.", truthTest(false, true)).As(function.SeesNulls),
	function.New("IS FALSE(a BOOLEAN) BOOLEAN", "FALSE for NULL.", truthTest(false, false)).As(function.SeesNulls),
	function.New("IS NOT FALSE(a BOOLEAN) BOOLEAN", "TRUE for NULL.", truthTest(true, true)).As(function.SeesNulls),
	function.Bound("CASE(when BOOLEAN, then ANY, more ANY...) ANY", "The result after the first condition that is TRUE, or else the last one.",
		bindCase).As(function.Case),
	function.New("IF(condition BOOLEAN, then T, otherwise T) T", "The second argument if the condition is TRUE, or else the third.",
		nil).As(function.Case),
	function.New("COALESCE(value T, more T...) T", "The first value that is not NULL.", nil).As(function.Coalesce),
	function.New("IFNULL or NVL(value T, otherwise T) T", "The value, or the other if it is NULL.", nil).As(function.Coalesce),
	function.Bound("NULLIF(value ANY, unwanted ANY) ANY", "The value, or NULL if it equals the other.", bindNullIf).As(function.SeesNulls),
	function.Bound("TYPEOF(value ANY) STRING", "The name of the value's type.", bindTypeOf).As(function.SeesNulls),
}

func truthTest(wanted, ifNull bool) kernel.Kernel {
	return func(out *column.Vector, args []*column.Vector, n int) error {
		out.Bools = column.Resize(out.Bools, n)
		in, mask := args[0], kernel.Mask(args[0])
		for row := range out.Bools {
			if out.Bools[row] = in.Bools[row&mask] == wanted; in.IsNull(row & mask) {
				out.Bools[row] = ifNull
			}
		}
		return nil
	}
}

func bindCase(c *function.Call) (_ kernel.Kernel, err error) {
	last := len(c.Args) - 1
	if last%2 != 0 {
		return nil, errors.New("it needs pairs of a condition and a result, and then one more result")
	}
	for i := 0; i < last; i += 2 {
		if c.Args[i].Kind > types.KindBoolean {
			return nil, fmt.Errorf("a condition must be BOOLEAN, not %s", c.Args[i])
		}
		c.Args[i] = types.Boolean
	}
	c.Result, err = c.Unify(func(i int) bool { return i%2 == 1 || i == last })
	return nil, err
}

// bindNullIf casts the value only to compare it, since the result keeps the value's own type.
func bindNullIf(c *function.Call) (kernel.Kernel, error) {
	if err := makeComparable(c); err != nil {
		return nil, err
	}
	compared, equal, operands := column.New(c.Args[0]), column.New(types.Boolean), make([]*column.Vector, 2)
	convert, err := cast.New(c.Result, compared.Type, c.Zone, false)
	c.Args[0] = c.Result
	return func(out *column.Vector, args []*column.Vector, n int) error {
		copy(operands, args)
		if !compared.Type.Equal(out.Type) {
			compared.Reset()
			if err := convert(compared, args, args[0].Len()); err != nil {
				return err
			}
			operands[0] = compared
		}
		err := errors.Join(relation{equal: true}.kernel(equal, operands, n), kernel.Copy(out, args[0], n))
		for row, same := range equal.Bools {
			if same && !kernel.At(args[1], row).IsNull() {
				out.Nulls.Add(row)
			}
		}
		return err
	}, err
}

func bindTypeOf(c *function.Call) (kernel.Kernel, error) {
	name := c.Args[0].String()
	return kernel.Func1(func(kernel.Cell) string { return name }), nil
}
