package aggregate

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

var threeSlots = []int32{0, 1, 2}

// accumulate adds rows, whose slots are given by row, through a random tree of partial aggregates.
func accumulate(random *rand.Rand, call *Call, inputs []*column.Vector, slotOf, rows []int32) (*Accumulators, error) {
	whole := NewAccumulators(Calls{call})
	whole.Grow(len(threeSlots))
	for len(rows) > 0 {
		part := rows[:1+random.IntN(len(rows))]
		if rows = rows[len(part):]; random.IntN(2) == 0 {
			if err := whole.Add(column.Gather(nil, slotOf, part), part, inputs); err != nil {
				return nil, err
			}
			continue
		}
		partial, err := accumulate(random, call, inputs, slotOf, part)
		if err != nil {
			return nil, err
		}
		exported := column.NewVectors(Calls{call}.Partials())
		partial.Export(threeSlots, exported)
		if err := whole.Combine(threeSlots, threeSlots, exported); err != nil {
			return nil, err
		}
	}
	return whole, nil
}

func resultsOf(random *rand.Rand, call *Call, inputs []*column.Vector, slotOf []int32) (*column.Vector, error) {
	whole, err := accumulate(random, call, inputs, slotOf, column.Sequence(nil, 0, len(slotOf)))
	if err != nil {
		return nil, err
	}
	results := column.NewVectors([]types.Type{call.Type})
	return results[0], whole.Results(threeSlots, results)
}

func TestEveryFunctionHasAModel(t *testing.T) {
	for _, name := range Names() {
		if name != "SINGLE_VALUE" && name != "JSON_OBJECTAGG" && !slices.ContainsFunc(models(), func(m model) bool { return m.name == name }) {
			t.Error(name)
		}
	}
}

func TestSplittingAndMergingChangesNoResult(t *testing.T) {
	forTrials(t, func(c trial) {
		var slotOf []int32
		var held [3][]int32 // The last slot gets no rows.
		for row := range int32(1 + c.random.IntN(40)) {
			slot := c.random.Int32N(2)
			slotOf, held[slot] = append(slotOf, slot), append(held[slot], row)
		}
		results, err := resultsOf(c.random, c.call, c.inputs(c.call), slotOf)
		c.check(err)
		for slot, rows := range held {
			c.want(results, slot, rows, false)
		}
	})
}

func TestTopKeepsTheFirstRowsInOrder(t *testing.T) {
	for seed := range uint64(40) {
		random, rows := rand.New(rand.NewPCG(seed, 0)), column.NewBatch([]types.Type{types.BigInt})
		rows.Len = random.IntN(3000)
		for i := range int64(rows.Len) {
			rows.Columns[0].Ints = append(rows.Columns[0].Ints, i)
		}
		ranking := Ranking{Order: []SortKey{{Field: 1, Descending: true}}, Limit: 1 + random.Int64N(9), LaterWins: seed%2 == 0}
		top, want := Top(row(x, call("MOD", x, number("701"))), ranking), slices.Clone(rows.Columns[0].Ints)
		if ranking.LaterWins {
			slices.Reverse(want)
		}
		slices.SortStableFunc(want, func(a, b int64) int { return int(b%701 - a%701) })
		inputs, _ := expr.Compile(top.Inputs()...).Eval(rows)
		results, err := resultsOf(random, top, inputs, make([]int32, rows.Len))
		if want = want[:min(len(want), int(ranking.Limit))]; err != nil || !slices.Equal(results.Children[0].Children[0].Ints, want) {
			t.Fatalf("seed %d: it kept %v, not %v (%v)", seed, results.Children[0].Children[0].Ints, want, err)
		}
	}
}

// withoutOldest takes the first copy of a value out of some rows.
func (c trial) withoutOldest(rows []int32, value int) []int32 {
	at := slices.IndexFunc(rows, func(row int32) bool { return c.value(row) == value })
	return slices.Delete(slices.Clone(rows), at, at+1)
}

func TestSignedCallsNetTheirChanges(t *testing.T) {
	forTrials(t, func(c trial) {
		slotOf, held := make([]int32, trialRows), column.Sequence(nil, 0, trialRows)
		for range trialRows - c.random.IntN(9) {
			value := c.value(held[c.random.IntN(len(held))])
			c.appendRow(value, true)
			slotOf, held = append(slotOf, 0), c.withoutOldest(held, value)
		}
		signed := c.call.Signed(expr.Column(1, "retracts", types.Boolean))
		results, err := resultsOf(c.random, signed, c.inputs(signed), slotOf)
		c.check(err)
		c.want(results, 0, held, true)
	})
}

// keyedRunning is a Running whose three slots have themselves as keys.
type keyedRunning struct {
	*Running
	keys *state.Keys
}

