package expr_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// samples holds awkward values of each type, as SQL arrays. The first of each is harmless.
var samples = []string{
	"ARRAY[2, 0, 1, -1, 3, 7, 2147483647, -2147483648]",
	"ARRAY[3, 0, -1, 1700000000000, 9223372036854775807, -9223372036854775807 - 1]",
	"CAST(ARRAY[1, 0, -128, 127] AS ARRAY<TINYINT>)",
	"ARRAY[1.5e0, 0e0, -2.5e0, 1e300, 1e-300, CAST('NaN' AS DOUBLE), 1e0 / 0]",
	"ARRAY[1.50, 0, -0.05, 999.99]",
	"CAST(ARRAY['1', '0', '-99999999999999999999.999999999999999999'] AS ARRAY<DECIMAL(38, 18)>)",
	"ARRAY[TRUE, FALSE]",
	`ARRAY['a', '', ',', 'a,b=c,,one two three,', 'Straße 日本', '12', '%a_', '(a)|b*', '[', '%s %d', 'UTC', 'UTF-16', '2024-03-10 02:30:00',
		'yyyy-MM-dd HH:mm:ss', 'EEE MMM a G', '{"a":[1,null]}', '$.a[0]', 'lax $..*', 'http://h/p?a=1', 'QUERY']`,
	"ARRAY[x'61', x'', x'ff00fe']",
	"ARRAY[DATE '2024-01-31', DATE '0001-01-01', DATE '9999-12-31']",
	"ARRAY[TIME '10:11:12', TIME '00:00:00']",
	"ARRAY[TIMESTAMP '2024-03-10 02:30:00.123', TIMESTAMP '1969-12-31 23:59:59.999', TIMESTAMP '9999-12-31 23:59:59']",
	"ARRAY[TIMESTAMP '2024-01-31 01:02:03.123456789', TIMESTAMP '2261-01-01 00:00:00']",
	"ARRAY[TO_TIMESTAMP_LTZ(1730611800, 0), TO_TIMESTAMP_LTZ(1730615400, 0), TO_TIMESTAMP_LTZ(-1, 3)]",
	"ARRAY[INTERVAL '1' HOUR, -INTERVAL '36' HOUR]",
	"ARRAY[INTERVAL '1' MONTH, -INTERVAL '13' MONTH]",
	"ARRAY[ARRAY[1], ARRAY[3, NULL, 3, 2], ARRAY_REMOVE(ARRAY[1], 1)]",
	"ARRAY[ARRAY['a'], ARRAY['12', NULL, '']]",
	"ARRAY[MAP['a', 1], MAP['', 2, 'a', NULL]]",
	"ARRAY[ROW(1, 'a'), ROW(CAST(NULL AS INT), '12')]",
}

var keywords = strings.Fields("YEAR MONTH WEEK DAY HOUR EPOCH BOTH NULL ABSENT ERROR DEFAULT CONDITIONAL TRUE VALUE")

// generator makes calls on random columns and constants.
type generator struct {
	*rand.Rand
	pools []*column.Vector
	batch *column.Batch   // May be coded, and has live values under its NULLs.
	rows  []*column.Batch // The same rows one at a time, plainly.
}

const generatedRows = 5

func newGenerator(t *testing.T) *generator {
	arrays, err := bind(session, "SELECT "+strings.Join(samples, ", "))
	if err != nil {
		t.Fatal(err)
	}
	g := &generator{Rand: rand.New(rand.NewPCG(7, 8))}
	for _, array := range arrays {
		value, _ := array.ConstantValue()
		g.pools = append(g.pools, value.Children[0])
	}
	return g
}

