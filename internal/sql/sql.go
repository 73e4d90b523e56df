// Package sql compiles a script in Flink's dialect into jobs. Each stage has a package below this one: parser reads
// the text into an ast, binder resolves that into a logical plan, optimizer rewrites it, and planner builds the job
// graph. This package runs the stages and keeps the settings. Start at [Compile], or at [NewSession] to compile
// a statement at a time.
package sql

import (
	"io"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/binder"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

type (
	// Function is a function that is written in Go.
	Function = binder.Function
	// Column describes a column of a table or a view.
	Column = binder.Description
	// Stream is a step of a job, seen as a table.
	Stream = plan.Stream
)

// Config is what a script is connected to.
type Config struct {
	Registry       connectors.Registry
	Stdout, Stderr io.Writer
	Dir            string         // What relative paths are relative to; "" is the working directory.
	Zone           *time.Location // Of a script that sets none; nil is the machine's.
	// Results makes the sink of a SELECT that is a statement, or that is explained.
	Results func(columns []types.Field, updating, endless bool, zone *time.Location) connectors.Sink

	Functions []Function
	// Infer returns the columns and the options of a table that reads a file, for SELECT * FROM 'clicks.json'. The
	// path is as it was written. If Infer is nil, such a query is refused.
	Infer func(path string) (columns []types.Field, partitionedBy []string, options map[string]string, err error)
	// Within, unless it is nil, returns the condition on its event time under which a table's row is read.
	Within func(eventTime *expr.Expr, session expr.Session) (*expr.Expr, error)
	// Init is a script that comes first, and only declares and sets things. InitName is for messages.
	InitName, Init string
}

// Script is a compiled script.
type Script struct {
	Steps   []Step   // To be taken one after another.
	Notices []string // About options that have no effect.
}

// Step is a job to run, or text to print.
type Step struct {
	Job     *dataflow.Job
	Text    string
	Inserts bool // The job writes to tables, and not to [Config.Results].
}

// Compile plans all of a script, and touches none of its tables. The name is for messages.
func Compile(name, script string, config Config) (*Script, error) {
	session, err := NewSession(config)
	if err != nil {
		return nil, err
	}
	return session.Compile(name, script)
}
