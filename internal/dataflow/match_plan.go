package dataflow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators/match"
	"github.com/millrace-engine/millrace/internal/pattern"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// matchPlan turns a [Match] that has no PREV into the operator's spec, and the columns that it reads.
type matchPlan struct {
	Match
	*layout
	spec match.Spec
}

func (p *matchPlan) compile() (err error) {
	p.spec.Pattern = pattern.Pattern{Skip: p.Skip, Memoryless: true}
	found := &p.spec.Pattern
	for _, v := range p.Pattern {
		found.Elements = append(found.Elements, pattern.Element{Name: v.Name, Min: v.Min, Max: v.Max, Reluctant: v.Reluctant})
	}
	if err := found.Validate(); err != nil {
		return err
	}
	if p.Skip == SkipToFirst || p.Skip == SkipToLast {
		if found.SkipTo = p.element(p.SkipTo); found.SkipTo < 0 {
			return fmt.Errorf("AFTER MATCH SKIP names %s, which is not in the pattern", p.SkipTo)
		}
	}
	if found.Within, err = p.within(); err != nil {
		return err
	}
	p.spec.Terms = make([]match.Term, len(p.Terms))
	for _, term := range p.Terms {
		switch {
		case term.Variable != "" && p.element(term.Variable) < 0:
			return fmt.Errorf("the variable %s is not in the pattern", term.Variable)
		case term.Offset < 0:
			return errors.New("the offset of FIRST or LAST cannot be negative")
		case term.Kind == MatchTime && len(p.Order.Keys) == 0 && !p.Order.ProcessingTime:
			return errors.New("the time of a match needs an ORDER BY")
		}
	}
	for _, v := range p.Pattern {
		condition := p.condition(v)
		p.spec.Conditions, found.Memoryless = append(p.spec.Conditions, condition), found.Memoryless && condition.Rest == nil
	}
	return nil
}

// element returns a variable's place in the pattern, and [pattern.All] if it has none.
func (p *matchPlan) element(name string) int {
	return slices.IndexFunc(p.Pattern, func(v PatternVariable) bool { return v.Name == name })
}

// within returns the limit in the ticks of the time.
func (p *matchPlan) within() (int64, error) {
	millis := min(p.WithinMillis, windowing.MaxLengthMillis)
	if millis <= 0 || p.Order.ProcessingTime {
		return max(millis, 0), nil
	}
	if len(p.Order.Keys) == 0 || !p.Order.Keys[0].Value.Type.IsTimestamp() || p.Order.Keys[0].Descending {
		return 0, errors.New("WITHIN needs an ORDER BY that starts with a timestamp, rising")
	}
	perMilli := p.Order.Keys[0].Value.Type.TicksPerSecond() / 1000
	return min(millis, 1<<61/perMilli) * perMilli, nil
}

// condition splits off the conjuncts that read only the row under test, to be computed a batch at a time.
func (p *matchPlan) condition(v PatternVariable) match.Condition {
	var own, rest []*expr.Expr
	for _, conjunct := range conjunctsOf(v.Condition) {
		if slices.ContainsFunc(slices.Collect(conjunct.Columns()), func(i int) bool {
			term := p.Terms[i]
			return term.Kind != LastOf || term.Offset != 0 || term.Variable != v.Name && term.Variable != ""
		}) {
			rest = append(rest, conjunct)
		} else {
			own = append(own, replaceColumns(conjunct, func(i int) *expr.Expr { return p.Terms[i].Value }))
		}
	}
	condition := match.Condition{Column: -1, Rest: allOf(rest)}
	if len(own) > 0 {
		condition.Column = p.place(allOf(own))
	}
	for _, conjunct := range rest {
		for i := range conjunct.Columns() {
			p.use(i)
		}
	}
	return condition
}

func conjunctsOf(e *expr.Expr) (conjuncts []*expr.Expr) {
	switch {
	case e == nil:
		return nil
	case e.Function() != "AND":
		return []*expr.Expr{mustCast(e, types.Boolean)}
	}
	for _, arg := range e.Args {
		conjuncts = append(conjuncts, conjunctsOf(arg)...)
	}
	return conjuncts
}

func allOf(conjuncts []*expr.Expr) *expr.Expr {
	switch len(conjuncts) {
	case 0:
		return nil
	case 1:
		return conjuncts[0]
	}
	return mustCall("AND", conjuncts...)
}

func replaceColumns(e *expr.Expr, with func(column int) *expr.Expr) *expr.Expr {
	return e.Replace(func(e *expr.Expr) *expr.Expr {
		if i, isColumn := e.ColumnIndex(); isColumn {
			return with(i)
		}
		return nil
	})
}

// use has the operator compute a term.
func (p *matchPlan) use(i int) {
	given := p.Terms[i]
	if given.Kind == MatchTime && p.spec.Final {
		given = MatchTerm{Value: p.Order.Keys[0].Value}
	}
	term := match.Term{Element: p.element(given.Variable), Offset: given.Offset, Call: given.Aggregate}
	switch {
	case given.Kind == AggregateOf:
		term.Kind, term.Type, term.Inputs = match.Aggregate, given.Aggregate.Type, p.places(given.Aggregate.Inputs())
	case given.Kind == MatchTime && p.Order.ProcessingTime:
		term.Kind, term.Type = match.Decided, types.TimestampLTZ(3)
	case given.Kind == MatchTime:
		term.Kind, term.Type = match.Decided, p.Order.Keys[0].Value.Type
	default:
		if term.Type, term.Inputs = given.Value.Type, []int{p.place(given.Value)}; given.Kind == FirstOf {
			term.Kind = match.First
		}
	}
	p.spec.Terms[i] = term
}

// measures gives the operator's node a column for each term that they read, and returns them over those.
func (p *matchPlan) measures(node *Node) []*expr.Expr {
	refs, measures := map[int]*expr.Expr{}, make([]*expr.Expr, len(p.Measures))
	for m, measure := range p.Measures {
		measures[m] = replaceColumns(measure, func(i int) *expr.Expr {
			if refs[i] == nil {
				p.use(i)
				field := types.Field{Name: p.Terms[i].String(), Type: p.spec.Terms[i].Type}
				refs[i] = expr.Column(len(node.Columns), field.Name, field.Type)
				node.Columns, p.spec.Emitted = append(node.Columns, field), append(p.spec.Emitted, i)
			}
			return refs[i]
		})
	}
	return measures
}
