package engine

import (
	"context"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/deadletter"
	"github.com/millrace-engine/millrace/internal/tap"
	"github.com/millrace-engine/millrace/messages"
)

// Glance returns a job, or nil.
func (p *Process) Glance(name string) *messages.Job {
	job, _ := p.Entry(p.ctx, name) // It fails only if there is none.
	return job
}

// Tail listens to a table until the listener fails or ctx ends.
func (p *Process) Tail(ctx context.Context, table tap.Table, listener tap.Listener) error {
	return p.taps.Listen(ctx, table, listener)
}

// DeadLetters reads a job's. No node can be silent.
func (p *Process) DeadLetters(_ context.Context, job *messages.Job, newest int, take deadletter.Take) (silent []string, err error) {
	return nil, deadletter.Read(p.options.DeadLetterDir, job.Record.Id, newest, take)
}

// Tuning returns what the process's jobs run with.
func (p *Process) Tuning() actors.Tuning { return p.options.Tuning }

// Reaches is true, since one process ignores the node that a table is pinned to.
func (*Process) Reaches(string) bool { return true }
