package builtin

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestAClearCaseRoundsAsItsDigitsDo(t *testing.T) {
	random, cases := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 100_000 {
		f, places := random.NormFloat64()*math.Pow10(random.IntN(24)-10), random.IntN(19)-1
		if i%2 == 0 { // A half, or nearly.
			f = (math.Trunc(f) + 0.5 + float64(random.IntN(5)-2)/1000) / math.Pow10(places)
		}
		if got, sure := roundClearCase(f, places); sure {
			if cases++; got != roundFloat(f, types.Double, places, decimal.HalfUp) {
				t.Fatalf("%v to %d places gave %v", f, places, got)
			}
		}
	}
	if cases < 20_000 {
		t.Errorf("only %d cases were clear", cases)
	}
}
