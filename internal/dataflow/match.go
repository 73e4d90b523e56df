package dataflow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/match"
	"github.com/millrace-engine/millrace/internal/pattern"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Match is MATCH_RECOGNIZE with ONE ROW PER MATCH.
type Match struct {
	Keys    []*expr.Expr
	Order   Sequence
	Pattern []PatternVariable
	// Terms are what conditions and measures can know of a match. Those are expressions whose column i is Terms[i].
	Terms    []MatchTerm
	Measures []*expr.Expr

	Skip         MatchSkip
	SkipTo       string        // The variable, for SkipToFirst and SkipToLast.
	WithinMillis int64         // 0 for no WITHIN.
	TTL          time.Duration // 0 for [Settings.StateTTL], or [KeepForever].
}

// PatternVariable is one element of a pattern, which is a sequence of them, each with a name of its own.
type PatternVariable struct {
	Name      string
	Min, Max  int // How many rows it takes. Max is negative for any number.
	Reluctant bool
	Condition *expr.Expr // Over the terms; nil for TRUE.
}

// MatchTerm is a value that is taken from the rows of a match. In a variable's condition, the row under test counts
// as the last row of that variable and of the match. A plain A.price is LAST(A.price, 0).
type MatchTerm struct {
	Kind      MatchTermKind
	Variable  string          // Whose rows; "" for all of the match.
	Value     *expr.Expr      // Over the input, for FirstOf, LastOf and PreviousOf.
	Offset    int             // For the same.
	Aggregate *aggregate.Call // Over the input, for AggregateOf.
}

func (t MatchTerm) String() string {
	rows := cmp.Or(t.Variable, "the match")
	switch t.Kind {
	case MatchTime:
		return "the time of the match"
	case AggregateOf:
		return fmt.Sprintf("%s of %s", t.Aggregate, rows)
	}
	return fmt.Sprintf("%s(%s, %d) of %s", [...]string{"LAST", "FIRST", "PREV"}[t.Kind], t.Value, t.Offset, rows)
}

// MatchTermKind is what a term takes.
type MatchTermKind uint8

// The kinds of term.
const (
	LastOf      MatchTermKind = iota // LAST(value, offset)
	FirstOf                          // FIRST(value, offset)
	PreviousOf                       // PREV(value, offset): that many rows of the partition before the variable's last.
	AggregateOf                      // An aggregate of the variable's rows.
	// MatchTime is MATCH_ROWTIME() or MATCH_PROCTIME(), in measures alone. It has the type of the order's first key,
	// or TIMESTAMP_LTZ(3) under processing time.
	MatchTime
)

// MatchSkip is where matching resumes after a match.
type MatchSkip = pattern.Skip

// The forms of AFTER MATCH SKIP.
const (
	SkipToNextRow   = pattern.ToNextRow
	SkipPastLastRow = pattern.PastLastRow
	SkipToFirst     = pattern.ToFirst
	SkipToLast      = pattern.ToLast
)

func (v PatternVariable) String() string {
	text := fmt.Sprintf("%s{%d,%d}", v.Name, v.Min, v.Max)
	if v.Max < 0 {
		text = fmt.Sprintf("%s{%d,}", v.Name, v.Min)
	}
	if v.Reluctant {
		text += "?"
	}
	if v.Condition != nil {
		text += " AS " + v.Condition.String()
	}
	return text
}

func (m Match) String() string {
	text := fmt.Sprintf("match %s by %s in order %s, then skip %s", list(m.Pattern), list(m.Keys), m.Order,
		[...]string{"to the next row", "past the last row", "to the first " + m.SkipTo, "to the last " + m.SkipTo}[m.Skip])
	if m.WithinMillis > 0 {
		text += ", within " + windowing.FormatMillis(m.WithinMillis)
	}
	return text
}

// Match adds MATCH_RECOGNIZE over rows that are not Updating. Its columns are the keys and then the measures.
func (n *Node) Match(m Match) (*Node, error) {
	if n = n.Final(); n.Updating {
		return nil, errors.New("MATCH_RECOGNIZE cannot take rows that are updated or deleted; apply it before the step that updates them")
	}
	node := &Node{Label: m.String(), Columns: fieldsOf(m.Keys)}
	n, err := n.withPreviousRows(&m)
	if err != nil {
		return nil, err
	}
	p := matchPlan{Match: m, layout: newLayout(m.Keys), spec: match.Spec{Keys: len(m.Keys), Time: -1, Final: n.job.Batch}}
	if err := p.compile(); err != nil {
		return nil, err
	}
	measures := p.measures(node)
	n, by := n.sequenced(p.layout, m.Order, node.Label, 0)
	spec := p.spec
	if spec.Columns, node.State = types.Of(n.Columns), n.holding(node.Label); !n.job.Batch || m.WithinMillis > 0 {
		spec.Time = by[0].Field
	}
	const frees = "when its row can start no match"
	if m.WithinMillis > 0 && !n.job.Batch {
		node.Frees = frees
		node.Operator = func(operators.Env) operators.Operator { return match.New(spec) }
	} else {
		n.job.expiring(node, spec.Columns[:spec.Keys], m.TTL, frees,
			func(operators.Env) operators.Stateful { return match.New(spec) })
	}
	return n.then(node).project(slices.Concat(node.Refs()[:len(m.Keys)], measures)...), nil
}

// withPreviousRows computes each PREV with LAG, as a further column, and makes its term the LAST of that.
func (n *Node) withPreviousRows(m *Match) (*Node, error) {
	lags := Over{Carried: n.Refs(), Keys: m.Keys, Order: m.Order, TTL: m.TTL}
	m.Terms = slices.Clone(m.Terms)
	for i, term := range m.Terms {
		if term.Kind == PreviousOf {
			lag := OverCall{Function: "LAG", Args: []*expr.Expr{term.Value, expr.Int(types.BigInt, int64(term.Offset))}}
			m.Terms[i] = MatchTerm{Variable: term.Variable, Value: expr.Column(len(n.Columns)+len(lags.Calls), lag.String(), term.Value.Type)}
			lags.Calls = append(lags.Calls, lag)
		}
	}
	if len(lags.Calls) == 0 {
		return n, nil
	}
	return n.Over(lags)
}
