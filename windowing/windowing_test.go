package windowing

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

// A script has lines "hop SIZE SLIDE OFFSET", "cumulate SIZE STEP OFFSET", "watermark T" and "at T => WINDOWS".
func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var windows Fixed
		var watermark int64
		for number, line := range strings.Split(string(text), "\n") {
			var verb string
			var a, b, c int64
			switch _, _ = fmt.Sscan(line, &verb, &a, &b, &c); verb {
			case "hop", "cumulate":
				windows, watermark = Fixed{a, b, c, verb == "cumulate"}, Beginning
			case "watermark":
				watermark = a
			case "at":
				if _, want, _ := strings.Cut(line, "=> "); describe(windows, a, watermark) != want {
					t.Errorf("%s:%d: got %s, want %s", path, number+1, describe(windows, a, watermark), want)
				}
			}
		}
	}
}

func describe(windows Fixed, millis, watermark int64) string {
	slice, _ := windows.Slice(millis)
	if slice.Empty() {
		return "none"
	}
	if slice = windows.Open(slice, watermark); slice.Empty() {
		return "late"
	}
	var spans []string
	for end := slice.FirstEndMillis; end <= slice.LastEndMillis; end += windows.StepMillis {
		spans = append(spans, fmt.Sprintf("[%d,%d)", windows.Ending(end).StartMillis, end))
	}
	return strings.Join(spans, " ")
}

func TestASpanIsExactlyTheTimesThatShareASlice(t *testing.T) {
	for _, windows := range []Fixed{{25, 10, 3, false}, {4, 10, 0, false}, {30, 10, -4, true}} {
		for a := int64(-40); a < 40; a++ {
			slice, span := windows.Slice(a)
			for b := a - 15; b < a+15; b++ {
				if other, _ := windows.Slice(b); (other == slice) != span.Contains(b) {
					t.Fatalf("%v: %d is in %v over %v, and %d in %v", windows, a, slice, span, b, other)
				}
			}
		}
	}
}

func TestValidate(t *testing.T) {
	for want, windows := range map[string]Fixed{
		"size":         Tumbling(0),
		"slide":        Hopping(time.Second, time.Microsecond),
		"whole number": Cumulating(time.Minute, 7*time.Second),
		"limit":        Hopping(48*time.Hour, time.Millisecond),
	} {
		if err := windows.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want an error about %q", windows, err, want)
		}
	}
}

func TestWallClockAcrossDaylightSaving(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	at := func(text string) int64 {
		parsed, err := time.Parse("2006-01-02 15:04", "2024-"+text)
		if err != nil {
			t.Fatal(err)
		}
		return parsed.UnixMilli()
	}
	clock := WallClock{Zone: berlin}
	for localEnd, closesAt := range map[string]string{
		"10-27 02:00": "10-27 00:00",
		"10-27 02:10": "10-27 01:10", // Only on the second pass of the hour.
		"10-27 03:00": "10-27 02:00",
		"03-31 02:00": "03-31 01:00",
		"03-31 02:30": "03-31 01:00", // It never happens.
		"03-31 04:00": "03-31 02:00",
	} {
		end, watermark := at(localEnd), at(closesAt)-1
		if got := clock.Instant(end - 1); got != watermark || Closed(end, clock.Watermark(watermark-1)) || !Closed(end, clock.Watermark(watermark)) {
			t.Errorf("the window that ends at %s closes at %v, want %s", localEnd, time.UnixMilli(got).UTC(), closesAt)
		}
	}
}

func TestFrontierIsTheLeastHolderOrElseTheFurthestReached(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		frontier, holders, want, reached := NewFrontier(0), map[int]int64{}, int64(0), int64(0)
		for step := range int64(60) {
			input, watermark := random.IntN(11), step+random.Int64N(30)
			if random.IntN(3) == 0 {
				frontier.Hold(input, watermark)
				holders[input] = watermark
			} else {
				frontier.Release(input, watermark)
				delete(holders, input)
				reached = max(reached, watermark)
			}
			least := reached
			if len(holders) > 0 {
				least = holders[frontier.Slowest()]
			}
			for _, held := range holders {
				if held < least {
					t.Fatalf("the slowest of %v is not %d", holders, frontier.Slowest())
				}
			}
			if want = max(want, least); frontier.Advance() != want {
				t.Fatalf("got %d, want %d from %v", frontier.Advance(), want, holders)
			}
		}
	}
}

func TestOneKeyWithManySessionsInAnyOrder(t *testing.T) {
	const n = 100_000
	var sessions Sessions
	var merges []Merge
	random := rand.New(rand.NewPCG(2, 2))
	for _, i := range random.Perm(n) {
		sessions.Add(0, Span{int64(i) * 20, int64(i)*20 + 10}, Beginning, &merges)
	}
	for _, i := range random.Perm(n / 2) { // Each of these touches two.
		sessions.Add(0, Span{int64(i)*40 + 10, int64(i)*40 + 20}, Beginning, &merges)
	}
	var got, want []Span
	for _, id := range sessions.Close(nil, math.MaxInt, End) {
		_, span, _ := sessions.Get(id)
		got, want = append(got, span), append(want, Span{int64(len(want)) * 40, int64(len(want))*40 + 30})
	}
	if len(got) != n/2 || len(merges) != n/2 || !slices.Equal(got, want) {
		t.Errorf("got %d sessions from %d merges, starting %v", len(got), len(merges), got[:3])
	}
}

func ExampleHopping() {
	windows := Hopping(time.Minute, 20*time.Second)
	slice, _ := windows.Slice(65_000)
	fmt.Println(windows.Ending(slice.FirstEndMillis), windows.Ending(slice.LastEndMillis))
	// Output: [1970-01-01 00:00:20, 1970-01-01 00:01:20) [1970-01-01 00:01:00, 1970-01-01 00:02:00)
}
