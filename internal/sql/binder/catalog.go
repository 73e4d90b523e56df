package binder

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/suggest"
)

// catalog is all that has been declared, in catalogs and databases that live in memory.
type catalog struct {
	objects map[address]object
	current address // A database.
}

// address is the full name of a table or a view, or the first parts of one: a database or a catalog.
type address struct{ catalog, database, name string }

// object is something in the catalog. Tables and views are kept as written and bound at each use, under the settings
// of that time.
type object struct {
	kind   ast.Kind
	table  *ast.CreateTable
	view   *ast.CreateView
	stream *plan.Stream // Set for a table that has no declaration, since it is a step of a job.
	home   address      // The database in which a view was written, or that a catalog starts in.
}

func newCatalog() catalog {
	first := address{catalog: "default_catalog", database: "default_database"}
	return catalog{current: first, objects: map[address]object{
		first.parent(): {kind: ast.KindCatalog, home: first},
		first:          {kind: ast.KindDatabase},
	}}
}

func (a address) parts() []string {
	return slices.DeleteFunc([]string{a.catalog, a.database, a.name}, func(part string) bool { return part == "" })
}

func (a address) String() string { return strings.Join(a.parts(), ".") }

func (a address) last() string { return cmp.Or(a.name, a.database, a.catalog) }

func (a address) parent() address {
	var parts [3]string
	copy(parts[:len(a.parts())-1], a.parts())
	return address{parts[0], parts[1], parts[2]}
}

var nameParts = map[ast.Kind]int{ast.KindCatalog: 1, ast.KindDatabase: 2, ast.KindTable: 3, ast.KindView: 3}

// complete adds to a name, which must not have too many parts, the catalog and the database in use.
func (b *Binder) complete(given []ast.Name, kind ast.Kind) address {
	var parts [3]string
	copy(parts[:], append(b.home.parts()[:nameParts[kind]-len(given)], texts(given)...))
	return address{parts[0], parts[1], parts[2]}
}

// locate completes a name, and checks that what would hold it is there.
func (b *Binder) locate(path ast.Path, kind ast.Kind) (address, error) {
	given := slices.Concat(path.Within, []ast.Name{path.Name})
	if len(given) > nameParts[kind] {
		return address{}, given[0].Errorf("the name of a %s has too many parts", noun(kind))
	}
	at := b.complete(given, kind)
	if len(path.Within) == 0 {
		return at, nil
	}
	last, holder := len(path.Within)-1, ast.KindDatabase
	if kind == ast.KindDatabase {
		holder = ast.KindCatalog
	}
	_, _, err := b.lookUp(ast.Path{Name: path.Within[last], Within: path.Within[:last]}, holder)
	return at, err
}

func noun(kind ast.Kind) string { return strings.ToLower(string(kind)) }

func texts(names []ast.Name) []string {
	return plan.Map(names, func(name ast.Name) string { return name.Text })
}

// within lists the names of what is directly in a database or a catalog, or of the catalogs for the zero address.
func (c *catalog) within(holder address, kinds ...ast.Kind) (names []string) {
	for at, found := range c.objects {
		if at.parent() == holder && slices.Contains(kinds, found.kind) {
			names = append(names, at.last())
		}
	}
	slices.Sort(names)
	return names
}

// lookUp finds something. A table and a view can stand for each other. Other names serve only as suggestions.
func (b *Binder) lookUp(path ast.Path, kind ast.Kind, others ...string) (address, object, error) {
	at, err := b.locate(path, kind)
	if found, ok := b.objects[at]; ok || err != nil {
		return at, found, err
	}
	what := noun(kind)
	if at.name != "" {
		what = "table or view"
	}
	hint := suggest.Hint(path.Text, append(b.within(at.parent(), slices.Collect(maps.Keys(nameParts))...), others...))
	return at, object{}, path.Errorf("there is no %s named %q%s", what, path.Text, cmp.Or(hint, "; declare it first with CREATE "+string(kind)))
}

