// Package binder gives a script's names their meaning: it keeps the tables and views that have been declared, checks
// types, and turns queries into logical plans. It does not know whether a job will stream. Start at [New].
package binder

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/sql/subquery"
	"github.com/millrace-engine/millrace/internal/types"
)

// Environment is what a session's tables and functions are connected to.
type Environment struct {
	Registry       connectors.Registry
	Stdout, Stderr io.Writer
	Dir            string
	Notify         func(notice string)
	// Infer returns the columns and the options of a table that reads a file. It can be nil.
	Infer func(path string) (columns []types.Field, partitionedBy []string, options map[string]string, err error)
	// Within returns the condition on its event time under which a table's row is read. It can be nil.
	Within func(eventTime *expr.Expr, session expr.Session) (*expr.Expr, error)
}

// Binder binds the statements of one session, in order.
type Binder struct {
	Session expr.Session // Its zone and its clock can change between statements.
	// RepeatedChanges says that a changelog can repeat itself, and so is to be read as upserts by its key.
	RepeatedChanges bool

	env Environment
	catalog
	registered map[string]Function // By their names in upper case, as are functions.
	functions  map[string]Function // What calls can use: those, and the ones of CREATE FUNCTION.
	work       int                 // Of [MaxWork].
	statement
}

// statement is what a Binder knows of the statement in hand.
type statement struct {
	at         ast.Pos
	home       address // The database that names are looked up in: in a view, the one that it was written in.
	files      map[string]*ast.CreateTable
	open       map[*ast.CreateView]bool // The views that are being bound.
	sources    map[*ast.CreateTable]*plan.Table
	weights    map[*expr.Expr]int
	views      map[*ast.CreateView]*expansion
	visible    visible
	ttl        map[string]time.Duration // What the STATE_TTL hint of the SELECT in hand says, by table.
	subqueries subquery.Set
	steps      int // Of [MaxSteps].
	depth      int // Of the expression in hand.

	watermarkCalls []ast.Pos // Those of CURRENT_WATERMARK that no SELECT has yet dealt with.
}

// New returns a Binder that knows no tables.
func New(env Environment) *Binder {
	return &Binder{env: env, catalog: newCatalog(), registered: map[string]Function{}, functions: map[string]Function{}}
}

// StartScript renews the allowance of [MaxWork].
func (b *Binder) StartScript() { b.work = 0 }

func (b *Binder) begin(at ast.Node) {
	b.statement = statement{at: at.Position(), home: b.current, files: map[string]*ast.CreateTable{}, open: map[*ast.CreateView]bool{},
		sources: map[*ast.CreateTable]*plan.Table{}, weights: map[*expr.Expr]int{}, views: map[*ast.CreateView]*expansion{}}
}

// Query binds a query that is a statement. Its columns get distinct names, as in Flink: id, id0, id1.
func (b *Binder) Query(query *ast.Query) (*plan.Node, error) {
	b.begin(query)
	node, err := b.query(query, true)
	if err != nil {
		return nil, err
	}
	names, taken, repeats := node.Names(), map[string]bool{}, map[string]int{}
	for i, name := range names {
		for ; taken[names[i]]; repeats[name]++ {
			names[i] = fmt.Sprint(name, repeats[name])
		}
		taken[names[i]] = true
	}
	return node.Then(plan.Project{Exprs: node.Refs(), Names: names}), nil
}

// listed joins names for a message, and cuts a long list short.
func listed(names []string) string {
	const most = 20
	if len(names) > most {
		return strings.Join(names[:most], ", ") + ", ..."
	}
	return strings.Join(names, ", ")
}

// each binds several things, up to the first error.
func each[From, To any](items []From, bind func(From) (To, error)) ([]To, error) {
	bound := make([]To, len(items))
	for i, item := range items {
		var err error
		if bound[i], err = bind(item); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

// repeated returns the second of two names that are the same.
func repeated(names []ast.Name) (ast.Name, bool) {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name.Text] {
			return name, true
		}
		seen[name.Text] = true
	}
	return ast.Name{}, false
}
