package millrace

import (
	"cmp"
	"log/slog"
	"os"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/frame"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/stream"
)

// Program is what a binary has compiled in.
type Program struct {
	// Jobs are started by name, with arguments. Each adds its steps to an empty job. It is called on every node and for
	// every restart, and must build the same job each time.
	Jobs map[string]func(job *stream.Job, args map[string]string) error
	// Functions and Connectors are what SQL scripts can use. A program links only those that it lists or imports.
	Functions  []frame.Function
	Connectors connectors.Registry
}

// Config is what an engine and a node have in common.
type Config struct {
	Program
	// DataDir keeps state and dead letters. A node needs one. Without one an engine saves nothing, and its dead letters
	// go to .millrace in the working directory.
	DataDir string
	// MemoryBytes is the budget that buffers are sized from, by default 256 MiB. The garbage collector is left alone.
	MemoryBytes int64
	Logger      *slog.Logger          // Nil logs nothing.
	Metrics     prometheus.Registerer // Nil exports nothing.
	// System is where an engine's actors run, if not in a system of their own. It is left running.
	System *actor.ActorSystem
}

func (c Config) tuning() actors.Tuning {
	return actors.Tuning{MemoryBytes: cmp.Or(c.MemoryBytes, 256<<20)}
}

func (c Config) logger() *slog.Logger { return cmp.Or(c.Logger, slog.New(slog.DiscardHandler)) }

func (c Config) compiler() program.Compiler {
	return program.Compiler{Program: program.Program(c.Program), Stdout: os.Stdout, Stderr: os.Stderr}
}
