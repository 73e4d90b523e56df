package cell

import (
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// A reader has quick paths, and remembers the last value. Wherever a cast takes the same text, they must agree.
func FuzzAgainstCasts(f *testing.F) {
	all := []types.Type{types.Timestamp(3), types.TimestampLTZ(9), types.Date, types.Decimal(12, 2), types.Double, types.Float, types.Int, types.BigInt}
	for i, seed := range []string{"2024-01-31 10:00:00.123", "2024-01-31T10:00:00Z", "2024-02-29", "-12.50", "0.1", "1e10", "-007", "9223372036854775807"} {
		f.Add(uint8(i), []byte(seed), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, choice uint8, earlier, value []byte) {
		typ := all[int(choice)%len(all)]
		reader, got, want := NewReader(typ, time.UTC, spelt("", "")), column.New(typ), column.New(typ)
		_ = reader.Read(column.New(typ), earlier, 0, len(earlier)) // Only for what it leaves in the reader.
		if reader.Read(got, value, 0, len(value)) != nil || text.NewParser(typ, time.UTC)(want, value) != nil {
			return
		}
		if a, b := text.AppendValue(nil, got, 0, time.UTC), text.AppendValue(nil, want, 0, time.UTC); string(a) != string(b) {
			t.Errorf("%s %q is read as %s, and cast to %s", typ, value, a, b)
		}
	})
}
