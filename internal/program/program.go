// Package program turns what is asked for, a script or the name of a compiled-in job, into a job's graph: the same on
// every node, and on the client that submits it. Start at [Compiler].
package program

import (
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/frame"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/executable"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/stream"
)

// Program is what a binary has compiled in. The root package's type of that name converts to it, and says what it means.
type Program struct {
	Jobs       map[string]func(job *stream.Job, args map[string]string) error
	Functions  []frame.Function
	Connectors connectors.Registry
}

// Configure returns a script's surroundings with the program's connectors and functions added.
func (p Program) Configure(config sql.Config) sql.Config {
	config.Registry = p.Connectors.With(config.Registry)
	for _, function := range p.Functions {
		config.Functions = append(config.Functions, sql.Function(function))
	}
	return config
}

// Build builds the compiled-in job that a spec names.
func (p Program) Build(spec *messages.JobSpec) (*bridge.Job, error) {
	build := p.Jobs[spec.GoJob]
	if build == nil {
		return nil, fmt.Errorf("this program has no job %.80q compiled in%s", spec.GoJob, suggest.Hint(spec.GoJob, slices.Sorted(maps.Keys(p.Jobs))))
	}
	job := stream.NewJob(spec.GoJob)
	(*bridge.Job)(job).Config().Dir = spec.Dir
	(*bridge.Job)(job).Graph().Locator = p.Connectors.Locator()
	if err := build(job, spec.Args); err != nil {
		return nil, fmt.Errorf("job %q: %w", spec.GoJob, err)
	}
	_, err := (*bridge.Job)(job).Build()
	return (*bridge.Job)(job), err
}

// Version names the program's code, so that a job runs only on nodes that share it.
func (Program) Version() (string, error) {
	if info, known := debug.ReadBuildInfo(); known && namedByVersion(info) {
		return info.Main.Version, nil
	}
	return executable.Hash()
}

// namedByVersion reports whether a binary is one of Millrace's own, built from a commit. Any other can have jobs,
// functions, connectors or formats that its version says nothing of.
func namedByVersion(info *debug.BuildInfo) bool {
	version := info.Main.Version
	return strings.HasPrefix(info.Path, "github.com/millrace-engine/millrace/cmd/") && strings.HasPrefix(version, "v") && !strings.HasSuffix(version, "+dirty")
}