func (g *generator) refill() {
	g.batch, g.rows = &column.Batch{Len: generatedRows}, nil
	for range generatedRows {
		g.rows = append(g.rows, &column.Batch{Len: 1})
	}
	for _, pool := range g.pools {
		v := column.New(pool.Type)
		for row := range generatedRows {
			if v.AppendRow(pool, g.IntN(1+g.IntN(pool.Len()))); g.IntN(4) == 0 {
				v.Nulls.Add(row)
			}
		}
		codes := column.Sequence(nil, 0, generatedRows)
		if g.IntN(3) == 0 {
			for row := range codes {
				codes[row] = g.Int32N(generatedRows)
			}
			g.batch.Columns = append(g.batch.Columns, &column.Vector{Type: v.Type, Layout: v.Layout, Dictionary: v, Codes: codes})
		} else {
			g.batch.Columns = append(g.batch.Columns, v)
		}
		for row, single := range g.rows {
			plain := column.New(pool.Type)
			if v.IsNull(int(codes[row])) {
				plain.AppendNull()
			} else {
				plain.AppendRow(v, int(codes[row]))
			}
			single.Columns = append(single.Columns, plain)
		}
	}
}

func (g *generator) argument(made []*expr.Expr) *expr.Expr {
	const text = 7
	i := [...]int{g.IntN(len(g.pools)), g.IntN(len(g.pools)), 0, text}[g.IntN(4)]
	pool := g.pools[i]
	switch choice := g.IntN(16); {
	case choice == 0:
		return expr.Null(types.Null)
	case choice < 3:
		return expr.String(keywords[g.IntN(len(keywords))])
	case choice < 6:
		value := column.New(pool.Type)
		value.AppendRow(pool, g.IntN(pool.Len()))
		return expr.Constant(value)
	case choice < 9 && len(made) > 0:
		return made[g.IntN(len(made))]
	}
	return expr.Column(i, fmt.Sprint("c", i), pool.Type)
}

func (g *generator) call(name string, made []*expr.Expr) (*expr.Expr, error) {
	args := make([]*expr.Expr, 1+g.IntN(4))
	for i := range args {
		args[i] = g.argument(made)
	}
	switch to := g.pools[g.IntN(len(g.pools))].Type; name {
	case "CAST":
		return session.Cast(args[0], to)
	case "TRY_CAST":
		return session.TryCast(args[0], to)
	}
	return session.Call(name, args...)
}

// check compares a batch's results with those of its rows alone, and a filter's with both.
func (g *generator) check(t *testing.T, e *expr.Expr, program *expr.Program) {
	var want []string
	var passing []int32
	for row, single := range g.rows {
		values, err := expr.Compile(e).Eval(single)
		if err != nil {
			if _, batchErr := program.Eval(g.batch); batchErr == nil {
				t.Fatalf("%s: only the row alone fails: %v", e, err)
			}
			return
		}
		if want = append(want, show(values[0], 0)); want[row] == "'TRUE'" {
			passing = append(passing, int32(row))
		}
	}
	values, err := program.Eval(g.batch)
	if err != nil || values[0].Len() != generatedRows || !values[0].Type.Equal(e.Type) {
		t.Fatalf("%s: the batch gives %v, %v", e, values, err)
	}
	if got := showAll(values[0]); got != strings.Join(want, " ") {
		t.Fatalf("%s = %.300s, want %.300s", e, got, want)
	}
	if e.Type.Kind == types.KindBoolean {
		if got, err := expr.CompileFilter(e).Select(g.batch); err != nil || !slices.Equal(got, passing) {
			t.Fatalf("%s selects %v, %v; want %v", e, got, err, passing)
		}
	}
}

func showAll(v *column.Vector) string {
	var all []string
	for row := range v.Len() {
		all = append(all, show(v, row))
	}
	return strings.Join(all, " ")
}

func TestBatchesAgreeWithSingleRows(t *testing.T) {
	g := newGenerator(t)
	names := append(expr.FunctionNames(), slices.Repeat([]string{"CAST", "TRY_CAST", "AND", "OR", "CASE", "COALESCE", "=", "+"}, 10)...)
	var made []*expr.Expr
	for range 60_000 {
		e, err := g.call(names[g.IntN(len(names))], made)
		if err != nil || !e.Deterministic() {
			continue
		}
		program := expr.Compile(e)
		for range 2 {
			g.refill()
			g.check(t, e, program)
		}
		if len(e.String()) < 100 {
			made = append(made, e)
		}
	}
	if len(made) < 2000 {
		t.Errorf("only %d calls were accepted", len(made))
	}
}