func newKeyedRunning(call *Call, motion Motion) keyedRunning {
	r, keys := keyedRunning{NewRunning(Calls{call}, motion), state.NewKeys([]types.Type{types.Int})}, column.New(types.Int)
	keys.Ints = []int64{0, 1, 2}
	r.Grow(len(r.keys.Locate([]*column.Vector{keys}, 3)))
	return r
}

func (keyedRunning) Watermark() int64                      { return 0 }
func (r keyedRunning) Save(saver state.Saver)              { r.Running.Save(saver, "", r.keys) }
func (r keyedRunning) Restore(section state.Section) error { return r.Running.Restore(section, r.keys) }

func TestRunningResultsFollowEveryMotion(t *testing.T) {
	forTrials(t, func(c trial) {
		for _, motion := range []Motion{Growing, Sliding, Changing} {
			running, inputs := newKeyedRunning(c.call, motion), c.inputs(c.call)
			var held [3][]int32
			for rows := range slices.Chunk(column.Sequence(nil, 0, trialRows), 1+c.random.IntN(30)) {
				var steps []Step
				var asked [][]int32
				for _, row := range rows {
					slot := c.random.Int32N(3)
					steps, held[slot] = append(steps, Step{slot, row, Add}), append(held[slot], row)
					for motion != Growing && len(held[slot]) > 0 && c.random.IntN(9) < 4 {
						gone := held[slot][c.random.IntN(len(held[slot]))*int(motion-Sliding)]
						steps, held[slot] = append(steps, Step{slot, gone, Retract}), c.withoutOldest(held[slot], c.value(gone))
					}
					steps, asked = append(steps, Step{Slot: slot, Op: Emit}), append(asked, held[slot])
				}
				results := column.NewVectors([]types.Type{c.call.Type})
				c.check(running.Play(steps, inputs, results))
				for i, rows := range asked {
					c.want(results[0], i, rows, motion != Growing)
				}
				if motion != Sliding && c.random.IntN(2) == 0 {
					running = c.moved(running, motion)
				}
			}
		}
	})
}

// moved saves and restores state, which must then give exactly the results that it gave, in order to retract them.
func (c trial) moved(from keyedRunning, motion Motion) keyedRunning {
	to, results, inputs := newKeyedRunning(c.call, motion), column.NewVectors([]types.Type{c.call.Type}), c.inputs(c.call)
	ask := []Step{{Op: Emit}}
	c.check(errors.Join(from.Play(ask, inputs, results), state.Move(from, to, nil), to.Play(ask, inputs, results)))
	if column.CompareRows(results, 0, results, 1) != 0 {
		c.Fatal("a restore changed a result")
	}
	return to
}

func floats(values ...float64) []*column.Vector {
	v := column.New(types.Double)
	v.Floats = values
	return []*column.Vector{v}
}

func bound(t *testing.T, name string, args ...*expr.Expr) *Call {
	t.Helper()
	call, err := Bind(Request{Name: name, Args: args})
	if err != nil {
		t.Fatal(err)
	}
	return call
}

func TestAFloatThatHasGoneLeavesNoTrace(t *testing.T) {
	for name, want := range map[string]float64{"SUM": 0.75, "AVG": 0.375, "VAR_POP": 0.015625} {
		for _, passing := range []float64{1e12 / 3, math.NaN(), math.Inf(1), math.Inf(-1)} {
			running, results := newKeyedRunning(bound(t, name, expr.Column(0, "x", types.Double)), Changing), floats()
			steps := []Step{{0, 3, Add}, {0, 0, Add}, {0, 3, Retract}, {0, 0, Retract}, {0, 1, Add}, {0, 0, Add}, {0, 2, Add}, {0, 0, Retract}, {Op: Emit}}
			if err := running.Play(steps, floats(passing, 0.25, 0.5, 1e150/7), results); err != nil || !(math.Abs(results[0].Floats[0]-want) < 1e-7) {
				t.Errorf("after %v, %s is %v, not %v (%v)", passing, name, results[0].Floats, want, err)
			}
		}
	}
}

