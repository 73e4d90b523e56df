package operators

import (
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
)

func TestAClockThatJumpsMakesNoRowLate(t *testing.T) {
	var now, watermark int64
	stamper := NewProcessingTime(Env{Now: func() int64 { return now }})
	for _, now = range []int64{1000, 5000, 10, 20, 9_000_000, 6000, 9_000_500} {
		if err := stamper.Push(&column.Batch{Len: 1}); err != nil {
			t.Fatal(err)
		}
		rows, _ := stamper.Next()
		stamp, next := rows.Columns[0].Ints[0], stamper.Advance(Signal{}).Watermark
		if stamp != max(now, watermark+1) || next < watermark {
			t.Fatalf("at %d, a row is stamped %d, and the watermark goes from %d to %d", now, stamp, watermark, next)
		}
		watermark = next
	}
}
