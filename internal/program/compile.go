package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
)

// Compiler compiles jobs for a cluster or an embedded engine.
type Compiler struct {
	Program
	Stdout, Stderr io.Writer // Where the print connector writes.
	// Run is what `millrace run` gives a script, for the jobs that it started.
	Run *sql.Config
}

// Job returns the compiled-in job that a spec names, or else the one job of its script. It suits a node's Config.Compile.
func (c Compiler) Job(spec *messages.JobSpec) (*dataflow.Job, error) {
	if spec.GoJob != "" {
		job, err := c.Build(spec)
		if err != nil {
			return nil, err
		} else if job.Config().Once && c.Run == nil {
			return nil, fmt.Errorf("job %q runs once, which only one process can do", spec.GoJob)
		}
		return job.Graph(), nil
	}
	if spec.Statement > 0 && c.Run != nil {
		return c.statement(spec)
	}
	_, job, err := c.Script(spec)
	if err == nil && job == nil {
		err = fmt.Errorf("%s has no INSERT, so there is nothing to run", scriptName(spec))
	}
	return job, err
}

// statement returns one of a script's jobs. A script that has only one can replace any.
func (c Compiler) statement(spec *messages.JobSpec) (*dataflow.Job, error) {
	config := *c.Run
	config.Dir, config.Init, config.InitName = spec.Dir, spec.Init, cmp.Or(spec.InitName, "the init script")
	script, err := sql.Compile(scriptName(spec), spec.Script, c.Configure(config))
	if err != nil {
		return nil, err
	}
	switch jobs := script.Jobs(); {
	case len(jobs) == 1:
		return jobs[0], nil
	case int(spec.Statement) > len(jobs):
		return nil, fmt.Errorf("%s has %d jobs, and this is number %d of its script", scriptName(spec), len(jobs), spec.Statement)
	default:
		return jobs[spec.Statement-1], nil
	}
}

// Script returns all of a spec's script, and its job, which is nil if the script only defines and explains.
func (c Compiler) Script(spec *messages.JobSpec) (script *sql.Script, job *dataflow.Job, err error) {
	name := scriptName(spec)
	script, err = sql.Compile(name, spec.Script, c.Configure(sql.Config{Stdout: c.Stdout, Stderr: c.Stderr, Dir: spec.Dir,
		Init: spec.Init, InitName: cmp.Or(spec.InitName, "the init script"),
		Zone:    time.UTC, // Nodes must agree, whatever their machines' zones are.
		Results: func([]types.Field, bool, bool, *time.Location) connectors.Sink { return nowhere{} }}))
	if err != nil {
		return nil, nil, err
	}
	for _, step := range script.Steps {
		switch {
		case step.Job == nil:
		case !step.Inserts:
			return nil, nil, fmt.Errorf("%s has a SELECT, whose rows would have nowhere to go; "+
				"INSERT them INTO a table, or use `millrace run`", name)
		case job != nil:
			return nil, nil, fmt.Errorf("%s has several jobs, and they are started one at a time; "+
				"put the INSERTs between EXECUTE STATEMENT SET BEGIN and END, or submit each in a script of its own", name)
		default:
			job = step.Job
		}
	}
	return script, job, nil
}

func scriptName(spec *messages.JobSpec) string { return cmp.Or(spec.ScriptName, "the script") }

// nowhere is the sink of a SELECT, which can be explained but not run.
type nowhere struct{}

func (nowhere) String() string              { return "results" }
func (nowhere) Mode() connectors.OutputMode { return connectors.Changelog }
func (nowhere) Transactional() bool         { return false }

func (nowhere) Open(context.Context, connectors.WriteRequest) (connectors.Writer, error) {
	return nil, errors.ErrUnsupported
}
