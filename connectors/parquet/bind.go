package parquet

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
)

// binder matches declared columns with those of a file.
type binder struct {
	file   *file
	zone   *time.Location
	leaves []*scalar // Those that must be read.
}

// bindFields returns an assembler for each wanted one of the declared fields. path names the row that holds them,
// and is empty for the table itself.
func (b *binder) bindFields(path string, declared []types.Field, wanted []int, parent *node) ([]assembler, error) {
	matches, unclaimed := matchNames(declared, parent.children)
	if len(declared) > 0 && len(unclaimed) == len(parent.children) {
		return nil, noMatchError(path, declared, unclaimed)
	}
	parts := make([]assembler, len(wanted))
	for i, at := range wanted {
		name := strings.TrimPrefix(path+"."+declared[at].Name, ".")
		var err error
		if matches[at] != nil {
			parts[i], err = b.bind(name, declared[at].Type, matches[at], path != "")
		} else if near := suggest.Nearest(declared[at].Name, unclaimed); near != "" {
			err = fmt.Errorf("the file has no column %q; did you mean %q? If not, declare that one too, and the missing one is read as NULL", name, near)
		} else {
			parts[i] = absent{}
		}
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// matchNames returns the stored node, or nil, for each declared field, and the names of the nodes left over.
func matchNames(declared []types.Field, stored []*node) (matches []*node, unclaimed []string) {
	names := map[string]bool{}
	for _, field := range declared {
		names[field.Name] = true
	}
	exact, folded := map[string]*node{}, map[string][]*node{}
	for _, n := range slices.Backward(stored) {
		if exact[n.name] = n; !names[n.name] {
			folded[strings.ToLower(n.name)] = append(folded[strings.ToLower(n.name)], n)
		}
	}
	claimed := map[*node]bool{}
	for _, field := range declared {
		match := exact[field.Name]
		if alike := folded[strings.ToLower(field.Name)]; match == nil && len(alike) == 1 {
			match = alike[0]
		}
		matches, claimed[match] = append(matches, match), true
	}
	for _, n := range stored {
		if !claimed[n] {
			unclaimed = append(unclaimed, n.name)
		}
	}
	return matches, unclaimed
}

func noMatchError(path string, declared []types.Field, stored []string) error {
	if path == "" {
		return fmt.Errorf("the file has none of the table's columns %s; it has %s", someNames(types.Names(declared)), someNames(stored))
	}
	return fmt.Errorf("column %q: the file has none of its fields %s; it has %s", path, someNames(types.Names(declared)), someNames(stored))
}

func someNames(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%q and %d more", names[:most], len(names)-most)
	}
	return fmt.Sprintf("%q", names)
}

func (b *binder) bind(path string, declared types.Type, stored *node, nested bool) (assembler, error) {
	if _, alwaysNull := stored.stored.annotation.(*format.NullType); alwaysNull {
		if nested {
			b.addLeaf(path, stored, nested, nil) // Its levels may be all that tells the shape of what holds it.
		}
		return absent{}, nil
	}
	switch {
	case stored.shape == structShape && declared.Kind == types.KindRow,
		stored.shape == listShape && declared.Kind == types.KindArray,
		stored.shape == mapShape && declared.IsMap():
		return b.bindGroup(path, declared, stored)
	case stored.shape == scalarShape:
		if convert := newConverter(stored.stored, declared, b.zone); convert != nil {
			return b.addLeaf(path, stored, nested, convert), nil
		}
	}
	return nil, fmt.Errorf("column %q is declared as %s, and the file stores it as %s; declare the type that the file has, and CAST it in the query",
		path, declared, stored)
}

func (b *binder) addLeaf(path string, stored *node, nested bool, convert converter) *scalar {
	leaf := &scalar{path: path, convert: convert}
	leaf.node, leaf.nested, leaf.pages.file, leaf.raw = stored, nested, b.file, newRaw(stored.stored.layout())
	b.leaves = append(b.leaves, leaf)
	return leaf
}

func (b *binder) bindGroup(path string, declared types.Type, stored *node) (_ assembler, err error) {
	g, firstLeaf := &group{path: path, node: stored}, len(b.leaves)
	if stored.shape == structShape {
		all := make([]int, len(declared.Fields))
		for i := range all {
			all[i] = i
		}
		g.parts, err = b.bindFields(path, declared.Fields, all, stored)
	} else {
		g.parts = slices.Repeat([]assembler{absent{}}, len(declared.Fields)) // A map can be stored with no values.
		for i := 0; i < len(stored.children) && err == nil; i++ {
			g.parts[i], err = b.bind(path+"."+declared.Fields[i].Name, declared.Fields[i].Type, stored.children[i], true)
		}
	}
	if err != nil {
		return nil, err
	}
	g.guide = &b.leaves[firstLeaf].entries
	return g, nil
}
