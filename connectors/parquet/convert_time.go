package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/calendar"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

const (
	secondsPerDay = calendar.SecondsPerDay
	millisPerDay  = 1000 * secondsPerDay
	julianEpoch   = 2440588 // The Julian day of 1970-01-01.

	// SQL's calendar runs from the year 0 up to the year 10000. Writers mark infinity with values beyond it.
	firstDay, endDay = -719528, 2932897
)

func timeConverter(stored storedType, declared types.Type, zone *time.Location) converter {
	if stored.physical == format.Int96 {
		return timestampConverter(splitInt96, true, declared, zone)
	}
	switch annotation := stored.annotation.(type) {
	case intervalType:
		isInterval := declared.Kind == types.KindIntervalMillis || declared.Kind == types.KindIntervalMonths
		return only(stored.width == intervalBytes && isInterval, convertIntervals)
	case *format.DateType:
		if stored.physical == format.Int32 && declared.IsTimestamp() {
			return timestampConverter(splitDate, false, declared, zone)
		}
		return only(stored.physical == format.Int32 && declared.Kind == types.KindDate, convertDates)
	case *format.TimeType:
		if perSecond := ticksPerSecond(annotation.Unit); perSecond > 0 && stored.isInteger() && declared.Kind == types.KindTime {
			return tickConverter(perSecond, 1e3, 0, secondsPerDay, declared)
		}
	case *format.TimestampType:
		if perSecond := ticksPerSecond(annotation.Unit); perSecond > 0 && stored.isInteger() && declared.IsTimestamp() {
			return unitConverter(perSecond, annotation.IsAdjustedToUTC, declared, zone)
		}
	}
	return nil
}

// ticksPerSecond returns 0 for a unit that it does not know.
func ticksPerSecond(unit format.TimeUnit) int64 {
	if unit.Value == nil {
		return 0
	}
	return int64(time.Second / unit.Value.Duration())
}

// secondsOf returns the half-open range of seconds since 1970 that a timestamp type holds.
func secondsOf(t types.Type) (first, end int64) {
	limit := math.MaxInt64 / t.TicksPerSecond()
	return max(firstDay*secondsPerDay, -limit), min(endDay*secondsPerDay, limit)
}

// stepsPerSecond returns how many values a type has in a second, when it is stored in ticks of the given unit.
func stepsPerSecond(t types.Type, perSecond int64) int64 {
	return min(int64(math.Pow10(t.Precision)), perSecond)
}

func unitConverter(perSecond int64, isInstant bool, declared types.Type, zone *time.Location) converter {
	if zone == time.UTC || isInstant == (declared.Kind == types.KindTimestampLTZ) {
		first, end := secondsOf(declared)
		return tickConverter(perSecond, declared.TicksPerSecond(), first, end, declared)
	}
	split := func(raw *column.Vector, i int) (seconds, nanos int64) { return text.SplitTicks(raw.Ints[i], perSecond) }
	return timestampConverter(split, isInstant, declared, zone)
}

// tickConverter changes the unit of times, dropping the digits beyond the declared precision. Those outside the
// seconds from first up to end do not fit.
func tickConverter(from, to, first, end int64, declared types.Type) converter {
	steps := min(stepsPerSecond(declared, to), from)
	least, beyond := first*steps, end*steps
	return func(into, raw *column.Vector, misfits *[]misfit) {
		take(into, raw, misfits)
		floorDivideAll(into.Ints, from/steps)
		for i, value := range into.Ints {
			if value < least || value >= beyond {
				*misfits = append(*misfits, outsideRange(i, value/steps, declared))
			}
		}
		if factor := to / steps; factor > 1 {
			for i := range into.Ints {
				into.Ints[i] *= factor
			}
		}
	}
}

