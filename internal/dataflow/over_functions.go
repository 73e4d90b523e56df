package dataflow

import (
	"errors"
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators/over"
	"github.com/millrace-engine/millrace/internal/types"
)

var numberNames = []string{over.RowNumber: "ROW_NUMBER", over.Rank: "RANK", over.DenseRank: "DENSE_RANK"}

// call plans one call. Every function is made of the rows' numbers and of aggregates.
func (p *overPlan) call(c OverCall) (overResult, error) {
	switch number := slices.Index(numberNames, c.Function); {
	case c.Aggregate != nil:
		return p.aggregate(c.Aggregate, c.Frame)
	case c.Function == "LAG":
		return p.neighbour(c.Args, Preceding)
	case c.Function == "LEAD":
		return p.neighbour(c.Args, Following)
	case c.Function == "NTILE":
		return p.tile(c.Args)
	case len(c.Args) > 0:
		return nil, errors.New("it takes no arguments")
	case number >= 0:
		return p.number(number), nil
	case c.Function == "PERCENT_RANK":
		return p.percentRank()
	case c.Function == "CUME_DIST":
		return p.cumulativeShare()
	}
	return nil, errors.New("it is not a function that OVER can compute")
}

func (p *overPlan) number(number int) overResult {
	if p.byArrival() {
		number = over.RowNumber
	}
	i := len(p.numbers)
	p.numbers = append(p.numbers, number)
	return func(output overOutput) *expr.Expr { return output.numbers[i] }
}

// neighbour is LAG or LEAD: the value in a frame of one row.
func (p *overPlan) neighbour(args []*expr.Expr, side BoundKind) (overResult, error) {
	if len(args) < 1 || len(args) > 3 {
		return nil, errors.New("it takes a value, and optionally an offset and a default")
	}
	bound := Bound{side, bigInt(1)}
	if len(args) > 1 {
		bound.Offset = args[1]
	}
	frame := Frame{Rows: true, Start: bound, End: bound}
	value, err := p.aggregate(must(aggregate.Bind(aggregate.Request{Name: "LAST_VALUE", Args: args[:1], Nulls: aggregate.RespectNulls})), frame)
	if err != nil {
		return nil, errors.New("its offset must be a constant integer that is not negative")
	}
	if len(args) < 3 {
		return value, nil
	}
	fallback, err := expr.Session{}.Cast(args[2], args[0].Type)
	if err != nil {
		return nil, err
	}
	found, i := must(p.aggregate(countRows(), frame)), len(p.extras)
	p.extras = append(p.extras, p.place(fallback))
	return func(output overOutput) *expr.Expr {
		return mustCast(mustCall("IF", mustCall(">", found(output), bigInt(0)), value(output), output.extras[i]), args[0].Type)
	}, nil
}

func bigInt(n int64) *expr.Expr { return expr.Int(types.BigInt, n) }

func (p *overPlan) partitionSize() (overResult, error) {
	return p.aggregate(countRows(), Frame{End: Bound{Kind: Unbounded}})
}

func ratio(a, b *expr.Expr) *expr.Expr {
	return mustCall("/", mustCast(a, types.Double), mustCast(b, types.Double))
}

func (p *overPlan) percentRank() (overResult, error) {
	rank := p.number(over.Rank)
	size, err := p.partitionSize()
	return func(output overOutput) *expr.Expr {
		return ratio(mustCall("-", rank(output), bigInt(1)), mustCall("GREATEST", mustCall("-", size(output), bigInt(1)), bigInt(1)))
	}, err
}

func (p *overPlan) cumulativeShare() (overResult, error) {
	sofar := must(p.aggregate(countRows(), Frame{}))
	size, err := p.partitionSize()
	return func(output overOutput) *expr.Expr { return ratio(sofar(output), size(output)) }, err
}

// tile is NTILE. The first tiles have one row more than the rest.
func (p *overPlan) tile(args []*expr.Expr) (overResult, error) {
	var tiles int64
	if len(args) == 1 && args[0].Type.IsInteger() {
		tiles, _ = constantOffset(args[0])
	}
	if tiles <= 0 {
		return nil, errors.New("it takes a constant integer above 0")
	}
	number := p.number(over.RowNumber)
	size, err := p.partitionSize()
	return func(output overOutput) *expr.Expr {
		before, small := mustCall("-", number(output), bigInt(1)), mustCall("/", size(output), bigInt(tiles))
		larger, large := mustCall("MOD", size(output), bigInt(tiles)), mustCall("+", small, bigInt(1))
		return mustCall("+", bigInt(1), mustCall("IF", mustCall("<", before, mustCall("*", larger, large)),
			mustCall("/", before, large), mustCall("/", mustCall("-", before, larger), small)))
	}, err
}
