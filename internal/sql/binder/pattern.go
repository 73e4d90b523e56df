package binder

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// patternScope is what DEFINE and MEASURES can refer to. They are bound over the terms of a match, and each term over
// the input.
type patternScope struct {
	match     *dataflow.Match
	variables []string
	timeType  types.Type
	// Inside a term, the variable that each of its columns has named; "" for none.
	inTerm bool
	named  []string
}

var patternFunctions = map[string]*dataflow.MatchTermKind{
	"FIRST": new(dataflow.FirstOf), "LAST": new(dataflow.LastOf), "PREV": new(dataflow.PreviousOf),
	"MATCH_ROWTIME": new(dataflow.MatchTime), "MATCH_PROCTIME": new(dataflow.MatchTime),
}

var skips = map[ast.Skip]dataflow.MatchSkip{ast.ToNextRow: dataflow.SkipToNextRow, ast.PastLastRow: dataflow.SkipPastLastRow,
	ast.ToFirst: dataflow.SkipToFirst, ast.ToLast: dataflow.SkipToLast}

func (b *Binder) matchRecognize(m *ast.MatchRecognize) (relation, error) {
	input, err := b.table(m.Input)
	if err = cmp.Or(err, b.step()); err != nil {
		return relation{}, err
	}
	s := b.scope(input, "MATCH_RECOGNIZE")
	names := append(slices.Clone(m.PartitionBy), plan.Map(m.Measures, func(measure ast.SelectItem) ast.Name { return measure.Alias })...)
	if twin, found := repeated(names); found {
		return relation{}, twin.Errorf("MATCH_RECOGNIZE would have two columns named %q", twin.Text)
	} else if len(names) == 0 {
		return relation{}, m.Errorf("MATCH_RECOGNIZE would have no columns; add MEASURES")
	}
	keys, keysErr := each(m.PartitionBy, s.place)
	order, orderErr := s.order(m.OrderBy)
	within, withinErr := s.patternLength(m.Within)
	if err := cmp.Or(keysErr, orderErr, withinErr); err != nil {
		return relation{}, err
	}
	op := plan.Match{Order: order, Names: texts(names),
		Spec: dataflow.Match{Keys: plan.Map(keys, s.column), Skip: skips[m.Skip], SkipTo: m.SkipTo.Text, WithinMillis: within}}
	s.pattern = &patternScope{match: &op.Spec}
	if len(order) > 0 {
		s.pattern.timeType = order[0].Value.Type
	}
	if err := s.patternVariables(m); err != nil {
		return relation{}, err
	}
	measures := s.in("MEASURES", nil)
	op.Spec.Measures, err = each(m.Measures, func(measure ast.SelectItem) (*expr.Expr, error) { return measures.bind(measure.Expr) })
	if err != nil {
		return relation{}, err
	}
	return relationOf(plan.New(m.Pos, op, input.node), ""), nil
}

func (s *scope) patternLength(within ast.Expr) (int64, error) {
	if within == nil {
		return 0, nil
	}
	length, err := s.bind(within)
	if err != nil {
		return 0, err
	}
	millis, constant := plan.IntOf(length)
	if !constant || length.Type.Kind != types.KindIntervalMillis || millis <= 0 {
		return 0, within.Position().Errorf("WITHIN takes a constant interval of days or less that is above zero, such as INTERVAL '1' HOUR")
	}
	return millis, nil
}

// patternVariables binds PATTERN and DEFINE.
func (s *scope) patternVariables(m *ast.MatchRecognize) error {
	p, names := s.pattern, plan.Map(m.Pattern, func(term ast.Term) ast.Name { return term.Name })
	if twin, found := repeated(names); found {
		return twin.Errorf("%s is in the PATTERN twice; give each place a variable of its own", twin.Text)
	}
	p.variables, p.match.Pattern = texts(names), plan.Map(m.Pattern, func(term ast.Term) dataflow.PatternVariable {
		return dataflow.PatternVariable{Name: term.Text, Min: int(term.Least), Max: int(term.Most), Reluctant: term.Reluctant}
	})
	if m.SkipTo.Text != "" {
		if _, err := p.variable(m.SkipTo); err != nil {
			return err
		}
	}
	for _, definition := range m.Define {
		at, err := p.variable(definition.Alias)
		if err == nil && p.match.Pattern[at].Condition != nil {
			err = definition.Alias.Errorf("%s is defined twice", definition.Alias.Text)
		}
		if err != nil {
			return err
		}
		if p.match.Pattern[at].Condition, err = s.in("DEFINE", nil).condition(definition.Expr); err != nil {
			return err
		}
	}
	return nil
}

func (p *patternScope) variable(name ast.Name) (int, error) {
	if at := slices.Index(p.variables, name.Text); at >= 0 {
		return at, nil
	}
	return 0, name.Errorf("the PATTERN has no variable %q%s", name.Text, alternatives(name.Text, p.variables))
}

