package aggregate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// SortKey orders rows by one of their fields.
type SortKey = order.Key

// Ranking says which rows [Top] keeps.
type Ranking struct {
	Order     []SortKey
	Limit     int64 // 0 keeps every row.
	LaterWins bool  // Of rows that tie, the later ranks first, as when deduplication keeps the last.
}

// Top returns a call whose result is an array of the first rows in some order; row is of a ROW type. Top-N,
// deduplication and sorting are this call followed by UNNEST, so they get every kind of window from aggregation.
func Top(row *expr.Expr, ranking Ranking) *Call {
	keys := make([]string, len(ranking.Order))
	for i, key := range ranking.Order {
		keys[i] = fmt.Sprint(key.Field + 1)
		if key.Descending {
			keys[i] += " DESC"
		}
		if key.NullsFirst == key.Descending {
			keys[i] += map[bool]string{true: " NULLS FIRST", false: " NULLS LAST"}[key.NullsFirst]
		}
	}
	label := fmt.Sprintf("TOP(%d, %s ORDER BY %s)", ranking.Limit, row, cmp.Or(strings.Join(keys, ", "), "arrival"))
	if ranking.LaterWins {
		label += " with the later of a tie first"
	}
	if ranking.Limit <= 0 || ranking.Limit > math.MaxInt32 {
		ranking.Limit = math.MaxInt32
	}
	call := listCall(row, types.Array(row.Type), func(l *list) accumulator { return &top{list: l, Ranking: ranking} })
	call.label = label
	return call
}

// top lets a slot's list grow to twice the limit and then cuts it back. The last row to survive a cut is a bar that
// most later rows fail with one comparison.
type top struct {
	*list
	Ranking
	lengths []int32
	bars    []int32 // The entry plus 1; 0 before the first cut.
	living  int
}

func (t *top) grow(slots int) {
	t.list.grow(slots)
	t.lengths, t.bars = column.Extend(t.lengths, slots), column.Extend(t.bars, slots)
}

func (t *top) reset() {
	t.list.reset()
	t.lengths, t.bars, t.living = t.lengths[:0], t.bars[:0], 0
}

func (t *top) add(slots, rows []int32, values *column.Vector) error {
	for i, slot := range slots {
		if bar := t.bars[slot]; bar > 0 {
			if order := t.compare(values, int(rows[i]), t.store, int(bar-1)); order > 0 || order == 0 && !t.LaterWins {
				continue
			}
		}
		t.store.AppendRow(values, int(rows[i]))
		t.link(slot)
		t.living++
		if t.lengths[slot]++; int64(t.lengths[slot]) >= 2*t.Limit {
			t.cut(slot)
		}
	}
	if state.Sparse(t.living+len(t.lengths), t.store.Len()) {
		t.compact()
	}
	return nil
}

func (t *top) combine(slots, rows []int32, partials *column.Vector) error {
	slots, rows = t.elements.of(slots, rows, partials)
	return t.add(slots, rows, partials.Children[0])
}

// best returns a slot's first entries, in order.
func (t *top) best(slot int32) []int32 {
	t.entries = t.appendEntries(t.entries[:0], slot, 0)
	slices.SortFunc(t.entries, func(a, b int32) int {
		if order := t.compare(t.store, int(a), t.store, int(b)); order != 0 {
			return order
		}
		if t.LaterWins {
			return cmp.Compare(b, a)
		}
		return cmp.Compare(a, b)
	})
	return t.entries[:min(int64(len(t.entries)), t.Limit)]
}

func (t *top) cut(slot int32) {
	kept := t.best(slot)
	t.living -= int(t.lengths[slot]) - len(kept)
	t.lengths[slot], t.bars[slot], t.newest[slot] = int32(len(kept)), kept[len(kept)-1]+1, -1
	slices.Sort(kept) // Chains stay in order of arrival, which is what breaks ties.
	for _, entry := range kept {
		t.previous[entry], t.newest[slot] = t.newest[slot], entry
	}
}

func (t *top) compact() {
	old, oldStore := t.chains, t.store
	t.chains, t.store = chains{}, column.New(oldStore.Type)
	t.chains.grow(len(old.newest))
	clear(t.bars)
	for slot := range int32(len(old.newest)) {
		t.entries = old.appendEntries(t.entries[:0], slot, 0)
		t.store.AppendRows(oldStore, t.entries)
		for range t.entries {
			t.link(slot)
		}
	}
}

func (t *top) result(slots []int32, into *column.Vector) error {
	for _, slot := range slots {
		into.Children[0].AppendRows(t.store, t.best(slot))
		into.EndList()
	}
	return nil
}

func (t *top) compare(a *column.Vector, i int, b *column.Vector, j int) int {
	return order.By(t.Order).Compare(a.Children, i, b.Children, j)
}
