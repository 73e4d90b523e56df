package expr

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

// scope is a set of rows, and the nodes that are evaluated on all of them. The outermost holds a whole batch. Each
// branch of a conditional has its own, with the rows of its parent that reach the branch.
type scope struct {
	parent *scope
	nodes  map[uint64][]*node // By fingerprint.

	batch *column.Batch
	rows  []int32 // Of the parent.
	count int
	round int // Rises with each set of rows, so that nodes know their values are stale.
}

func newScope(parent *scope) *scope { return &scope{parent: parent, nodes: map[uint64][]*node{}} }

func (s *scope) begin(b *column.Batch) { s.batch, s.count, s.round = b, b.Len, s.round+1 }

// find returns the node that computes e in this scope, or nil.
func (s *scope) find(e *Expr) *node {
	for _, n := range s.nodes[e.fingerprint] {
		if n.expr == e || e.variation != function.Random && n.expr.Equal(e) {
			return n
		}
	}
	return nil
}

// inherits reports whether e is to be had from an enclosing scope, as columns always are.
func (s *scope) inherits(e *Expr) bool {
	for outer := s.parent; outer != nil; outer = outer.parent {
		if e.call == nil || outer.find(e) != nil {
			return true
		}
	}
	return false
}

func (s *scope) compile(e *Expr) *node {
	if n := s.find(e); n != nil {
		return n
	}
	n := &node{expr: e, scope: s}
	switch {
	case e.constant != nil:
		n.compute = func() (*column.Vector, error) { return e.constant, nil }
	case s.inherits(e):
		n.compute = s.narrow(s.parent.compile(e))
	case e.call == nil:
		n.compute = func() (*column.Vector, error) { return s.batch.Columns[e.index], nil }
	default:
		n.compute = s.compileCall(e)
		if len(e.columns) == 1 && e.Deterministic() {
			n.compute = s.perDictionary(e, n.compute)
		}
	}
	s.nodes[e.fingerprint] = append(s.nodes[e.fingerprint], n)
	return n
}

// computation gives a value for each of a scope's rows. The vector may be coded. A constant's has only one row.
type computation func() (*column.Vector, error)

// narrow picks this scope's rows from a node of its parent.
func (s *scope) narrow(outer *node) computation {
	out := column.New(outer.expr.Type)
	return func() (*column.Vector, error) {
		all, err := outer.eval()
		if err != nil || s.count == s.parent.count {
			return all, err
		}
		out.Narrow(all, s.rows)
		return out, nil
	}
}

func (s *scope) compileCall(e *Expr) computation {
	if e.call.Form >= function.And {
		return s.compileConditional(e)
	}
	nodes, args := make([]*node, len(e.Args)), make([]*column.Vector, len(e.Args))
	for i, arg := range e.Args {
		nodes[i] = s.compile(arg)
	}
	run, out := e.call.NewKernel(), column.New(e.Type)
	return func() (_ *column.Vector, err error) {
		for i, n := range nodes {
			if args[i], err = n.flat(); err != nil {
				return nil, err
			}
		}
		out.Reset()
		if e.call.Form == function.Strict && !inheritNulls(out, args) {
			for range s.count {
				out.AppendNull()
			}
		} else if err := runWithinLimits(run, out, args, s.count); err != nil {
			return nil, e.explain(err, args)
		}
		return out, nil
	}
}

func runWithinLimits(run kernel.Kernel, out *column.Vector, args []*column.Vector, n int) error {
	if out.Layout < column.Strings {
		return run(out, args, n)
	}
	size := 0 // One wide value can be any number of the arguments.
	for _, arg := range args {
		if arg.Len() < n && out.Layout != column.Strings { // A constant, which a constructor repeats.
			size += (n - 1) * arg.Size()
		}
		size += arg.Size()
	}
	err := kernel.CheckBatch(size)
	if err == nil {
		if err = run(out, args, n); err != nil {
			return err
		}
		err = kernel.CheckResults(out)
	}
	return err
}

// inheritNulls marks out NULL wherever an argument is. It returns false if one is NULL for all rows.
func inheritNulls(out *column.Vector, args []*column.Vector) bool {
	for _, arg := range args {
		if arg.IsNull(0) && arg.Len() == 1 {
			return false
		}
		out.Nulls.Union(arg.Nulls)
	}
	return true
}

// node is an expression in a scope, and its value for the scope's current rows.
type node struct {
	expr    *Expr
	scope   *scope
	compute computation

	value, decoded     *column.Vector
	valueAt, decodedAt int // Rounds of the scope.
}

func (n *node) eval() (*column.Vector, error) {
	if n.valueAt != n.scope.round {
		value, err := n.compute()
		if err != nil {
			return nil, n.expr.locate(err)
		}
		n.value, n.valueAt = value, n.scope.round
	}
	return n.value, nil
}

// flat is like eval, but never returns a coded vector.
func (n *node) flat() (*column.Vector, error) {
	value, err := n.eval()
	if err != nil || !isCoded(value) {
		return value, err
	}
	if n.decoded == nil {
		n.decoded = column.New(n.expr.Type)
	}
	if n.decodedAt != n.scope.round {
		n.decodedAt = n.scope.round
		n.decoded.Reset()
		n.decoded.AppendAll(value)
	}
	return n.decoded, nil
}

func isCoded(v *column.Vector) bool {
	return v.Dictionary != nil || slices.ContainsFunc(v.Children, isCoded)
}
