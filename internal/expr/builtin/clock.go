package builtin

import (
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var clocks = []function.Definition{
	clock("CURRENT_TIMESTAMP or NOW or CURRENT_ROW_TIMESTAMP() TIMESTAMP_LTZ(3)", "The time now. Every clock is read once for each batch of rows."),
	clock("PROCTIME() TIMESTAMP_LTZ(3)", "The time now, as a table's processing time."),
	clock("LOCALTIMESTAMP() TIMESTAMP(3)", "The date and time now, in the job's zone."),
	clock("CURRENT_DATE() DATE", "Today, in the job's zone."),
	clock("CURRENT_TIME or LOCALTIME() TIME(0)", "The time of day, in the job's zone."),
	clock("UNIX_TIMESTAMP() BIGINT", "The seconds since 1970."),
}

func clock(signature, doc string) function.Definition {
	return function.Bound(signature, doc, bindClock).Varying(function.Clock)
}

func bindClock(c *function.Call) (kernel.Kernel, error) {
	now, unit := column.New(types.TimestampLTZ(3)), time.Millisecond
	if c.Result.IsInteger() {
		now, unit = column.New(c.Result), time.Second
	}
	converted, args := column.New(c.Result), []*column.Vector{now}
	convert, err := cast.New(now.Type, c.Result, c.Zone, false)
	return func(out *column.Vector, _ []*column.Vector, n int) error {
		now.Ints = append(now.Ints[:0], c.Now().UnixMilli()/unit.Milliseconds())
		converted.Reset()
		if err := convert(converted, args, 1); err != nil {
			return err
		}
		out.Ints = column.Resize(out.Ints, n)
		for row := range out.Ints {
			out.Ints[row] = converted.Ints[0]
		}
		return nil
	}, err
}
