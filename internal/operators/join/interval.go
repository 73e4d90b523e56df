package join

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Interval joins rows whose times are close, and never retracts.
//
// A row waits for partners from its own time, or from the watermark that it is judged by if that is later, to the
// last time that a partner can have. Two rows pair if each starts to wait before the other stops. That is a fact
// about the two rows, whichever comes first, and no row that the watermark has passed can pair again.
//
// Rows are found by their key and a bucket of time, so a key's rows that are far apart in time never meet.
type Interval struct {
	core
	env        operators.Env
	timing     timing
	reach      [2]int64 // How far past a row's time that of its partner can be, by input.
	bucketBits int      // A bucket is a few intervals long, so that most rows look in only one.

	watermark int64
	latest    [2]int64                          // The last time that any row of each input has waited for.
	linked    [2]int                            // How many rows of each store are known to be in their chains.
	unmatched [2]windowing.OrderedTimers[int32] // Rows to emit alone unless they find a partner, by when they stop waiting.
	sweepAt   [2]int                            // The size at which a store is next searched for expired rows.

	bucketed     column.Batch // The batch in hand, with a bucket after its keys.
	times, froms []int64
	rows, subset []int32
}

// The notes of an interval join's rows.
const (
	fromNote = iota
	untilNote
	matchedNote // Only on a side whose rows can be emitted alone.
)

// NewInterval returns a join of the pairs whose left time, less their right time, is within the bounds. The kind is
// neither Semi nor Anti.
func NewInterval(env operators.Env, spec Spec, lowerMillis, upperMillis int64, processingTime bool) *Interval {
	t := timing{basis: eventTime, holdMillis: max(-lowerMillis, 0) + max(upperMillis, 0) + 1}
	if processingTime {
		t = timing{basis: arrivalTime}
	}
	return newInterval(env, spec, t, [2]int64{-lowerMillis, upperMillis})
}

// NewWindow returns a join of rows whose keys include their window, and whose Time is its end on the given clock.
// Pairs are emitted at once, and rows with no partner when their window closes.
func NewWindow(env operators.Env, spec Spec, clock windowing.WallClock) *Interval {
	return newInterval(env, spec, timing{basis: windowEnd, clock: clock}, [2]int64{})
}

func newInterval(env operators.Env, spec Spec, t timing, reach [2]int64) *Interval {
	keys := len(spec.NullSafe)
	var shapes [2]rowstore.Shape
	for i, input := range spec.Inputs {
		shapes[i] = rowstore.Shape{Columns: slices.Insert(slices.Clone(input.Columns), keys, types.BigInt), Keys: keys + 1,
			Notes: matchedNote, Distinct: i == right && !spec.Kind.Pairs()}
		if spec.Kind.showsAlone(i) {
			shapes[i].Notes++
		}
		spec.Inputs[i].Carried = slices.Clone(input.Carried)
		for at, place := range input.Carried {
			if place >= keys {
				spec.Inputs[i].Carried[at]++
			}
		}
	}
	return &Interval{core: newCore(spec, shapes), env: env, timing: t, reach: reach, watermark: env.Watermark,
		latest: [2]int64{windowing.Beginning, windowing.Beginning}, bucketBits: bits.Len64(4 * uint64(max(reach[left]+reach[right], 0))),
		bucketed: column.Batch{Columns: slices.Repeat([]*column.Vector{column.New(types.BigInt)}, keys+1)}}
}

// Push implements [operators.Operator].
func (j *Interval) Push(b *column.Batch) error {
	j.stamp(b)
	if err := j.judge(b); err != nil {
		return err
	}
	keys := len(j.NullSafe)
	columns, buckets := j.bucketed.Columns, j.bucketed.Columns[keys]
	j.bucketed = *b
	j.bucketed.Columns = append(append(append(columns[:0], b.Columns[:keys]...), buckets), b.Columns[keys:]...)
	buckets.Ints = column.Resize(buckets.Ints, b.Len)
	if j.passUnusable(&j.bucketed); j.passing {
		j.timing.holdOrigins(j.out)
	}
	j.keep(b.Input, buckets.Ints)
	j.search(b.Input, buckets.Ints)
	return nil
}

// stamp finds the time of each row.
func (j *Interval) stamp(b *column.Batch) {
	if j.timing.basis == arrivalTime {
		j.sift(b)
		j.watermark = max(j.watermark, j.env.Now())
	} else {
		j.sift(b, j.Inputs[b.Input].Time)
	}
	j.times = j.timing.times(j.times, b, j.Inputs[b.Input].Time, j.watermark)
}

