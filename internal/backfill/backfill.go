// Package backfill turns a streaming job into one that reads history and ends. What it makes shares nothing with the
// live job: it has no state, commits no offsets, and writes elsewhere unless it is told not to. Start at [Backfill].
package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/passive"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// Backfill says what to read and where to write.
type Backfill struct {
	// From and To bound event time, To not included. Each is a timestamp as SQL writes it, or "".
	From, To string

	// A table goes where its changed options say; or else to a folder in Into; or else, if InPlace, where the live job
	// writes it; or else to Print.
	Options map[string]map[string]string
	Into    string
	InPlace bool
	Print   func(columns []types.Field, updating, endless bool, zone *time.Location) connectors.Sink

	AllowRepeats bool // Write a table even if it may have the rows already.

	limited bool // The range has been put to some table.
}

// Script compiles a script in batch mode, whatever it sets.
func (b *Backfill) Script(ctx context.Context, name, script string, config sql.Config) (jobs []*dataflow.Job, err error) {
	statements, err := parser.Parse(name, script)
	if err != nil {
		return nil, err
	}
	if config.Registry = passive.Registry(config.Registry, passive.History); b.ranged() {
		config.Within = b.within
	}
	session, err := sql.NewSession(config)
	if err != nil {
		return nil, err
	}
	for _, statement := range statements {
		session.UseBatchMode()
		step, err := session.Execute(statement)
		if err != nil {
			return nil, err
		} else if step.Job != nil {
			jobs = append(jobs, step.Job)
		}
	}
	if len(jobs) == 0 {
		return nil, fmt.Errorf("%s has no INSERT or SELECT, so there is nothing to run", name)
	}
	return jobs, b.finish(ctx, jobs)
}

// Job changes a job that was built in Go.
func (b *Backfill) Job(ctx context.Context, job *dataflow.Job) (err error) {
	for _, node := range slices.Clone(job.Nodes) {
		if node.Scan == nil {
			continue
		}
		if node.Scan.Source, err = passive.History(node.Scan.Source); err != nil {
			return err
		} else if node.Scan.Time == nil {
			continue
		}
		var condition *expr.Expr
		if b.ranged() && !node.Updating {
			if condition, err = b.within(node.Refs()[len(node.Columns)-1], expr.Session{Zone: job.Zone}); err != nil {
				return err
			}
		}
		node.WaitForEnd(condition)
	}
	return b.finish(ctx, []*dataflow.Job{job})
}

func (b *Backfill) finish(ctx context.Context, jobs []*dataflow.Job) error {
	if b.ranged() && !b.limited {
		return errors.New("a time range is one of event time, and no table that is read has any; give the table a WATERMARK")
	}
	for _, job := range jobs {
		job.EpochInterval = 0 // Only the end is worth showing.
	}
	return b.redirect(ctx, jobs)
}

func (b *Backfill) ranged() bool { return b.From != "" || b.To != "" }

// within returns the condition that an event time is in the range.
func (b *Backfill) within(eventTime *expr.Expr, session expr.Session) (condition *expr.Expr, err error) {
	b.limited, condition = true, expr.Bool(true)
	var limits []int64
	for _, bound := range [...]struct{ comparison, text string }{{">=", b.From}, {"<", b.To}} {
		if bound.text == "" {
			continue
		}
		limit := column.New(types.Type{Kind: eventTime.Type.Kind, Precision: 3})
		if err := text.NewParser(limit.Type, session.Zone)(limit, []byte(bound.text)); err != nil {
			return nil, fmt.Errorf("the time range: %w", err)
		}
		holds, err := session.Call(bound.comparison, eventTime, expr.Constant(limit))
		if err == nil {
			condition, err = session.Call("AND", condition, holds)
		}
		if limits = append(limits, limit.Ints[0]); err != nil {
			return nil, err
		}
	}
	if len(limits) == 2 && limits[0] >= limits[1] {
		return nil, fmt.Errorf("the time range from %s to %s is empty, since its end is not included", b.From, b.To)
	}
	return condition, nil
}
