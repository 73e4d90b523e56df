package expr_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
)

// hot is the expressions that most jobs spend their time in.
var hot = []string{
	"n > 5000000", "s = 'view'", "n > 5000000 AND s <> 'view'", "n IN (1, 2, 3)", "MOD(n, 123) = 0", "n * 91", "n * 0.908",
	"CAST(n AS INT)", "ts - INTERVAL '4' SECOND", "UPPER(s)", "SPLIT(s, '/')", "SUBSTRING(s, 9, 4)", "s || '!'",
	"s LIKE 'https%'", "s LIKE '%item%'", "REGEXP_EXTRACT(s, 'item/([0-9]+)', 1)", `REGEXP_EXTRACT(s, '(&|\?)ref=([^&]*)', 2)`,
	"HOUR(ts)", "EXTRACT(MONTH FROM ts)", "FLOOR(ts TO MINUTE)", "DATE_FORMAT(ts, 'yyyy-MM-dd')", "DATE_FORMAT(ts, 'yyyy-MM-dd HH:mm:ss.SSS')",
	"CASE WHEN n > 5000000 THEN 'high' ELSE 'low' END",
}

func clicks() *column.Batch {
	r, b := rand.New(rand.NewPCG(11, 12)), numbers()
	for ; b.Len < column.BatchRows; b.Len++ {
		b.Columns[0].Ints = append(b.Columns[0].Ints, r.Int64N(1e7))
		b.Columns[1].AppendString(fmt.Sprintf("https://shop.example/item/%d?ref=%d", r.IntN(1e6), r.IntN(100)))
		b.Columns[2].Ints = append(b.Columns[2].Ints, 17e11+int64(b.Len)+r.Int64N(2000))
	}
	return b
}

func TestHotExpressionsDoNotAllocate(t *testing.T) {
	batch := clicks()
	for _, expression := range hot {
		p := expr.Compile(over(t, session, expression)...)
		if allocations := testing.AllocsPerRun(5, func() {
			if _, err := p.Eval(batch); err != nil {
				t.Fatal(err)
			}
		}); allocations > 0 {
			t.Errorf("%s allocates %v times a batch", expression, allocations)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	batch := clicks()
	for _, expression := range hot {
		p := expr.Compile(over(b, session, expression)...)
		b.Run(expression, func(b *testing.B) {
			for b.Loop() {
				if _, err := p.Eval(batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Len), "ns/row")
		})
	}
}