// judge finds when each row starts to wait. One that starts after every possible partner has stopped is late.
func (j *Interval) judge(b *column.Batch) error {
	j.froms = append(j.froms[:0], j.times...)
	if j.timing.basis == arrivalTime || b.Len == 0 || !b.HasOrigins() && slices.Min(j.times) >= j.watermark {
		return nil
	}
	var err error
	late, span := j.subset[:0], max(j.reach[left]+j.reach[right], 0)
	isLate := func(row int32) bool {
		j.froms[row] = max(j.times[row], b.RowWatermark(int(row), j.watermark))
		if j.froms[row] <= j.times[row]+span || b.Columns[j.Inputs[b.Input].Time].IsNull(int(row)) {
			return false
		}
		late, err = append(late, row), cmp.Or(err, j.env.Late(b, int(row)))
		return true
	}
	j.usable, j.unusable = slices.DeleteFunc(j.usable, isLate), slices.DeleteFunc(j.unusable, isLate)
	if j.subset = late; j.timing.basis == eventTime {
		j.unusable = append(j.unusable, late...) // An outer join still emits them, where a closed window emits nothing.
	}
	return err
}

// keep stores the usable rows, and leaves in rows and ids those that are new.
func (j *Interval) keep(input int, buckets []int64) {
	for row, millis := range j.times {
		buckets[row] = millis >> j.bucketBits
	}
	own := j.stores[input]
	j.ids, j.rows = own.Add(j.ids, &j.bucketed, j.usable), j.rows[:0]
	froms, untils, fresh := own.Notes[fromNote], own.Notes[untilNote], j.ids[:0]
	for i, id := range j.ids {
		if row := j.usable[i]; !own.Living(id) {
			froms[id], untils[id] = j.froms[row], j.times[row]+j.reach[input]
			j.latest[input] = max(j.latest[input], untils[id])
			own.Hold(id)
			j.rows, fresh = append(j.rows, row), append(fresh, id)
		}
	}
	j.ids = fresh
}

// search starts the new rows down the one or two buckets that their partners can be in.
func (j *Interval) search(input int, buckets []int64) {
	// While one input runs ahead, its rows need not look, and so the other's are never put in chains.
	if !slices.ContainsFunc(j.rows, func(row int32) bool { return j.froms[row] <= j.latest[1-input] }) {
		return
	}
	other := j.stores[1-input]
	for id := int32(j.linked[1-input]); int(id) < other.Len(); id++ {
		if other.Living(id) && !other.Linked(id) {
			other.Link(id)
		}
	}
	j.linked[1-input] = other.Len()
	for _, row := range j.rows {
		buckets[row] = (j.times[row] + j.reach[input]) >> j.bucketBits
	}
	j.probe(&j.bucketed, j.rows, j.ids)
	rows, ids := j.rows[:0], j.subset[:0]
	for i, row := range j.rows {
		if first := (j.froms[row] - j.reach[1-input]) >> j.bucketBits; first < buckets[row] {
			buckets[row], rows, ids = first, append(rows, row), append(ids, j.ids[i])
		}
	}
	if j.subset = ids; len(rows) > 0 {
		j.probe(&j.bucketed, rows, ids)
	}
}

// Next implements [operators.Operator].
func (j *Interval) Next() (*column.Batch, error) {
	out, err := j.produce(j.step)
	if out == nil && err == nil {
		j.sweep(left)
		j.sweep(right)
	}
	return out, err
}

func (j *Interval) step() (more bool, err error) {
	input := j.bucketed.Input
	if len(j.walkers) > 0 {
		j.walk(input)
		j.keepOverlapping()
		if err := j.test(); err != nil {
			return false, err
		}
		j.meet()
		return true, nil
	}
	if j.Kind.keepsUnmatched(input) {
		for _, id := range j.ids {
			j.schedule(input, id)
		}
	}
	j.ids = j.ids[:0]
	return j.giveUp(left) || j.giveUp(right), nil
}

// keepOverlapping keeps the pairs in hand whose rows wait at the same time.
func (j *Interval) keepOverlapping() {
	lefts, rights, kept := j.pairs[left], j.pairs[right], 0
	leftFroms, leftUntils := j.stores[left].Notes[fromNote], j.stores[left].Notes[untilNote]
	rightFroms, rightUntils := j.stores[right].Notes[fromNote], j.stores[right].Notes[untilNote]
	for i, l := range lefts {
		if r := rights[i]; leftFroms[l] <= rightUntils[r] && rightFroms[r] <= leftUntils[l] {
			lefts[kept], rights[kept] = l, r
			kept++
		}
	}
	j.pairs = [2][]int32{lefts[:kept], rights[:kept]}
}

func (j *Interval) meet() {
	for input, store := range j.stores {
		if !j.Kind.showsAlone(input) {
			continue
		}
		for _, id := range j.pairs[input] {
			if matched := &store.Notes[matchedNote][id]; *matched == 0 {
				*matched = 1
				if store.Touch(id); j.Kind == Semi {
					j.emitAlone(input, id, column.Insert, 1)
				}
			}
		}
	}
	if j.Kind.Pairs() {
		for i, id := range j.pairs[left] {
			j.emitPair(id, j.pairs[right][i], column.Insert, 1)
		}
	}
}
