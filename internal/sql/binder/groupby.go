package binder

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// groupBy gives a block its keys, its window, and its grouping sets: every choice of one set from each item.
func (s *scope) groupBy(k *block, items []ast.Expr) error {
	k.grouped, k.sets = len(items) > 0, [][]int{nil}
	for _, item := range items {
		if call, ok := item.(*ast.Call); ok && groupWindows[call.Name] != nil {
			if err := s.groupByWindow(k, call); err != nil {
				return err
			}
			continue
		}
		if literal, ok := item.(*ast.Literal); ok && literal.Kind == ast.Number {
			return literal.Errorf("GROUP BY takes no column numbers; repeat the expression")
		}
		choices, err := s.groupingSets(k, item)
		if err != nil {
			return err
		}
		if k.sets, err = s.product(item, k.sets, choices); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) product(at ast.Node, sets, choices [][]int) (combined [][]int, err error) {
	if len(sets)*len(choices) > MaxGroupingSets {
		return nil, at.Position().Errorf("this makes over %d grouping sets; list those that you need in GROUPING SETS", MaxGroupingSets)
	}
	for _, set := range sets {
		for _, choice := range choices {
			if err := s.spend(1 + (len(set)+len(choice))/16); err != nil {
				return nil, err
			}
			combined = append(combined, slices.Concat(set, choice))
		}
	}
	return combined, nil
}

func (s *scope) groupingSets(k *block, item ast.Expr) ([][]int, error) {
	call, _ := item.(*ast.Call)
	if call == nil || !slices.Contains([]string{"GROUPING SETS", "ROLLUP", "CUBE"}, call.Name) {
		set, err := s.groupingSet(k, item)
		return [][]int{set}, err
	}
	if call.Name == "GROUPING SETS" {
		lists, err := each(call.Args, func(arg ast.Expr) ([][]int, error) { return s.groupingSets(k, arg) })
		return slices.Concat(lists...), err
	}
	parts, err := each(call.Args, func(arg ast.Expr) ([]int, error) { return s.groupingSet(k, arg) })
	sets := [][]int{nil}
	for i := len(parts) - 1; i >= 0 && err == nil; i-- {
		if call.Name == "CUBE" {
			sets, err = s.product(call, [][]int{parts[i], nil}, sets)
		} else {
			sets, err = s.product(call, parts[i:i+1], sets)
			sets = append(sets, nil)
		}
	}
	return sets, err
}

// groupingSet returns the places in the block's keys of an expression, or of a list of them in parentheses.
func (s *scope) groupingSet(k *block, item ast.Expr) ([]int, error) {
	members := []ast.Expr{item}
	if call, ok := item.(*ast.Call); ok && call.Name == "ROW" {
		members = call.Args
	}
	return each(members, func(member ast.Expr) (int, error) {
		key, err := s.bind(member)
		if err != nil {
			return 0, err
		}
		if place := slices.IndexFunc(k.keys, key.Equal); place >= 0 {
			return place, nil
		}
		if k.keys = append(k.keys, key); len(k.keys) > MaxColumns {
			return 0, s.spendColumns(member, len(k.keys))
		}
		return len(k.keys) - 1, nil
	})
}

// keyColumns returns how many keys the aggregation has: with several grouping sets, the last is the set's number.
func (k *block) keyColumns() int {
	if len(k.sets) > 1 {
		return len(k.keys) + 1
	}
	return len(k.keys)
}

// aggregation groups the block's input. For grouping sets it repeats each row with the number of each set, from 1,
// and makes NULL the keys that are not in that set.
func (k *block) aggregation(at ast.Pos) *plan.Node {
	input, op := k.input, plan.Aggregate{Keys: slices.Clone(k.keys), Calls: k.calls, TTL: k.ttl}
	if k.window != nil {
		at, op.Window = k.window.at, &k.window.Windowing
	}
	if len(k.sets) > 1 {
		numbers := plan.Map(plan.Range(1, len(k.sets)+1), func(n int) *expr.Expr { return expr.Int(types.Int, int64(n)) })
		input = input.Then(plan.Unnest{Carried: input.All(), Collection: plan.Call("ARRAY", numbers...)})
		number, containing := input.Ref(len(k.input.Columns)), make([][]*expr.Expr, len(k.keys))
		for i, set := range k.sets {
			for _, key := range plan.Merge(set) {
				containing[key] = append(containing[key], numbers[i])
			}
		}
		for i, key := range k.keys {
			if len(containing[i]) < len(k.sets) {
				op.Keys[i] = plan.Call("CASE", plan.Call("IN", slices.Insert(containing[i], 0, number)...), key, expr.Null(key.Type))
			}
		}
		op.Keys = append(op.Keys, number)
	}
	return plan.New(at, op, input)
}

// grouping binds GROUPING: a bit for each argument, which is 1 in the rows of a set that does not have it.
func (s *scope) grouping(call *ast.Call) (*expr.Expr, error) {
	k := s.block
	if k == nil || len(k.keys) == 0 || len(call.Args) == 0 || len(call.Args) > 63 {
		return nil, call.Errorf("%s takes 1 to 63 of the expressions in GROUP BY, and goes in SELECT or HAVING", call.Name)
	}
	bits := make([]int64, len(k.sets))
	for _, arg := range call.Args {
		bound, err := s.in(call.Name, nil).bind(arg)
		if err != nil {
			return nil, err
		}
		key := slices.IndexFunc(k.keys, bound.Equal)
		if key < 0 {
			return nil, arg.Position().Errorf("the arguments of %s must be in GROUP BY, and %s is not", call.Name, bound)
		}
		for i, set := range k.sets {
			if bits[i] <<= 1; !slices.Contains(set, key) {
				bits[i]++
			}
		}
	}
	values := plan.Map(bits, func(n int64) *expr.Expr { return expr.Int(types.BigInt, n) })
	if len(values) == 1 {
		return values[0], nil
	}
	number := k.placeholder("grouping set", types.Int, func() int { return len(k.keys) })
	return plan.Call("ITEM", plan.Call("ARRAY", values...), number), s.spend(len(values))
}
