package builtin

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/calendar"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

const plainPattern = "yyyy-MM-dd HH:mm:ss"

var timeConversions = []function.Definition{
	function.Bound("DATE_FORMAT(time DATETIME, pattern STRING) STRING", "The time as text.", bindDateFormat),
	function.Bound("DATE_FORMAT(time STRING, pattern STRING) STRING", "A time such as 2024-01-31 23:59:59 in another form; NULL if it is no time.",
		bindReformat),
	function.Bound("FROM_UNIXTIME(seconds INTEGER, pattern STRING = '"+plainPattern+"') STRING", "Seconds since 1970 as text, in the job's zone.",
		bindFromUnixTime),
	function.Bound("FROM_UNIXTIME(seconds DOUBLE, pattern STRING = '"+plainPattern+"') STRING", "The same, without the fraction.", bindFromUnixTime),
	function.Bound("UNIX_TIMESTAMP(time STRING, pattern STRING = '"+plainPattern+"') BIGINT",
		"The seconds since 1970 of a time in the job's zone; the least BIGINT if it does not parse.", bindUnixTimestamp),
	function.New("TO_DATE(date STRING) DATE", "The date in text such as 2024-01-31; NULL if it does not parse.",
		kernel.Try1(func(s string) (int64, error) { return orNull(cast.ParseDate(kernel.Bytes(s))) })),
	function.Bound("TO_DATE(date STRING, pattern STRING) DATE", "The same, by a pattern.", parseTime(calendar.Legacy)),
	function.Bound("TO_TIMESTAMP(time STRING, pattern STRING = '"+plainPattern+"') TIMESTAMP(3)",
		"The time in text that has the pattern, or the form 2024-01-31 23:59:59.123; otherwise NULL.", parseTime(calendar.Modern)),
	function.Bound("TO_TIMESTAMP_LTZ(epoch NUMBER, precision INTEGER = 3) TIMESTAMP_LTZ(3)",
		"The instant so many seconds (precision 0) or milliseconds (3) after 1970; NULL outside the years 0 to 9999.", bindFromEpoch),
	function.Bound("TO_TIMESTAMP_LTZ(time STRING, pattern STRING = '"+plainPattern+"', zone STRING = 'UTC') TIMESTAMP_LTZ(3)",
		"The instant in text; NULL if it does not parse.", bindParseInstant),
	function.Bound("CONVERT_TZ(time STRING, from STRING, to STRING) STRING",
		"A time such as 2024-01-31 23:59:59 moved between zones; NULL if it is no time.", bindConvertZone),
}

// formatTimes makes a kernel from a function that finds the instant in its first argument.
func formatTimes[T kernel.Value](c *function.Call, dialect calendar.Dialect, location *time.Location, read func(T) (seconds, nanos int64, ok bool)) (kernel.Kernel, error) {
	patterns, err := cached(c, 1, func(pattern string) (*calendar.Pattern, error) { return calendar.NewPattern(pattern, dialect) })
	zone := calendar.NewZone(location)
	return kernel.Build2(func(dst []byte, at T, pattern string) ([]byte, error) {
		p, err := patterns(pattern)
		if err != nil {
			return nil, err
		}
		seconds, nanos, ok := read(at)
		return orNull(p.Append(dst, seconds, nanos, zone), ok)
	}), err
}

func bindDateFormat(c *function.Call) (kernel.Kernel, error) {
	read, location := cast.WallClock(c.Args[0], time.UTC), time.UTC
	if c.Args[0].Kind == types.KindTimestampLTZ {
		location = c.Zone
	}
	return formatTimes(c, calendar.Modern, location, func(at int64) (seconds, nanos int64, ok bool) {
		seconds, nanos = read(at)
		return seconds, nanos, true
	})
}

func bindReformat(c *function.Call) (kernel.Kernel, error) {
	return formatTimes(c, calendar.Legacy, time.UTC, parsePlain)
}

func bindFromUnixTime(c *function.Call) (kernel.Kernel, error) {
	c.Args[0] = types.BigInt
	return formatTimes(c, calendar.Legacy, c.Zone, func(seconds int64) (_, _ int64, ok bool) {
		return seconds, 0, seconds > math.MinInt64/1000 && seconds < math.MaxInt64/1000
	})
}

