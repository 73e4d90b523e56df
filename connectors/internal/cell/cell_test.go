package cell

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

func spelt(order, point string) Spelling {
	options := connectors.NewOptions(map[string]string{"order": order, "point": point})
	return DateSpelling(options, "order").WithNumbers(options, "point")
}

// read returns the value as text, or the error.
func read(r *Reader, value string) string {
	v := column.New(r.typ)
	if err := r.Read(v, []byte("12"+value+"345678901"), 2, 2+len(value)); err != nil {
		return "error: " + err.Error()
	}
	return string(text.AppendValue(nil, v, 0, time.UTC))
}

// readRun returns the value as text, or "" if it is not read.
func readRun(r *Reader, value string) string {
	v := column.New(r.typ)
	v.Ints = make([]int64, 0, 1)
	if r.ReadRun(v, []byte(value+"345678901"), []Place{{End: int32(len(value))}}, 0, 1) == 0 {
		return ""
	}
	return string(text.AppendValue(nil, v, 0, time.UTC))
}

func TestShortcutsChangeNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []string{"7", "-128", "32767", "12345678", "123456789", "-9223372036854775807", "12.75", "-0.000", "123456789012.345", "1234.567", "5."}
	stamps := []string{"2024-02-29 23:59:59", "2024-02-29T10:10:10.5Z", "1969-12-31 00:00:00.123", "1969-12-31 00:00:59.000Z", "2262-04-11 20:00:00.12345678"}
	for _, typ := range []types.Type{
		types.TinyInt, types.Int, types.BigInt, types.Double, types.Decimal(5, 2), types.Decimal(38, 10),
		types.Timestamp(0), types.Timestamp(3), types.Timestamp(9), types.TimestampLTZ(6), types.Boolean,
	} {
		samples := numbers
		if typ.IsTimestamp() {
			samples = stamps
		} else if typ.Kind == types.KindBoolean {
			samples = []string{"true", "false", "truee", "fals", "TRUE", "0"}
		}
		for _, zone := range []*time.Location{time.UTC, time.FixedZone("east", 3600)} {
			fast := NewReader(typ, zone, spelt("auto", "auto"))
			slow := fast
			slow.shortcut = noShortcut
			for range 5000 {
				value := []byte(samples[random.IntN(len(samples))])
				for range random.IntN(3) {
					const substitutes = "0123456789012369-.:/; Z\xb1\x00"
					value[random.IntN(len(value))] = substitutes[random.IntN(len(substitutes))]
				}
				want := read(&slow, string(value))
				if got := readRun(&fast, string(value)); got != want && (got != "" || !strings.HasPrefix(want, "error")) {
					t.Fatalf("%s %q in a run: got %s, want %s", typ, value, got, want)
				}
				if got := read(&fast, string(value)); got != want {
					t.Fatalf("%s %q: got %s, want %s", typ, value, got, want)
				}
			}
		}
	}
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		typ          types.Type
		order, point string
		want         map[string]string // The value, or "!" and a part of the error.
	}{
		{types.Int, "auto", "auto", map[string]string{
			"12.0": "12", "1.2E+3": "1200", "-0.0": "0", "12.5": "!whole number", "1e-30": "!whole number", "1e10": "!out of range",
			"1.000": "!set 'point'", "1,234": "!set 'point'",
		}},
		{types.Int, "auto", ".", map[string]string{"1.000": "1", "1,234": "1234", "1,23": "!whole number"}},
		{types.Int, "auto", ",", map[string]string{"1.000": "1000", "12,0": "12"}},
		{types.Double, "auto", "auto", map[string]string{"1.234": "1.234", "12,5": "!set 'point'"}},
		{types.Double, "auto", ",", map[string]string{"1.234": "1234.0", "-1\u00a0234,5": "-1234.5", "1.5": "!when 'point' is ','"}},
		{types.Date, "auto", "auto", map[string]string{
			"2024/01/02": "2024-01-02", "31.01.2024": "2024-01-31", "1/31/2024": "2024-01-31", "02/02/2024": "2024-02-02",
			"2 Jan 2024": "2024-01-02", "September 2, 2024": "2024-09-02", "01/02/2024": "!set 'order'", "31/04/2024": `!"31/04/2024" is not`,
		}},
		{types.Date, "DMY", "auto", map[string]string{"01/02/2024": "2024-02-01", "01/31/2024": "!valid date"}},
		{types.Timestamp(0), "MDY", "auto", map[string]string{
			"1/2/2024 12:05 AM": "2024-01-02 00:05:00", "1/2/2024 1:05:09pm": "2024-01-02 13:05:09",
			"2024/01/02T03:04:05+01:00": "2024-01-02 02:04:05", "1700000000": "!TO_TIMESTAMP_LTZ",
		}},
	} {
		r := NewReader(c.typ, time.UTC, spelt(c.order, c.point))
		for value, want := range c.want {
			cause, fails := strings.CutPrefix(want, "!")
			if got := read(&r, value); fails && !strings.Contains(got, cause) || !fails && got != want {
				t.Errorf("%s %q: got %s, want %s", c.typ, value, got, want)
			}
		}
	}
}

func TestAppendInteger(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		n := int64(random.Uint64()) >> random.IntN(64)
		if got := string(appendInteger(nil, n)); got != strconv.FormatInt(n, 10) {
			t.Fatalf("wrote %d as %s", n, got)
		}
	}
}

func TestDoublesAreWrittenAsCastsWriteThem(t *testing.T) {
	random, v := rand.New(rand.NewPCG(1, 2)), column.New(types.Double)
	v.Floats = []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), 1e-3, 1e7, 9999999.99999999}
	for range 100_000 {
		short := float64(int64(random.Uint64())>>(10+random.IntN(54))) / float64(powersOfTen[random.IntN(12)])
		v.Floats = append(v.Floats, short, math.Nextafter(short, 0))
	}
	for row := range v.Len() {
		if got, want := new(Writer).Append([]byte("x"), v, row), text.AppendValue([]byte("x"), v, row, nil); string(got) != string(want) {
			t.Fatalf("wrote %s as %s", want, got)
		}
	}
}

func TestAppendScientific(t *testing.T) {
	for unscaled, want := range map[string]string{
		"0": "0", "10000000000": "1E+2", "-12000000000": "-1.2E+2", "1": "1E-8", "15": "1.5E-7", "100": "0.000001",
		"1990000000": "19.9", "700000000": "7",
	} {
		if got := string(appendScientific(nil, []byte(unscaled), 8)); got != want {
			t.Errorf("%s at scale 8: got %s, want %s", unscaled, got, want)
		}
	}
}
