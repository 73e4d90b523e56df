package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/monitor"
)

// Report implements [control.Runtime].
func (p *Process) Report(ctx context.Context, name string, question monitor.Question) (monitor.Report, error) {
	job, err := control.Plane{Runtime: p}.Job(ctx, name)
	if err != nil {
		return monitor.Report{}, err
	}
	now := time.Now()
	return p.monitors.Of(job.Id, now).Report(job, question, now), nil
}

// Watched implements [control.Runtime].
func (p *Process) Watched() []monitor.Watched { return control.Watch(p.Jobs(p.ctx), &p.monitors) }

// Ready implements [control.Runtime].
func (p *Process) Ready() bool { return p.ctx.Err() == nil }

func (g *generation) monitor() *monitor.Monitor {
	return g.supervisor.process.monitors.Of(g.entry.Record.Id, time.Now())
}

// events is a log for the job's monitor alone, since whoever runs the job is told of its life in other ways.
func (g *generation) events() *slog.Logger { return g.monitor().Tee(slog.New(slog.DiscardHandler), "") }

func (g *generation) note(progress actors.Progress) {
	s := g.supervisor
	s.locked(func() { s.layout, s.progress = progress.Layout, progress })
	for _, record := range g.monitor().Note(progress, func(actors.Task) string { return "" }, time.Now()) {
		if record.Log(g.options.Log); g.options.Record != nil {
			g.options.Record(record)
		}
	}
}