// parsePlain reads a date, alone or followed by a space and a time with seconds.
func parsePlain(s string) (wall, nanos int64, ok bool) {
	wall, nanos, hasOffset, ok := text.ParseTimestamp(kernel.Bytes(s))
	return wall, nanos, ok && !hasOffset && strings.IndexByte(s, 'T') < 0 && strings.Count(s, ":") != 1
}

// timeParser returns a function that gives [kernel.ErrNull] for text that does not parse.
func timeParser(c *function.Call, dialect calendar.Dialect) (func(s, pattern string) (calendar.Reading, error), error) {
	patterns, err := cached(c, 1, func(pattern string) (*calendar.Pattern, error) {
		p, err := calendar.NewPattern(pattern, dialect)
		if err != nil {
			return nil, err
		}
		return p, p.CheckParsing()
	})
	return func(s, pattern string) (calendar.Reading, error) {
		p, err := patterns(pattern)
		if err != nil {
			return calendar.Reading{}, err
		}
		reading, ok := p.Parse(s)
		if !ok && dialect == calendar.Modern {
			reading.Wall, reading.Nanos, ok = parsePlain(s)
		}
		return orNull(reading, ok)
	}, err
}

func parseTime(dialect calendar.Dialect) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		parse, err := timeParser(c, dialect)
		return kernel.Rows2(func(out *column.Vector, s, pattern string) error {
			reading, err := parse(s, pattern)
			if err != nil {
				return err
			}
			return cast.AppendTime(out, reading.Wall, reading.Nanos)
		}), err
	}
}

func bindUnixTimestamp(c *function.Call) (kernel.Kernel, error) {
	parse, err := timeParser(c, calendar.Legacy)
	zone := calendar.NewZone(c.Zone)
	return kernel.Try2(func(s, pattern string) (int64, error) {
		reading, err := parse(s, pattern)
		switch {
		case errors.Is(err, kernel.ErrNull):
			return math.MinInt64, nil
		case reading.HasOffset:
			return reading.Wall - reading.Offset, nil
		}
		return zone.LastInstant(reading.Wall), err
	}), err
}

func bindParseInstant(c *function.Call) (kernel.Kernel, error) {
	parse, badPattern := timeParser(c, calendar.Modern)
	zones, badZone := cached(c, 2, calendar.LoadZone)
	return kernel.Rows3(func(out *column.Vector, s, pattern, name string) error {
		zone, badZone := zones(name)
		reading, err := parse(s, pattern)
		switch {
		case badZone != nil || err != nil:
			return cmp.Or(badZone, err)
		case reading.HasOffset:
			return cast.AppendTime(out, reading.Wall-reading.Offset, reading.Nanos)
		}
		return cast.AppendTime(out, zone.Instant(reading.Wall), reading.Nanos)
	}), cmp.Or(badPattern, badZone)
}

func bindConvertZone(c *function.Call) (kernel.Kernel, error) {
	sources, badSource := cached(c, 1, calendar.LoadZone)
	targets, badTarget := cached(c, 2, calendar.LoadZone)
	plain, err := calendar.NewPattern(plainPattern, calendar.Legacy)
	return kernel.Build3(func(dst []byte, s, from, to string) ([]byte, error) {
		source, badSource := sources(from)
		target, badTarget := targets(to)
		if err := cmp.Or(badSource, badTarget); err != nil {
			return nil, err
		}
		reading, ok := plain.Parse(s)
		return orNull(plain.Append(dst, source.LastInstant(reading.Wall), 0, target), ok)
	}), cmp.Or(badSource, badTarget, err)
}

var errEpochPrecision = errors.New("the precision must be 0, for seconds, or 3, for milliseconds")

func bindFromEpoch(c *function.Call) (kernel.Kernel, error) {
	if precision, ok := c.Int(1); ok && precision != 0 && precision != 3 {
		return nil, errEpochPrecision
	}
	if c.Args[0].IsInteger() {
		return kernel.Try2(fromEpoch[int64]), nil
	}
	c.Args[0] = types.Double
	return kernel.Try2(fromEpoch[float64]), nil
}

func fromEpoch[T int64 | float64](epoch T, precision int64) (int64, error) {
	const year0, year10000 = -62167219200, 253402300800
	switch precision {
	case 0:
		return orNull(int64(epoch*1000), epoch >= year0 && epoch < year10000)
	case 3:
		return orNull(int64(epoch), epoch >= year0*1000 && epoch < year10000*1000)
	}
	return 0, errEpochPrecision
}
