package expr_test

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

// over binds expressions over the columns n BIGINT, s STRING and ts TIMESTAMP(3).
func over(t testing.TB, s expr.Session, expressions string) []*expr.Expr {
	t.Helper()
	exprs, err := bind(s, "SELECT "+expressions+" FROM (VALUES (CAST(0 AS BIGINT), '', TIMESTAMP '2024-01-01 00:00:00.000')) AS t (n, s, ts)")
	if err != nil {
		t.Fatal(err)
	}
	return exprs
}

// numbers returns a batch with only the column n filled.
func numbers(values ...int64) *column.Batch {
	b := column.NewBatch([]types.Type{types.BigInt, types.String, types.Timestamp(3)})
	b.Len, b.Columns[0].Ints = len(values), values
	return b
}

func coded(dictionary *column.Batch, codes ...int32) *column.Batch {
	b := numbers()
	b.Len, b.Columns[0].Dictionary, b.Columns[0].Codes = len(codes), dictionary.Columns[0], codes
	return b
}

func evaluate(t *testing.T, p *expr.Program, b *column.Batch) string {
	t.Helper()
	values, err := p.Eval(b)
	if err != nil {
		t.Fatal(err)
	}
	return showAll(values[len(values)-1])
}

// counting returns a session whose own ABS counts the rows that it is given.
func counting(count *int) expr.Session {
	seen := kernel.Func1(func(n int64) int64 { *count++; return n })
	return expr.Session{Functions: []function.Definition{function.New("ABS(n INTEGER) BIGINT", "Its argument.", seen)}}
}

func TestRowsEvaluated(t *testing.T) {
	for expressions, want := range map[string]int{
		"ABS(n) + 1, abs(n) * ABS(n)":                             4,
		"IF(n > 2, ABS(n), 0), ABS(n)":                            4,
		"CASE WHEN n > 2 THEN ABS(n) WHEN n = 9 THEN ABS(-n) END": 2,
		"n > 1 AND ABS(n) > 0":                                    3,
		"n > 1 OR ABS(n) > 0":                                     1,
		"COALESCE(NULLIF(n, 4), ABS(n))":                          1,
		"ABS(NULLIF(n, 4))":                                       3,
	} {
		count := 0
		if evaluate(t, expr.Compile(over(t, counting(&count), expressions)...), numbers(1, 2, 3, 4)); count != want {
			t.Errorf("%s evaluated %d rows, want %d", expressions, count, want)
		}
	}
}

func TestGuardsAndNulls(t *testing.T) {
	for expression, want := range map[string]string{
		"IF(n <> 0, 10 / n, -1)":              "'-1' '5' '2'",
		"n = 0 OR 10 / n > 2":                 "'TRUE' 'TRUE' 'FALSE'",
		"10 / NULLIF(n, 0)":                   "NULL '5' '2'",
		"CASE WHEN n > 9 THEN 1 / 0 END":      "NULL NULL NULL",
		"COALESCE(n, CAST('x' AS INT))":       "'0' '2' '5'",
		"NULLIF(n, 2) > 1 AND n IN (0, 2, 5)": "'FALSE' NULL 'TRUE'",
	} {
		if got := evaluate(t, expr.Compile(over(t, session, expression)...), numbers(0, 2, 5)); got != want {
			t.Errorf("%s = %s, want %s", expression, got, want)
		}
	}
}

func TestDictionaryIsEvaluatedOnce(t *testing.T) {
	count, dictionary := 0, numbers(5, 6, 7)
	filter := expr.CompileFilter(over(t, counting(&count), "ABS(n) + 1 = 7")[0])
	for range 3 {
		if rows, err := filter.Select(coded(dictionary, 1, 0, 1, 2, 1)); err != nil || !slices.Equal(rows, []int32{0, 2, 4}) {
			t.Fatalf("selected %v, %v", rows, err)
		}
	}
	if count != 3 {
		t.Errorf("evaluated %d rows for a dictionary of 3", count)
	}
	if _, err := filter.Select(coded(numbers(make([]int64, 1000)...), 1, 2)); err != nil || count != 5 {
		t.Errorf("evaluated %d rows for 2 with a large dictionary: %v", count-3, err)
	}
}

