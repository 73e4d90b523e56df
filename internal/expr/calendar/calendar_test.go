package calendar

import (
	"math/rand/v2"
	"testing"
	"time"
)

// Times close together exercise the reuse of text, and those far apart the calendar.
func TestPatternsAgreeWithPackageTime(t *testing.T) {
	zone, err := LoadZone("Australia/Lord_Howe")
	if err != nil {
		t.Fatal(err)
	}
	for pattern, layout := range map[string]string{
		"yyyy-MM-dd HH:mm:ss.SSS":        "2006-01-02 15:04:05.000",
		"EEEE d MMMM yyyy h:m:s a":       "Monday 2 January 2006 3:4:5 PM",
		"yyyyDDD'T'HHmmss.SSSSSSSSS XXX": "2006002T150405.000000000 Z07:00",
		"EEE MMM dd yyyy":                "Mon Jan 02 2006",
	} {
		p, err := NewPattern(pattern, Modern)
		if err != nil {
			t.Fatal(err)
		}
		r, at := rand.New(rand.NewPCG(1, 2)), time.Date(1950, 1, 1, 0, 0, 0, 0, zone.location)
		for range 20_000 {
			at = at.Add(time.Duration(r.Int64N(1<<(30+r.IntN(22)))) - time.Second)
			want := at.Format(layout)
			if got := string(p.Append(nil, at.Unix(), int64(at.Nanosecond()), zone)); got != want {
				t.Fatalf("%s gives %s, want %s", pattern, got, want)
			}
			parsed, _ := time.Parse(layout, want)
			if got, ok := p.Parse(want); !ok || !time.Unix(got.Wall-got.Offset, got.Nanos).Equal(parsed) {
				t.Fatalf("%s reads %s as %v, %v", pattern, want, got, ok)
			}
			wall := zone.Wall(at.Unix())
			if at.Unix() != zone.Instant(wall) && at.Unix() != zone.LastInstant(wall) {
				t.Fatalf("%s does not come back from its wall-clock time", at)
			}
		}
	}
}
