package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// asUnnest returns the UNNEST that a table is, or that a call of a table function amounts to, and its alias.
func (b *Binder) asUnnest(table ast.Table) (*ast.Unnest, *ast.Alias) {
	table, alias := unaliased(table)
	if call, ok := table.(*ast.TableFunction); ok && b.isScalar(call.Name) &&
		!slices.ContainsFunc(call.Args, func(arg ast.Argument) bool { return arg.Value == nil || arg.Name != "" }) {
		args := plan.Map(call.Args, func(arg ast.Argument) ast.Expr { return arg.Value })
		return &ast.Unnest{Pos: call.Pos, Collection: &ast.Call{Pos: call.Pos, Name: call.Name, Args: args}}, alias
	}
	unnest, _ := table.(*ast.Unnest)
	return unnest, alias
}

// unnestsInPlace reports whether a join with an UNNEST can be done a row at a time. Any other is a lateral join.
func unnestsInPlace(join *ast.Join) bool {
	literal, _ := join.On.(*ast.Literal)
	always := literal != nil && literal.Kind == ast.Boolean && literal.Text == "TRUE"
	return !join.Natural && join.Using == nil && (join.Kind == ast.Inner || join.Kind == ast.Left && always)
}

func (b *Binder) joinUnnest(join *ast.Join, left relation, unnest *ast.Unnest, alias *ast.Alias) (relation, error) {
	rows, err := b.unnest(left, unnest, alias, join.Kind == ast.Left)
	if err != nil {
		return relation{}, err
	}
	on, err := b.scope(rows, "ON").optionalCondition(join.On)
	rows.node = rows.node.Where(plan.Conjuncts(on)...)
	return rows, err
}

// unnest pairs each row of left with each element of a collection.
func (b *Binder) unnest(left relation, unnest *ast.Unnest, alias *ast.Alias, outer bool) (relation, error) {
	collection, err := b.scope(left, "UNNEST").bind(unnest.Collection)
	if err = cmp.Or(err, b.step()); err != nil {
		return relation{}, err
	}
	switch collection.Type.Kind {
	case types.KindArray, types.KindMap:
	case types.KindMultiset:
		collection = plan.Own(elements, collection)
	default:
		return relation{}, unnest.Collection.Position().Errorf("UNNEST needs an ARRAY, a MAP or a MULTISET, and this is %s; "+
			"to unnest text, use SPLIT(text, delimiter)", collection.Type)
	}
	node := plan.New(unnest.Pos, plan.Unnest{Carried: left.node.All(), Collection: collection, Outer: outer}, left.node)
	added := elementColumns(node.Refs()[len(left.labels):], unnest.Ordinality)
	if alias != nil && len(added.Names) == 1 && collection.Type.Element().Kind != types.KindRow {
		added.Names[0] = alias.Text
	}
	right := relationOf(node.Then(added), "")
	if alias != nil {
		if right, err = right.renamed(alias.Name, alias.Columns); err != nil {
			return relation{}, err
		}
	}
	names := plan.Map(right.labels, func(l label) string { return l.name })
	all := plan.Project{Exprs: append(left.node.Refs(), added.Exprs...), Names: append(left.node.Names(), names...)}
	return relation{node.Then(all), slices.Concat(left.labels, right.labels)}, nil
}

// elementColumns returns the columns that SQL gives to UNNEST, from those that the operator adds.
func elementColumns(added []*expr.Expr, ordinality bool) plan.Project {
	parts, place := slices.Clip(added[:len(added)-1]), added[len(added)-1]
	columns := plan.Project{Exprs: parts, Names: []string{"EXPR$0"}}
	if len(parts) == 2 {
		columns.Names = []string{"KEY", "VALUE"}
	} else if parts[0].Type.Kind == types.KindRow {
		columns = fieldsOf(parts[0])
	}
	if ordinality {
		columns.Exprs, columns.Names = append(columns.Exprs, place), append(columns.Names, "ORDINALITY")
	}
	return columns
}

var elements = function.Bound("ELEMENTS(multiset ANY) ANY", "An array that has each element as often as the multiset does.",
	func(c *function.Call) (kernel.Kernel, error) {
		c.Result = types.Array(c.Args[0].Element())
		return repeatElements, nil
	})

func repeatElements(out *column.Vector, args []*column.Vector, n int) error {
	in, mask := args[0], kernel.Mask(args[0])
	for row := range n {
		for entry := in.Offsets[row&mask]; entry < in.Offsets[row&mask+1] && !in.IsNull(row&mask); entry++ {
			for range in.Children[1].Ints[entry] {
				out.Children[0].AppendRow(in.Children[0], entry)
			}
		}
		out.EndList()
	}
	return nil
}
