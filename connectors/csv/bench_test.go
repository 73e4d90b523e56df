package csv

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/types"
)

var visits = table("ts page visitor country agent size",
	types.Timestamp(3), types.String, types.BigInt, types.String, types.String, types.Int)

func visit(random *rand.Rand) string {
	return fmt.Sprintf("2024-01-31 12:%02d:%02d.%03d,/pages/%d,%d,N%c,agent-%d,%d", random.IntN(2), random.IntN(60), random.IntN(1000),
		random.IntN(1000), random.IntN(1e6), 'A'+random.IntN(26), random.IntN(1e7), random.IntN(1e5))
}

func quotedVisit(random *rand.Rand) string {
	return `"` + strings.ReplaceAll(visit(random), ",", `","`) + `"`
}

func BenchmarkDecode(b *testing.B) {
	plain, three := formattest.Repeat(visit), visits
	three.Wanted = []int{0, 1, 2}
	b.Run("plain", func(b *testing.B) { visits.BenchmarkDecode(b, plain) })
	b.Run("three-columns", func(b *testing.B) { three.BenchmarkDecode(b, plain) })
	b.Run("quoted", func(b *testing.B) { visits.BenchmarkDecode(b, formattest.Repeat(quotedVisit)) })
	b.Run("doubled-quotes", func(b *testing.B) {
		visits.BenchmarkDecode(b, strings.ReplaceAll(formattest.Repeat(quotedVisit), "agent", `""a, b""`))
	})
}

func BenchmarkFrame(b *testing.B) {
	for name, line := range map[string]func(*rand.Rand) string{"plain": visit, "quoted": quotedVisit} {
		data := []byte(formattest.Repeat(line))
		d, _, _, err := visits.Begin(data, true)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				d.Frame(data)
			}
		})
	}
}

func BenchmarkEncode(b *testing.B) { visits.BenchmarkEncode(b, formattest.Repeat(visit)) }