func TestUnusedDictionaryEntryCannotFail(t *testing.T) {
	if got := evaluate(t, expr.Compile(over(t, session, "10 / n")...), coded(numbers(0, 5), 1, 1)); got != "'2' '2'" {
		t.Errorf("got %s", got)
	}
}

func TestErrorShowsPlaceAndValues(t *testing.T) {
	_, err := expr.Compile(over(t, session, "1 + n * 2")...).Eval(numbers(1, math.MaxInt64))
	if want := "job.sql:1:14: n * 2 failed on 9223372036854775807 * 2: the result overflows BIGINT"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestConstantFollowsBatchLength(t *testing.T) {
	p := expr.Compile(expr.String("a"))
	for _, n := range []int{3, 1, 0, 2} {
		if got := evaluate(t, p, &column.Batch{Len: n}); got != strings.TrimSpace(strings.Repeat("'a' ", n)) {
			t.Errorf("%d rows: %s", n, got)
		}
	}
}

func TestRandomCallsAreNotShared(t *testing.T) {
	if got := evaluate(t, expr.Compile(over(t, session, "UUID() = UUID()")...), numbers(1)); got != "'FALSE'" {
		t.Errorf("got %s", got)
	}
}

func TestTrees(t *testing.T) {
	exprs := over(t, session, "NOT (n + 1 > 2 AND s IS NULL), n + 1, n + 2, NOW()")
	if got, want := exprs[0].String(), "NOT (((n + 1) > 2) AND (s IS NULL))"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	moved := exprs[0].Replace(func(e *expr.Expr) *expr.Expr {
		if e.Equal(exprs[1]) {
			return expr.Column(5, "sum", e.Type)
		}
		return nil
	})
	if got := slices.Collect(moved.Columns()); !slices.Equal(got, []int{1, 5}) {
		t.Errorf("%s reads %v", moved, got)
	}
	if exprs[1].Equal(exprs[2]) || !exprs[1].Deterministic() || exprs[3].Deterministic() {
		t.Error("Equal or Deterministic is wrong")
	}
}

func TestIntegerArithmeticAgreesWithBig(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	draw := func() int64 {
		return [...]int64{int64(r.Uint64()) >> r.IntN(64), math.MinInt64, math.MaxInt64, -1}[max(r.IntN(16)-12, 0)]
	}
	for name, exact := range map[string]func(z, a, b *big.Int) *big.Int{
		"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "/": (*big.Int).Quo, "%": (*big.Int).Rem,
	} {
		for range 2000 {
			a, b := draw(), cmp.Or(draw(), 1)
			e, _ := session.Call(name, expr.Column(0, "n", types.BigInt), expr.Int(types.BigInt, b))
			got, err := expr.Compile(e).Eval(numbers(a))
			if want := exact(new(big.Int), big.NewInt(a), big.NewInt(b)); want.IsInt64() != (err == nil) || err == nil && got[0].Ints[0] != want.Int64() {
				t.Fatalf("%d %s %d = %v, %v; want %s", a, name, b, got, err, want)
			}
		}
	}
}

func TestAssignable(t *testing.T) {
	for _, c := range []struct {
		from, to types.Type
		want     bool
	}{
		{types.Int, types.BigInt, true}, {types.BigInt, types.Int, false}, {types.Double, types.Decimal(5, 2), true},
		{types.Decimal(5, 2), types.Float, true}, {types.Decimal(5, 0), types.Int, false}, {types.Double, types.Float, false},
		{types.Int, types.String, false}, {types.Null, types.Date, true}, {types.Timestamp(6), types.TimestampLTZ(3), true},
		{types.Array(types.Int), types.Array(types.Double), true}, {types.Tuple(types.Int), types.Tuple(types.Int, types.Int), false},
	} {
		if got := expr.Assignable(c.from, c.to); got != c.want {
			t.Errorf("Assignable(%s, %s) = %v", c.from, c.to, got)
		}
	}
}
