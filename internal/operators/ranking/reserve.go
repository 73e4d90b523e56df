package ranking

// A key's reserve is the rows that rank after all of those in its tree, and that a retraction may yet call up. It is a
// pairing heap, in which a node's left is its first child and its right the next sibling. Adding a row takes one
// comparison, and a row that is retracted stays until it comes to the top, so most rows are never put in order.

// bench adds a node to a reserve, and returns its top.
func (f *forest) bench(top, added int32) int32 {
	n := &f.nodes[added]
	n.left, n.right, n.leads, n.inTree = 0, 0, true, false
	return f.meld(top, added)
}

// meld makes one heap of two, whose tops have no siblings.
func (f *forest) meld(a, b int32) int32 {
	if a == 0 || b == 0 {
		return a + b
	}
	if before, _ := f.precedes(b, a); before {
		a, b = b, a
	}
	f.nodes[b].right, f.nodes[a].left = f.nodes[a].left, b
	return a
}

// withoutTop takes the top off a reserve, and returns the new one.
func (f *forest) withoutTop(top int32) (rest int32) {
	var pairs, first int32
	for first, f.nodes[top].left = f.nodes[top].left, 0; first != 0; {
		second := f.detach(first)
		next := f.detach(second)
		pair := f.meld(first, second)
		f.nodes[pair].right, pairs, first = pairs, pair, next
	}
	for pairs != 0 {
		next := f.detach(pairs)
		rest, pairs = f.meld(rest, pairs), next
	}
	return rest
}

// detach parts a node from its next sibling, and returns that.
func (f *forest) detach(at int32) (sibling int32) {
	sibling, f.nodes[at].right = f.nodes[at].right, 0
	return sibling
}

// callUp moves rows from a key's reserve to its tree, until that has all of the wanted ranks again.
func (t *TopN) callUp(key int32) {
	for top := t.reserves[key]; top != 0; top = t.reserves[key] {
		living := t.rows.Alive(top - 1)
		if living && t.isFull(t.roots[key]) {
			if _, tie := t.precedes(top, t.last(t.roots[key])); !tie || t.Function == RowNumber {
				return
			}
		}
		if t.reserves[key] = t.withoutTop(top); living {
			t.add(key, top-1)
		}
	}
}

// rebench makes the reserves and the index again, after the rows have been renumbered.
func (t *TopN) rebench() {
	clear(t.reserves)
	t.index = newRowIndex()
	chains := t.index.locate(t.rows.Columns, t.rows.Born())
	for row, key := range t.locate(t.rows.Columns, t.rows.Born()) {
		if t.index.add(chains[row], int32(row)); !t.nodes[row+1].inTree {
			t.reserves[key] = t.bench(t.reserves[key], int32(row+1))
		}
	}
}
