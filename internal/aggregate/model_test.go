package aggregate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// The tests' rows have one column, a small integer, from which each call's arguments are computed.
var x = expr.Column(0, "x", types.BigInt)

func call(name string, args ...*expr.Expr) *expr.Expr {
	return must(expr.Session{}.Call(name, args...))
}

func number(literal string) *expr.Expr { return must(expr.Number(literal)) }

// model is a call, and a plain computation of it from the values that are not NULL, of which there is at least one.
type model struct {
	name string
	args []*expr.Expr
	of   func(values []int) any
	none string // The result for no values, if it is not NULL.
}

func sumOf(values []int) (sum int) {
	for _, v := range values {
		sum += v
	}
	return sum
}

func mean(values []int) float64 { return float64(sumOf(values)) / float64(len(values)) }

func variance(lost int, power float64) func([]int) any {
	return func(values []int) any {
		if len(values) == lost {
			return "NULL"
		}
		var squares float64
		for _, v := range values {
			squares += (float64(v) - mean(values)) * (float64(v) - mean(values))
		}
		return math.Pow(squares/float64(len(values)-lost), power)
	}
}

func percentileOf(fraction float64) func([]int) any {
	return func(values []int) any {
		sorted := sortedOf(values)
		below, part := math.Modf(fraction * float64(len(values)-1))
		return float64(sorted[int(below)])*(1-part) + float64(sorted[min(int(below)+1, len(values)-1)])*part
	}
}

func sortedOf(values []int) []int { return slices.Sorted(slices.Values(values)) }

func distinctOf(values []int) (kept []int) {
	for _, v := range values {
		if !slices.Contains(kept, v) {
			kept = append(kept, v)
		}
	}
	return kept
}

// joinedOf prints each value by a format, whose further operand is how often the value occurs among all.
func joinedOf(around, format, separator string, choose func([]int) []int) func([]int) any {
	return func(values []int) any {
		var parts []string
		for _, v := range choose(values) {
			copies := len(slices.DeleteFunc(slices.Clone(values), func(other int) bool { return other != v }))
			parts = append(parts, fmt.Sprintf(format, v, copies))
		}
		return fmt.Sprintf(around, strings.Join(parts, separator))
	}
}

func models() (all []model) {
	add := func(names string, of func([]int) any, none string, args ...*expr.Expr) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, model{name, args, of, none})
		}
	}
	double, words, big, every := cast(x, types.Double), cast(x, types.String), call(">", x, number("4")), slices.Clone[[]int]
	for _, arg := range []*expr.Expr{x, double, cast(x, types.Decimal(9, 2))} {
		add("SUM", func(v []int) any { return sumOf(v) }, "", arg)
		add("SUM0 $SUM0", func(v []int) any { return sumOf(v) }, "0", arg)
		add("MIN", func(v []int) any { return slices.Min(v) }, "", arg)
		add("MAX", func(v []int) any { return slices.Max(v) }, "", arg)
		add("MEDIAN", percentileOf(0.5), "", arg)
	}
	add("COUNT", func(v []int) any { return len(v) }, "0", x)
	add("COUNT_IF", func(v []int) any { return len(slices.DeleteFunc(every(v), func(v int) bool { return v <= 4 })) }, "0", big)
	add("APPROX_COUNT_DISTINCT", func(v []int) any { return len(distinctOf(v)) }, "0", x, words)
	add("AVG", func(v []int) any { return int(mean(v)) }, "", x)
	add("AVG", func(v []int) any { return mean(v) }, "", double)
	add("AVG", func(v []int) any { return mean(v) }, "", cast(x, types.Decimal(20, 12)))
	add("BOOL_AND EVERY", func(v []int) any { return slices.Min(v) > 4 }, "", big)
	add("BOOL_OR", func(v []int) any { return slices.Max(v) > 4 }, "", big)
	add("MIN_BY", func(v []int) any { return slices.Max(v) }, "", words, call("-", x))
	add("MAX_BY", func(v []int) any { return slices.Max(v) }, "", words, double)
	add("FIRST_VALUE ANY_VALUE", func(v []int) any { return v[0] }, "", words)
	add("LAST_VALUE", func(v []int) any { return v[len(v)-1] }, "", x)
	add("VAR_POP", variance(0, 1), "", double)
	add("VAR_SAMP VARIANCE", variance(1, 1), "", double)
	add("STDDEV_POP", variance(0, 0.5), "", double)
	add("STDDEV_SAMP STDDEV", variance(1, 0.5), "", double)
	add("PERCENTILE", percentileOf(0.3), "", x, number("0.3"))
	add("APPROX_PERCENTILE PERCENTILE_APPROX", func(v []int) any { return sortedOf(v)[(len(v)-1)/2] }, "", x, number("0.5"))
	add("LISTAGG", joinedOf("%s", "%[1]d", "+", every), "", words, expr.String("+"))
	add("ARRAY_AGG", joinedOf("[%s]", "%[1]d", ", ", every), "", x)
	add("COLLECT_LIST", joinedOf("[%s]", "%[1]d", ", ", every), "[]", x)
	add("COLLECT_SET", joinedOf("[%s]", "%[1]d", ", ", distinctOf), "[]", x)
	add("COLLECT", joinedOf("{%s}", "%d=%d", ", ", distinctOf), "{}", x)
	add("JSON_ARRAYAGG", joinedOf("[%s]", "%[1]d", ",", every), "[]", expr.String("ABSENT"), x)
	return all
}

