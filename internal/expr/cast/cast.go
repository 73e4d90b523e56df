package cast

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/expr/calendar"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// converter appends a row of in, which is not NULL, to out. After an error out may hold part of a row.
type converter func(out, in *column.Vector, row int) error

// New returns the kernel of CAST, or of TRY_CAST, which gives NULL where CAST fails. The kernel marks NULLs itself.
func New(from, to types.Type, zone *time.Location, try bool) (kernel.Kernel, error) {
	convert := newConverter(from, to, zone)
	if convert == nil {
		return nil, refusal(from, to)
	}
	whole := wholeVector(from, to)
	return func(out *column.Vector, args []*column.Vector, n int) error {
		in, mask := args[0], kernel.Mask(args[0])
		if whole != nil && in.Len() == n && whole(out, in) {
			return nil
		}
		for row := range n {
			if err := convert.orNull(out, in, row&mask); err != nil {
				if !try {
					return kernel.Fail(row, err)
				}
				out.Truncate(row)
				out.AppendNull()
			}
		}
		return nil
	}, nil
}

func refusal(from, to types.Type) error {
	hint := ""
	if from.IsNumeric() && to.IsTimestamp() {
		hint = "; use TO_TIMESTAMP_LTZ(number, precision)"
	} else if from.IsTimestamp() && to.IsNumeric() {
		hint = "; use UNIX_TIMESTAMP(CAST(time AS STRING))"
	}
	return fmt.Errorf("cannot cast %s to %s%s", from, to, hint)
}

func (convert converter) orNull(out, in *column.Vector, row int) error {
	if in.IsNull(row) {
		out.AppendNull()
		return nil
	}
	return convert(out, in, row)
}

// newConverter returns nil if there is no such cast.
func newConverter(from, to types.Type, zone *time.Location) converter {
	switch {
	case from.Kind == types.KindNull, from.Equal(to):
		return func(out, in *column.Vector, row int) error {
			out.AppendRow(in, row)
			return nil
		}
	case to.IsText():
		return toText(from, to, zone)
	case to.IsBinary() && (from.IsText() || from.IsBinary()):
		return toBinary(to)
	case from.IsText():
		return fromText(to, zone)
	case isTemporal(from) && isTemporal(to):
		return betweenTimes(from, to, zone)
	case sameShape(from, to):
		return betweenNested(from, to, zone)
	}
	return betweenNumbers(from, to)
}

// wholeVector returns a faster way to make the commonest casts, or nil. That way appends nothing and returns false
// if some row needs a closer look.
func wholeVector(from, to types.Type) func(out, in *column.Vector) bool {
	switch {
	case from.IsInteger() && to.IsInteger() && from.Kind > to.Kind:
		least, greatest := to.IntegerRange()
		return func(out, in *column.Vector) bool {
			return slices.Min(in.Ints) >= least && slices.Max(in.Ints) <= greatest && copyAll(out, in)
		}
	case from.IsInteger() && to.IsInteger(), from.IsText() && to.Equal(types.String),
		from.IsTimestamp() && from.Kind == to.Kind && from.Precision <= to.Precision && from.TicksPerSecond() == to.TicksPerSecond():
		return copyAll
	case from.IsInteger() && to.Kind == types.KindDouble:
		return intsToFloats
	case from.IsInteger() && to.Kind == types.KindDecimal && to.Scale == 0 && to.Precision >= AsDecimal(from).Precision:
		return intsToDecimals
	}
	return nil
}

func intsToFloats(out, in *column.Vector) bool {
	out.Floats = column.Resize(out.Floats, len(in.Ints))
	for row, n := range in.Ints {
		out.Floats[row] = float64(n)
	}
	out.Nulls.Union(in.Nulls)
	return true
}

func intsToDecimals(out, in *column.Vector) bool {
	out.Decimals = column.Resize(out.Decimals, len(in.Ints))
	for row, n := range in.Ints {
		out.Decimals[row] = decimal.FromInt(n)
	}
	out.Nulls.Union(in.Nulls)
	return true
}

func copyAll(out, in *column.Vector) bool {
	out.AppendAll(in)
	return true
}

func betweenNested(from, to types.Type, zone *time.Location) converter {
	parts := make([]converter, len(from.Fields))
	for i := range parts {
		if parts[i] = newConverter(from.Fields[i].Type, to.Fields[i].Type, zone); parts[i] == nil {
			return nil
		}
	}
	children := func(out, in *column.Vector, row int) error {
		for i, part := range parts {
			if err := part.orNull(out.Children[i], in.Children[i], row); err != nil {
				return err
			}
		}
		return nil
	}
	if from.Kind == types.KindRow {
		return children
	}
	return func(out, in *column.Vector, row int) error {
		for at := in.Offsets[row]; at < in.Offsets[row+1]; at++ {
			if err := children(out, in, at); err != nil {
				return err
			}
		}
		out.EndList()
		if to.Kind != types.KindArray && !from.Element().Equal(to.Element()) {
			kernel.MergeKeys(out)
		}
		return nil
	}
}

func betweenTimes(from, to types.Type, location *time.Location) converter {
	if from.Kind != to.Kind && !from.IsTimestamp() && !to.IsTimestamp() {
		return nil
	}
	read, zone := WallClock(from, location), calendar.NewZone(location)
	if from.Kind == to.Kind { // An instant stays an instant, even in an hour that the clocks repeat.
		read, zone = WallClock(from, time.UTC), calendar.NewZone(time.UTC)
	}
	return func(out, in *column.Vector, row int) error {
		seconds, nanos := read(in.Ints[row])
		if to.Kind == types.KindTimestampLTZ {
			seconds = zone.Instant(seconds)
		}
		return AppendTime(out, seconds, nanos)
	}
}

// WallClock returns a function that reads a DATE, TIME or timestamp as a wall-clock time. It belongs to one goroutine.
func WallClock(t types.Type, location *time.Location) func(int64) (seconds, nanos int64) {
	perSecond := t.TicksPerSecond()
	switch t.Kind {
	case types.KindDate:
		return func(days int64) (int64, int64) { return days * calendar.SecondsPerDay, 0 }
	case types.KindTime:
		perSecond = 1e3
	case types.KindTimestampLTZ:
		zone := calendar.NewZone(location)
		return func(ticks int64) (int64, int64) {
			seconds, nanos := text.SplitTicks(ticks, perSecond)
			return zone.Wall(seconds), nanos
		}
	}
	return func(ticks int64) (int64, int64) { return text.SplitTicks(ticks, perSecond) }
}

// AppendTime adds a row to a vector of DATE, TIME or timestamps, dropping what that type does not hold.
func AppendTime(out *column.Vector, seconds, nanos int64) error {
	value, ofDay := calendar.FloorDiv(seconds, calendar.SecondsPerDay)
	ok := true
	switch out.Type.Kind {
	case types.KindTime:
		value, _ = calendar.Join(ofDay, nanos, types.Time(min(out.Type.Precision, 3)))
	case types.KindTimestamp, types.KindTimestampLTZ:
		value, ok = calendar.Join(seconds, nanos, out.Type)
	}
	out.Ints = append(out.Ints, value)
	return overflowUnless(ok, out)
}