func TestASecondValueIsAnErrorOnlyIfItStays(t *testing.T) {
	single, random := bound(t, "SINGLE_VALUE", x), rand.New(rand.NewPCG(1, 1))
	rows := column.NewBatch([]types.Type{types.BigInt})
	rows.Len, rows.Columns[0].Ints = 2, []int64{7, 8}
	inputs, _ := expr.Compile(single.Inputs()...).Eval(rows)
	for range 10 {
		if results, err := resultsOf(random, single, inputs, []int32{0, 1}); err != nil || !slices.Equal(results.Ints[:2], []int64{7, 8}) || !results.IsNull(2) {
			t.Fatalf("it gave %v (%v)", results, err)
		}
		if _, err := resultsOf(random, single, inputs, []int32{0, 0}); !errors.Is(err, errManyValues) {
			t.Fatalf("two values gave %v", err)
		}
	}
	running, results := newKeyedRunning(single, Changing), column.NewVectors([]types.Type{types.BigInt})
	if err := running.Play([]Step{{0, 0, Add}, {0, 1, Add}, {Op: Emit}}, inputs, results); err != nil || running.Check() == nil {
		t.Fatalf("half of an update gave %v, and then %v", err, running.Check())
	}
	if err := running.Play([]Step{{0, 0, Retract}, {Op: Emit}}, inputs, results); errors.Join(err, running.Check()) != nil || results[0].Ints[1] != 8 {
		t.Fatalf("an update gave %v (%v)", results[0].Ints, err)
	}
}

func TestJSONObjectsHaveEachKeyOnceAndInOrder(t *testing.T) {
	object := bound(t, "JSON_OBJECTAGG", expr.String("NULL"), cast(x, types.String), call("NULLIF", x, number("2")))
	rows, random := column.NewBatch([]types.Type{types.BigInt}), rand.New(rand.NewPCG(1, 1))
	rows.Len, rows.Columns[0].Ints = 3, []int64{2, 10, 2}
	inputs, _ := expr.Compile(object.Inputs()...).Eval(rows)
	if results, err := resultsOf(random, object, inputs, []int32{0, 0, 1}); err != nil || string(results.Data) != `{"10":10,"2":null}{"2":null}{}` {
		t.Errorf("it gave %s (%v)", results.Data, err)
	}
	if _, err := resultsOf(random, object, inputs, []int32{0, 0, 0}); err == nil || !strings.Contains(err.Error(), `"2" occurs twice`) {
		t.Errorf("a repeated key gave %v", err)
	}
}

func TestSketchesAreCloseHoweverTheyAreMerged(t *testing.T) {
	double := expr.Column(0, "x", types.Double)
	for _, n := range []int{1000, 1100, 20_000, 150_000} {
		random, rows := rand.New(rand.NewPCG(1, 1)), &column.Batch{Len: n, Columns: floats()}
		for _, value := range random.Perm(n) {
			rows.Columns[0].Floats = append(rows.Columns[0].Floats, float64(value+1))
		}
		for call, want := range map[*Call]float64{
			bound(t, "APPROX_COUNT_DISTINCT", double):            float64(n),
			bound(t, "APPROX_PERCENTILE", double, number("0.9")): 0.9 * float64(n),
		} {
			inputs, _ := expr.Compile(call.Inputs()...).Eval(rows)
			first, err := resultsOf(random, call, inputs, make([]int32, n))
			second, otherErr := resultsOf(random, call, inputs, make([]int32, n))
			if err := errors.Join(err, otherErr); err != nil {
				t.Fatal(err)
			}
			got := first.Floats
			if first.Layout == column.Ints {
				got = []float64{float64(first.Ints[0])}
			}
			if math.Abs(got[0]/want-1) > 0.025 || column.Compare(first, 0, second, 0) != 0 {
				t.Errorf("%s of %d values is %v, or depends on merging", call, n, got[0])
			}
		}
	}
}

func TestBindNeverPanics(t *testing.T) {
	args := []*expr.Expr{number("0.5"), number("3"), expr.String("NULL"), call("ARRAY", number("0.5")), call("ARRAY", expr.Null(types.Double))}
	for _, of := range []types.Type{types.Null, types.Boolean, types.TinyInt, types.Float, types.Decimal(38, 38), types.String, types.Bytes,
		types.Timestamp(9), types.IntervalMonths, types.Array(types.Null), types.Array(types.Double), types.Multiset(types.Int),
		types.Tuple(types.Map(types.String, types.Null))} {
		args = append(args, expr.Null(of), expr.Column(0, "x", of))
	}
	for _, name := range Names() {
		var try func(given []*expr.Expr)
		try = func(given []*expr.Expr) {
			call, err := Bind(Request{Name: name, Args: given, Distinct: len(given) == 1, Filter: expr.Null(types.Null)})
			if err == nil {
				NewRunning(Calls{call, call.Signed(expr.Bool(true))}, Changing)
			} else if !strings.Contains(err.Error(), name+" cannot take") {
				t.Error(err)
			}
			// A third argument is tried only after two that may suit.
			if len(given) < min(2, functions[name].maxArgs) || len(given) == 2 && functions[name].maxArgs == 3 && slices.Contains(args[:3], given[0]) {
				for _, arg := range args {
					try(append(slices.Clip(given), arg))
				}
			}
		}
		try(nil)
	}
}
