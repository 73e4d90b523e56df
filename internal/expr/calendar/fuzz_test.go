package calendar

import (
	"testing"
	"time"
)

func FuzzPatterns(f *testing.F) {
	f.Add("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2024-01-31T10:00:00.500+05:30", false)
	f.Add("EEE, d MMM yy h:mm a Z", "Wed, 31 Jan 24 1:02 PM -0800", true)
	f.Fuzz(func(t *testing.T, pattern, text string, legacy bool) {
		p, err := NewPattern(pattern, Dialect(legacy))
		if err != nil || p.CheckParsing() != nil {
			return
		}
		if read, ok := p.Parse(text); ok && (read.Nanos < 0 || read.Nanos >= 1e9) {
			t.Errorf("%q reads %q as %+v", pattern, text, read)
		}
		p.Parse(string(p.Append(nil, 1706695200, 5e8, NewZone(time.UTC))))
	})
}
