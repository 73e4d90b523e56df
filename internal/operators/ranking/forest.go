package ranking

import (
	"math/rand/v2"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
)

// forest keeps each key's rows in order, in a treap that can rank them. A row's node is its number in the store plus
// 1, so that node 0 can be the empty tree.
type forest struct {
	Spec
	rows   *state.Rows
	nodes  []node
	random rand.PCG
}

type node struct {
	prefix      uint64
	left, right int32
	tally              // Of the subtree.
	priority    uint32 // Random, and no less than the children's, which balances the tree.
	leads       bool   // The row is the first of those that share its rank.
	inTree      bool
	shown       int32 // The rank that was emitted for the row, or 1 if ranks are not; 0 if the row was not.
	// settled is the view under which shown was last right for the whole subtree; stale if that has changed since.
	settled view
}

// tally counts a run of rows.
type tally struct {
	rows, leaders int32
	tail          int32 // The rows after the last leader.
}

func (t tally) plus(next tally) tally {
	if next.leaders == 0 {
		next.tail += t.tail
	}
	return tally{t.rows + next.rows, t.leaders + next.leaders, next.tail}
}

func (n *node) own() tally {
	if n.leads {
		return tally{1, 1, 0}
	}
	return tally{1, 0, 1}
}

// rank returns the rank of the last row of a run that starts at the key's first row.
func (f *forest) rank(t tally) int32 {
	if f.Function == DenseRank {
		return t.leaders
	}
	return t.rows - t.tail
}

// grow makes a node for each row that has been added to the store.
func (f *forest) grow() {
	first := len(f.nodes)
	f.nodes = column.Resize(f.nodes, f.rows.Born()+1)
	for n := first; n < len(f.nodes); n++ {
		f.nodes[n] = node{prefix: f.Order.Prefix(f.rows.Columns, n-1), priority: uint32(f.random.Uint64()), leads: true}
	}
}

// compact drops the dead rows, and returns the new number of each node.
func (f *forest) compact() (moved []int32) {
	moved = make([]int32, len(f.nodes))
	survivors := f.rows.Compact()
	for row, old := range survivors {
		moved[old+1] = int32(row + 1)
	}
	for row, old := range survivors {
		n := f.nodes[old+1]
		n.left, n.right = moved[n.left], moved[n.right]
		f.nodes[row+1] = n
	}
	if f.nodes = f.nodes[:len(survivors)+1]; cap(f.nodes) > 16*column.BatchRows+8*len(f.nodes) {
		f.nodes = slices.Clone(f.nodes)
	}
	return moved
}

// compare orders a row that has the given prefix against a node's, by their sort keys alone.
func (f *forest) compare(prefix uint64, columns []*column.Vector, row, n int32) int {
	switch other := f.nodes[n].prefix; {
	case prefix < other:
		return -1
	case prefix > other:
		return 1
	}
	return f.Order.Compare(columns, int(row), f.rows.Columns, int(n-1))
}

// precedes reports whether node a goes before node b, and whether they tie.
func (f *forest) precedes(a, b int32) (before, tie bool) {
	if order := f.compare(f.nodes[a].prefix, f.rows.Columns, a-1, b); order != 0 {
		return order < 0, false
	}
	return a < b != f.LaterWins, true
}

func (f *forest) update(at int32) int32 {
	n := &f.nodes[at]
	n.tally, n.settled = f.nodes[n.left].plus(n.own()).plus(f.nodes[n.right].tally), stale
	return at
}

// insert adds a node with no children to a tree, and returns its root. Unless the function is RowNumber, the node
// must be newer than those that it ties with.
func (f *forest) insert(root, added int32) int32 {
	if root == 0 {
		return f.update(added)
	}
	before, tie := f.precedes(added, root)
	if tie && f.Function != RowNumber {
		f.nodes[added].leads = false
	}
	n := &f.nodes[root]
	if before {
		if n.left = f.insert(n.left, added); n.left == added && f.nodes[added].priority > n.priority {
			n.left, f.nodes[added].right = f.nodes[added].right, root
			f.update(root)
			root = added
		}
	} else if n.right = f.insert(n.right, added); n.right == added && f.nodes[added].priority > n.priority {
		n.right, f.nodes[added].left = f.nodes[added].left, root
		f.update(root)
		root = added
	}
	return f.update(root)
}