// trial is a model with its options, and rows to try it on.
type trial struct {
	model
	*testing.T
	random           *rand.Rand
	call             *Call
	distinct, filter bool
	rows             *column.Batch // x, and whether the row is a retraction.
}

const null, trialRows = -1, 120

func forTrials(t *testing.T, test func(trial)) {
	for i, m := range models() {
		for seed := range 8 {
			c := trial{model: m, random: rand.New(rand.NewPCG(uint64(seed), uint64(i))), filter: seed&1 == 1,
				distinct: seed&2 == 2 && m.name != "COUNT_IF" && !strings.Contains(m.name, "BOOL") && m.name != "EVERY"}
			request := Request{Name: m.name, Args: m.args, Distinct: c.distinct, Nulls: IgnoreNulls}
			if c.filter {
				request.Filter = call("<>", x, number("3"))
			}
			var err error
			if c.call, err = Bind(request); err != nil {
				t.Fatal(err)
			}
			c.rows = column.NewBatch([]types.Type{types.BigInt, types.Boolean})
			for range trialRows {
				c.appendRow(c.random.IntN(11)-1, false)
			}
			t.Run(c.call.String(), func(t *testing.T) {
				c.T = t
				test(c)
			})
		}
	}
}

func (c trial) appendRow(value int, retracts bool) {
	values, marks := c.rows.Columns[0], c.rows.Columns[1]
	if values.Ints, marks.Bools = append(values.Ints, int64(value)), append(marks.Bools, retracts); value == null {
		values.Nulls.Add(c.rows.Len)
	}
	c.rows.Len++
}

func (c trial) value(row int32) int { return int(c.rows.Columns[0].Ints[row]) }

func (c trial) inputs(of *Call) []*column.Vector {
	inputs, err := expr.Compile(of.Inputs()...).Eval(c.rows)
	c.check(err)
	return inputs
}

func (c trial) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// want checks a result against the model of some rows. Once a value has lost its first copy, its place among the
// distinct ones is unspecified, so with retraction those are compared in any order.
func (c trial) want(results *column.Vector, at int, rows []int32, retracted bool) {
	c.Helper()
	var values []int
	for _, row := range rows {
		if v := c.value(row); v != null && (!c.filter || v != 3) && (!c.distinct || !slices.Contains(values, v)) {
			values = append(values, v)
		}
	}
	got, want := "NULL", "NULL"
	if !results.IsNull(at) {
		got = string(text.AppendValue(nil, results, at, time.UTC))
	}
	if len(values) > 0 {
		want = fmt.Sprint(c.of(values))
	} else if c.none != "" {
		want = c.none
	}
	if retracted && (c.distinct || c.name == "COLLECT" || c.name == "COLLECT_SET") {
		if strings.HasSuffix(c.name, "_VALUE") && len(values) > 0 {
			want = got[:1]
		}
		if _, err := strconv.ParseFloat(want, 64); err != nil {
			got, want = string(slices.Sorted(slices.Values([]byte(got)))), string(slices.Sorted(slices.Values([]byte(want))))
		}
	}
	a, errA := strconv.ParseFloat(got, 64)
	b, errB := strconv.ParseFloat(want, 64)
	if !strings.EqualFold(got, want) && (errA != nil || errB != nil || math.Abs(a-b) > 1e-9) {
		c.Fatalf("of %v it is %s, not %s", values, got, want)
	}
}
