package text

import (
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// What is read is written as text that reads the same, and what is refused adds no row.
func FuzzParse(f *testing.F) {
	all := []types.Type{types.Timestamp(3), types.Timestamp(9), types.TimestampLTZ(6), types.Date, types.Time(3), types.Decimal(38, 10),
		types.Decimal(4, 2), types.Double, types.Float, types.BigInt, types.Boolean}
	for i, seed := range []string{"2024-01-31T10:00:00.5+05:30", "1969-12-31 23:59:59.999999999", "2024-7-1 12:00 UTC", "2024-02-29", "3:04:05.6",
		"-1.5e27", "99.995", "1e-320", ".1", "-9223372036854775808", "yes"} {
		f.Add(uint8(i), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, choice uint8, text []byte) {
		typ := all[int(choice)%len(all)]
		v, parse := column.New(typ), NewParser(typ, time.UTC)
		if err := parse(v, text); err != nil {
			if v.Len() > 0 {
				t.Errorf("%s: %v, and yet there is a row", typ, err)
			}
			return
		}
		written := AppendValue(nil, v, 0, time.UTC)
		if err := parse(v, written); err != nil || string(AppendValue(nil, v, 1, time.UTC)) != string(written) {
			t.Errorf("%s %q is written as %q, which reads differently: %v", typ, text, written, err)
		}
	})
}
