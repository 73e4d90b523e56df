package text

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestParseAndAppend(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		typ  types.Type
		want map[string]string // What each text is shown as in UTC, or "!" and a part of the error.
	}{
		{types.Boolean, map[string]string{"True": "TRUE", "  no  ": "FALSE", "1": "TRUE", "": "!true or false", "2": "!true or false"}},
		{types.TinyInt, map[string]string{"-128": "-128", "  +007  ": "7", "128": "!out of range for TINYINT", "1.5": `!"1.5" is not a whole`}},
		{types.BigInt, map[string]string{"-9223372036854775808": "-9223372036854775808", "9223372036854775808": "!out of range", "1_0": "!whole"}},
		{types.Double, map[string]string{
			"1": "1.0", "1e7": "1.0E7", "9999999": "9999999.0", ".001": "0.001", "0.00012": "1.2E-4", "-0": "-0.0", "NaN": "NaN",
			"-Infinity": "-Infinity", "1e999": "!out of range", "0x1p4": "!not a number", "1,5": "!not a number",
		}},
		{types.Float, map[string]string{"0.1": "0.1", "1e10": "1.0E10", "1e39": "!out of range for FLOAT"}},
		{types.Decimal(4, 2), map[string]string{"  1.005  ": "1.01", "100": "!does not fit"}},
		{types.String, map[string]string{"  a  ": "  a  ", "\xff": "!UTF-8"}},
		{types.Bytes, map[string]string{"h\xffi": "h\ufffdi"}},
		{types.Date, map[string]string{"2024-2-9": "2024-02-09", "2024-02-29 23:00:00": "2024-02-29", "1900-02-29": "!valid date", "2024-00-10": "!valid date"}},
		{types.Time(0), map[string]string{"3:04": "03:04:00", "23:59:59.9": "23:59:59", "24:00:00": "!valid time"}},
		{types.Time(3), map[string]string{"23:59:59.98765": "23:59:59.987"}},
		{types.Timestamp(1), map[string]string{
			"2024-01-31": "2024-01-31 00:00:00.0", "1969-12-31T23:59:59.99": "1969-12-31 23:59:59.9",
			"2024-01-31 12:00-02": "2024-01-31 14:00:00.0", "2024-01-31 12": "!valid timestamp", "2024-01-31 12:00:00.": "!valid timestamp",
		}},
		{types.Timestamp(9), map[string]string{"2024-01-31 00:00:00.000000001": "2024-01-31 00:00:00.000000001", "2300-01-01": "!out of range"}},
		{types.TimestampLTZ(0), map[string]string{
			"2024-07-01 12:00:00": "2024-07-01 10:00:00", "2024-07-01T12:00:00+05:30": "2024-07-01 06:30:00",
			"2024-07-01 12:00:00 -0100": "2024-07-01 13:00:00", "2024-07-01 12:00:00 UTC": "2024-07-01 12:00:00",
			"2024-03-31 02:30:00": "2024-03-31 01:30:00", "2024-03-31 03:30:00": "2024-03-31 01:30:00",
			"2024-10-27 02:30:00": "2024-10-27 00:30:00", "2024-07-01 12:00:00 CET": "!valid timestamp",
		}},
	} {
		for text, want := range c.want {
			v := column.New(c.typ)
			err := NewParser(c.typ, paris)(v, []byte(text))
			if cause, fails := strings.CutPrefix(want, "!"); fails {
				if err == nil || !strings.Contains(err.Error(), cause) || v.Len() > 0 {
					t.Errorf("%s %q: got %d rows and %v, want an error with %q", c.typ, text, v.Len(), err, cause)
				}
			} else if err != nil {
				t.Errorf("%s %q: %v", c.typ, text, err)
			} else if got := string(AppendValue(nil, v, 0, time.UTC)); got != want {
				t.Errorf("%s %q: got %s, want %s", c.typ, text, got, want)
			}
		}
	}
}

func TestTimestampsAgreeWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	first, end := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	for range 50_000 {
		seconds, nanos := first+random.Int64N(end-first), random.Int64N(1e9)
		want := time.Unix(seconds, nanos).UTC().Format("2006-01-02 15:04:05.000000000")
		if got := string(AppendTimestamp(nil, seconds, nanos, 9)); got != want {
			t.Fatalf("wrote %s, want %s", got, want)
		}
		if s, n, hasOffset, ok := ParseTimestamp([]byte(want)); s != seconds || n != nanos || hasOffset || !ok {
			t.Fatalf("read %s as %d, %d, %v, %v", want, s, n, hasOffset, ok)
		}
	}
}

func TestAppendNestedValues(t *testing.T) {
	v := column.New(types.Tuple(types.Array(types.IntervalMillis), types.Map(types.String, types.IntervalMonths)))
	array, entries := v.Children[0], v.Children[1]
	array.Children[0].Ints = []int64{93784500, -10000}
	array.Children[0].AppendNull()
	array.EndList()
	entries.Children[0].AppendString("a")
	entries.Children[0].AppendString("b")
	entries.Children[1].Ints = []int64{14, -3}
	entries.EndList()
	const want = "([+1 02:03:04.500, -0 00:00:10.000, NULL], {a=+1-02, b=-0-03})"
	if got := string(AppendValue(nil, v, 0, time.UTC)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
