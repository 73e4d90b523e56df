package dataflow

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/ranking"
	"github.com/millrace-engine/millrace/internal/types"
)

// RankFunction is how a [Rank] numbers rows that tie.
type RankFunction = ranking.Function

// The functions.
const (
	ByRowNumber = ranking.RowNumber
	ByRank      = ranking.Rank
	ByDenseRank = ranking.DenseRank
)

// NoLimit is the last rank of a [Rank] that has none.
const NoLimit = math.MaxInt64

// Rank keeps the rows of some ranks within each key. That is Top-N, and with no keys it is LIMIT and OFFSET.
type Rank struct {
	Carried, Keys []*expr.Expr
	Order         []SortKey // With none, rows rank as they arrive. Leave processing time out.
	Function      RankFunction
	First, Last   int64         // The ranks to keep, from 1, both included.
	Numbered      bool          // Give the rank too.
	LaterWins     bool          // Under ByRowNumber, the later of rows that tie ranks first: processing time DESC.
	TTL           time.Duration // 0 for [Settings.StateTTL], or [KeepForever].
}

func (r Rank) String() string {
	text := fmt.Sprintf("keep %s %d to %d by %s in order %s", r.Function, r.First, r.Last, list(r.Keys), list(r.Order))
	if r.LaterWins {
		text += ", later rows first"
	}
	return text
}

// Rank adds a ranking of any input. Its columns are the carried ones and then, if Numbered, the rank as a BIGINT. It
// is Updating, except in batch mode, where each key's rows come in order, and where it keeps the first inserts to
// arrive.
func (n *Node) Rank(r Rank) *Node {
	l := newLayout(r.Keys)
	places, by := l.places(r.Carried), l.order(r.Order)
	node := &Node{Exchange: ByKey, Keys: l.keys}
	return n.project(l.columns...).rank(node, r, ranking.Spec{Order: by}, places)
}

// rank finishes a node that ranks n's rows, and picks the given columns from it.
func (n *Node) rank(node *Node, r Rank, spec ranking.Spec, places []int) *Node {
	spec.Columns, spec.Keys, spec.Updating, spec.Final = types.Of(n.Columns), len(r.Keys), n.Updating, n.job.Batch
	spec.Function, spec.First, spec.Last = r.Function, max(r.First, 1), r.Last
	spec.Numbered, spec.LaterWins = r.Numbered, r.LaterWins && r.Function == ByRowNumber
	node.Label, node.Columns = r.String(), n.Columns
	if r.Numbered {
		places = append(places, len(n.Columns))
		node.Columns = append(slices.Clone(n.Columns), types.Field{Name: r.Function.String(), Type: types.BigInt})
	}
	keys := spec.Columns[:spec.Keys]
	if len(spec.Order) == 0 && r.Function == ByRowNumber && !r.LaterWins && !n.Updating {
		node.State = fmt.Sprintf("%s of %s, as %s", node.Label, n.tables(), list(keys))
		if spec.Keys == 0 {
			r.TTL = KeepForever // A LIMIT that has been reached stays so.
		}
		n.job.expiring(node, keys, r.TTL, "", func(operators.Env) operators.Stateful { return ranking.NewHead(spec) })
		return n.then(node).pick(places...)
	}
	if node.State = n.holding(node.Label); spec.Final {
		node.State = "final " + node.State
	}
	frees := neverIf(r.Last == NoLimit || r.Function != ByRowNumber)
	if n.Updating {
		frees, node.role = "when its row is retracted", derived
	}
	n.job.expiring(node, keys, r.TTL, frees, func(env operators.Env) operators.Stateful { return ranking.NewTopN(env, spec) })
	n.then(node).Updating = !spec.Final
	return node.pick(places...)
}

// Deduplication keeps one row for each key.
type Deduplication struct {
	Carried, Keys []*expr.Expr
	Time          *expr.Expr    // An event time; nil means processing time. In batch mode, any value.
	Last          bool          // Keep the latest row, not the earliest.
	TTL           time.Duration // 0 for [Settings.StateTTL], or [KeepForever].
}

// Deduplicate adds a deduplication of any input. Its columns are the carried ones. Keeping the first of a stream's
// inserts is not Updating, and leaves an event time usable; by event time it waits for the watermark, behind which
// rows are late.
func (n *Node) Deduplicate(d Deduplication) *Node {
	r := Rank{Carried: d.Carried, Keys: d.Keys, First: 1, Last: 1, LaterWins: d.Last, TTL: d.TTL}
	if d.Time != nil {
		r.Order = []SortKey{{Value: d.Time, Descending: d.Last, NullsFirst: !d.Last}}
	}
	if d.Time == nil || d.Last || n.Updating || n.job.Batch {
		return n.Rank(r)
	}
	l := newLayout(d.Keys)
	places := l.places(d.Carried)
	sorted, _ := n.sequenced(l, Sequence{Keys: r.Order}, r.String(), 1) // A row at its watermark is still in time.
	return sorted.rank(&Node{}, r, ranking.Spec{}, places)
}