// remove takes a node out of a tree, and returns its root. The row after a leader leads in its place.
func (f *forest) remove(root, removed int32) int32 {
	n := &f.nodes[root]
	if root == removed {
		if n.leads && f.Function != RowNumber {
			f.promoteFirst(n.right)
		}
		return f.join(n.left, n.right)
	}
	if before, _ := f.precedes(removed, root); !before {
		n.right = f.remove(n.right, removed)
		return f.update(root)
	}
	if !n.leads && f.nodes[removed].leads && f.last(n.left) == removed {
		n.leads = true
	}
	n.left = f.remove(n.left, removed)
	return f.update(root)
}

// removeLast takes a tree's last node out, and returns its root.
func (f *forest) removeLast(root int32) int32 {
	n := &f.nodes[root]
	if n.right == 0 {
		return n.left
	}
	n.right = f.removeLast(n.right)
	return f.update(root)
}

func (f *forest) promoteFirst(root int32) {
	if n := &f.nodes[root]; root != 0 {
		n.leads = n.leads || n.left == 0
		f.promoteFirst(n.left)
		f.update(root)
	}
}

func (f *forest) join(left, right int32) int32 {
	switch {
	case left == 0 || right == 0:
		return left + right
	case f.nodes[left].priority > f.nodes[right].priority:
		f.nodes[left].right = f.join(f.nodes[left].right, right)
		return f.update(left)
	}
	f.nodes[right].left = f.join(left, f.nodes[right].left)
	return f.update(right)
}

func (f *forest) last(root int32) int32 {
	for f.nodes[root].right != 0 {
		root = f.nodes[root].right
	}
	return root
}

// descendToLast replaces each root with its last node. They all go down together, so that their cache misses overlap.
func (f *forest) descendToLast(roots []int32) {
	for moved := int32(1); moved != 0; {
		moved = 0
		for i, at := range roots {
			next := f.nodes[at].right
			if moved |= next; next != 0 {
				at = next
			}
			roots[i] = at
		}
	}
}

// warm loads what adding the nodes from first on will read, one to each root, which it overwrites.
//
//go:noinline
func (f *forest) warm(roots []int32, first int32) (unused int32) {
	for more := !state.Cached(len(f.nodes)); more; more = slices.Max(roots) != 0 {
		for i, at := range roots {
			n := &f.nodes[at]
			next, other := n.right, n.left
			if f.nodes[first+int32(i)].prefix < n.prefix {
				next, other = other, next
			}
			roots[i], unused = next, unused+f.nodes[other].rows+f.nodes[other].settled.last+n.settled.last
		}
	}
	return unused
}

// view is all that matters about where a subtree stands: while that and the subtree stay the same, so does what is
// shown of it.
type view struct{ before, last int32 } // The ranks of the row before it and of its last row.

var (
	stale  = view{}
	hidden = view{-1, 0}
	shown  = view{-1, 1} // Wholly, without ranks.
)

func (f *forest) viewOf(before, subtree tally) view {
	switch v := (view{f.rank(before), f.rank(before.plus(subtree))}); {
	case int64(v.before) > f.Last || int64(v.last) < f.First:
		return hidden
	case !f.Numbered && int64(v.before) >= f.First && int64(v.last) <= f.Last:
		return shown
	default:
		return v
	}
}

// placing is a row with the rank that it is shown at.
type placing struct{ row, rank int32 }

// difference is what must be emitted to bring one key's output up to date.
type difference struct{ gone, come []placing }

// settle brings shown up to date in a subtree that follows the rows counted by before. It visits only the paths to
// rows that have changed.
func (f *forest) settle(root int32, before tally, d *difference) {
	if root == 0 {
		return
	}
	n := &f.nodes[root]
	now := f.viewOf(before, n.tally)
	if n.settled == now {
		return
	}
	n.settled = now
	f.settle(n.left, before, d)
	before = before.plus(f.nodes[n.left].tally).plus(n.own())
	rank := f.rank(before)
	switch {
	case int64(rank) < f.First || int64(rank) > f.Last:
		rank = 0
	case !f.Numbered:
		rank = 1
	}
	if rank != n.shown {
		if n.shown != 0 {
			d.gone = append(d.gone, placing{root - 1, n.shown})
		}
		if n.shown = rank; rank != 0 {
			d.come = append(d.come, placing{root - 1, rank})
		}
	}
	f.settle(n.right, before, d)
}
