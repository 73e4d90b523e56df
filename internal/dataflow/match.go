package dataflow

import (
	"time"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
)

// Match is MATCH_RECOGNIZE with ONE ROW PER MATCH. Its method is
//
//	func (n *Node) Match(m Match) (*Node, error)
//
// whose columns are the keys and then the measures.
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
type MatchSkip uint8

// The forms of AFTER MATCH SKIP.
const (
	SkipToNextRow MatchSkip = iota
	SkipPastLastRow
	SkipToFirst
	SkipToLast
)