// patternReference resolves a column, with or without a variable. Outside a term it is that of the last row.
func (s *scope) patternReference(parts []ast.Name) (*expr.Expr, error) {
	p := s.pattern
	if !p.inTerm {
		at := parts[0].Pos
		return s.patternCall(&ast.Call{Pos: at, Name: "LAST", Args: []ast.Expr{&ast.Reference{Pos: at, Parts: parts}}})
	}
	variable := ""
	if len(parts) > 1 && (slices.Contains(p.variables, parts[0].Text) || !s.owns(parts)) {
		if _, err := p.variable(parts[0]); err != nil {
			return nil, err
		}
		variable, parts = parts[0].Text, parts[1:]
	}
	p.named = append(p.named, variable)
	if err := s.spend(len(p.variables) / 16); err != nil {
		return nil, err
	}
	return s.ownReference(parts)
}

// patternCall binds a call that reads the rows of a match.
func (s *scope) patternCall(call *ast.Call) (*expr.Expr, error) {
	p := s.pattern
	if p.inTerm || call.Over != nil {
		return nil, call.Errorf("in MATCH_RECOGNIZE, %s takes no OVER, and cannot be inside an aggregate, FIRST, LAST or PREV", call.Name)
	}
	p.inTerm, p.named = true, nil
	term, result, err := s.in(s.clause, nil).term(call)
	p.inTerm, p.named = false, slices.Compact(p.named)
	switch {
	case err != nil:
		return nil, err
	case len(p.named) > 1:
		return nil, call.Errorf("all the columns in %s must be of one variable, or all of none", call.Name)
	case len(p.named) == 1:
		term.Variable = p.named[0]
	}
	name := describeTerm(call.Name, term)
	at := slices.IndexFunc(p.match.Terms, func(known dataflow.MatchTerm) bool {
		return known.Aggregate == nil && known.Kind == term.Kind && known.Variable == term.Variable && known.Offset == term.Offset && known.Value.Equal(term.Value)
	})
	if at < 0 {
		at, p.match.Terms = len(p.match.Terms), append(p.match.Terms, term)
	}
	return expr.Column(at, name, result), s.spend(len(p.match.Terms) / 16)
}

func describeTerm(function string, term dataflow.MatchTerm) string {
	of := when(term.Variable != "", " of "+term.Variable)
	switch {
	case term.Aggregate != nil:
		return term.Aggregate.String() + of
	case term.Value != nil:
		return fmt.Sprintf("%s(%s%s, %d)", function, term.Value, of, term.Offset)
	}
	return function + "()"
}

func (s *scope) term(call *ast.Call) (term dataflow.MatchTerm, result types.Type, err error) {
	kind := patternFunctions[call.Name]
	switch {
	case kind == nil:
		if term.Aggregate, err = s.aggregateCall(s.withoutVariableStar(call)); err != nil {
			return term, result, err
		}
		term.Kind = dataflow.AggregateOf
		return term, term.Aggregate.Type, nil
	case *kind == dataflow.MatchTime:
		return dataflow.MatchTerm{Kind: *kind}, s.pattern.timeType, s.checkMatchTime(call)
	case len(call.Args) < 1 || len(call.Args) > 2 || call.Distinct || call.Filter != nil || call.IgnoreNulls:
		return term, result, call.Errorf("write %s(value) or %[1]s(value, offset)", call.Name)
	}
	if term.Kind = *kind; term.Kind == dataflow.PreviousOf {
		term.Offset = 1
	}
	if len(call.Args) == 2 {
		term.Offset, err = s.count(call.Args[1], "the offset of "+call.Name)
	}
	if err == nil {
		term.Value, err = s.bind(call.Args[0])
	}
	if err != nil {
		return term, result, err
	}
	return term, term.Value.Type, nil
}

func (s *scope) checkMatchTime(call *ast.Call) error {
	if s.clause != "MEASURES" || len(call.Args) > 1 || !s.pattern.timeType.IsTimestamp() {
		return call.Errorf("%s() goes in the MEASURES of rows that are ordered by a timestamp", call.Name)
	}
	return nil
}

// withoutVariableStar turns COUNT(A.*) into COUNT(*), and notes the variable.
func (s *scope) withoutVariableStar(call *ast.Call) *ast.Call {
	if len(call.Args) == 1 {
		if star, ok := call.Args[0].(*ast.Star); ok && len(star.Of) == 1 && slices.Contains(s.pattern.variables, star.Of[0].Text) {
			s.pattern.named, call = []string{star.Of[0].Text}, new(*call)
			call.Args = []ast.Expr{&ast.Star{Pos: star.Pos}}
		}
	}
	return call
}