// existing finds what an ALTER or a DROP is of. Under IF EXISTS, it can give the zero object and no error.
func (b *Binder) existing(declared ast.Declaration, kind ast.Kind, verb string) (address, object, error) {
	b.begin(declared)
	at, found, err := b.lookUp(declared.Path, kind)
	switch {
	case err != nil && declared.Conditional:
		return at, object{}, nil
	case err == nil && found.kind != kind:
		return at, object{}, declared.Errorf("%q is a %s; use %s %s", declared.Text, noun(found.kind), verb, found.kind)
	}
	return at, found, err
}

// vacancy finds the place for something new. It is not free, with no error, if IF NOT EXISTS finds it taken.
func (b *Binder) vacancy(declared ast.Declaration, kind ast.Kind) (at address, free bool, err error) {
	b.begin(declared)
	at, err = b.locate(declared.Path, kind)
	found, taken := b.objects[at]
	switch {
	case err != nil, taken && declared.Conditional:
		return at, false, err
	case taken && (!declared.Replace || found.kind != kind):
		return at, false, declared.Errorf("there is already a %s named %q; DROP it first, or add IF NOT EXISTS", noun(found.kind), declared.Text)
	}
	return at, true, nil
}

func (b *Binder) findTable(path ast.Path, use string) (*ast.CreateTable, error) {
	_, found, err := b.lookUp(path, ast.KindTable)
	if err == nil && found.table == nil {
		return nil, path.Errorf("%q is a view, and %s needs a table", path.Text, use)
	}
	return found.table, err
}

// CreateNamespace declares a database or a catalog.
func (b *Binder) CreateNamespace(create *ast.CreateNamespace) error {
	at, free, err := b.vacancy(create.Declaration, create.Kind)
	if !free {
		return err
	}
	made := object{kind: create.Kind}
	if create.Kind == ast.KindCatalog {
		options := optionValues(create.Options)
		if options["type"] != "generic_in_memory" {
			return create.Errorf("a catalog of 'type' = '%s' is not supported; use 'generic_in_memory', and declare its tables "+
				"in an init script", options["type"])
		}
		made.home = address{catalog: at.catalog, database: cmp.Or(options["default-database"], "default")}
		b.objects[made.home] = object{kind: ast.KindDatabase}
	}
	b.objects[at] = made
	return nil
}

// Use chooses the database that names are looked up in.
func (b *Binder) Use(use *ast.Use) error {
	b.begin(use)
	at, found, err := b.lookUp(use.Path, use.Kind)
	if err == nil {
		b.current = cmp.Or(found.home, at)
	}
	return err
}

// Drop forgets something.
func (b *Binder) Drop(drop *ast.Drop) error {
	if drop.Kind == ast.KindFunction {
		return b.dropFunction(drop)
	}
	at, found, err := b.existing(drop.Declaration, drop.Kind, "DROP")
	switch {
	case found.kind == "":
		return err
	case at == b.current || at == b.current.parent():
		return drop.Errorf("%s %q is in use; USE another first", noun(drop.Kind), drop.Text)
	case at == b.objects[at.parent()].home:
		return drop.Errorf("%q is the default database of its catalog; DROP the catalog", drop.Text)
	case drop.Kind == ast.KindDatabase && !drop.Cascade && b.within(at, ast.KindTable, ast.KindView) != nil:
		return drop.Errorf("database %q is not empty; add CASCADE to drop what is in it too", drop.Text)
	}
	maps.DeleteFunc(b.objects, func(other address, _ object) bool {
		return other == at || other.parent() == at || other.name != "" && other.parent().parent() == at
	})
	return nil
}

// Rename gives a table or a view another name, in the same database unless that says otherwise.
func (b *Binder) Rename(rename *ast.Rename) error {
	from, found, err := b.existing(rename.Declaration, rename.Kind, "ALTER")
	if found.kind == "" {
		return err
	}
	renamed := ast.Declaration{Path: rename.To}
	if renamed.Within == nil {
		renamed.Within = rename.Within
	}
	to, free, err := b.vacancy(renamed, rename.Kind)
	if !free {
		return err
	}
	if found.table != nil {
		found.table = new(*found.table)
		found.table.Declaration = renamed
	}
	delete(b.objects, from)
	b.objects[to] = found
	return nil
}