// floorDivideAll divides by a power of ten, in stages whose divisors are constants, which are far cheaper.
func floorDivideAll(values []int64, divisor int64) {
	for ; divisor >= 1000; divisor /= 1000 {
		for i, value := range values {
			values[i] = floorDivide(value, 1000)
		}
	}
	for ; divisor >= 10; divisor /= 10 {
		for i, value := range values {
			values[i] = floorDivide(value, 10)
		}
	}
}

func floorDivide(value int64, divisor uint64) int64 {
	sign := value >> 63
	return int64(uint64(value^sign)/divisor) ^ sign
}

func outsideRange(at int, seconds int64, t types.Type) misfit {
	switch {
	case t.Kind == types.KindTime:
		return doesNotFit(at, fmt.Sprintf("a time %d seconds from midnight", seconds), t)
	case seconds < firstDay*secondsPerDay || seconds >= endDay*secondsPerDay:
		return doesNotFit(at, "a date outside the years 0 to 9999", t)
	}
	return misfit{at, fmt.Sprintf("%s does not fit %s; declare a precision of 6 or less", text.AppendTimestamp(nil, seconds, 0, 0), t)}
}

// A splitter returns a raw value as seconds since 1970 and the nanoseconds after them.
type splitter func(raw *column.Vector, i int) (seconds, nanos int64)

func splitDate(raw *column.Vector, i int) (seconds, nanos int64) {
	return raw.Ints[i] * secondsPerDay, 0
}

func splitInt96(raw *column.Vector, i int) (seconds, nanos int64) {
	value := raw.Bytes(i)
	seconds, nanos = text.SplitTicks(int64(binary.LittleEndian.Uint64(value)), 1e9)
	return seconds + (int64(int32(binary.LittleEndian.Uint32(value[8:])))-julianEpoch)*secondsPerDay, nanos
}

// timestampConverter handles what is more than a change of unit.
func timestampConverter(split splitter, isInstant bool, declared types.Type, zone *time.Location) converter {
	if !declared.IsTimestamp() {
		return nil
	}
	var shift func(seconds int64) int64
	switch {
	case zone == time.UTC:
	case isInstant && declared.Kind == types.KindTimestamp:
		shift = calendar.NewZone(zone).Wall
	case !isInstant && declared.Kind == types.KindTimestampLTZ:
		shift = calendar.NewZone(zone).Instant
	}
	first, end := secondsOf(declared)
	perSecond := declared.TicksPerSecond()
	steps := stepsPerSecond(declared, perSecond)
	return func(into, raw *column.Vector, misfits *[]misfit) {
		ticksPerStep := perSecond / steps
		for i := range raw.Len() {
			seconds, nanos := split(raw, i)
			if shift != nil {
				seconds = shift(seconds)
			}
			if seconds < first || seconds >= end {
				*misfits = append(*misfits, outsideRange(i, seconds, declared))
			}
			into.Ints = append(into.Ints, seconds*perSecond+nanos*steps/1e9*ticksPerStep)
		}
	}
}

func convertDates(into, raw *column.Vector, misfits *[]misfit) {
	take(into, raw, misfits)
	for i, day := range into.Ints {
		if day < firstDay || day >= endDay {
			*misfits = append(*misfits, outsideRange(i, day*secondsPerDay, into.Type))
		}
	}
}

// convertIntervals takes months and days to be signed, as DuckDB does, so that an interval can be negative.
func convertIntervals(into, raw *column.Vector, misfits *[]misfit) {
	for i := range raw.Len() {
		value := raw.Bytes(i)
		months := int64(int32(binary.LittleEndian.Uint32(value)))
		millis := int64(int32(binary.LittleEndian.Uint32(value[4:])))*millisPerDay + int64(binary.LittleEndian.Uint32(value[8:]))
		kept, lost := millis, months
		if into.Type.Kind == types.KindIntervalMonths {
			kept, lost = months, millis
		}
		if into.Ints = append(into.Ints, kept); lost != 0 {
			*misfits = append(*misfits, doesNotFit(i, fmt.Sprintf("an interval of %d months and %d ms", months, millis), into.Type))
		}
	}
}
