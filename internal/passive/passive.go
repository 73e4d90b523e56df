// Package passive reads sources without leaving a trace, so that a query or a backfill can use the tables of a live
// job: no offset is committed, and a source that reading would change is refused. Start at [Watch] and [History].
package passive

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
)

// Watch returns a source with the same rows, which is for a job that saves nothing.
func Watch(s connectors.Source) (connectors.Source, error) {
	if homebound, is := s.(connectors.Homebound); is && homebound.CheckCluster(false) != nil {
		return nil, fmt.Errorf("%s belongs to the job or the process that reads it, so only `millrace run` or `millrace submit` can", s)
	}
	return wrap(s, false)
}

// History returns a source of all the rows that there are now, which then ends.
func History(s connectors.Source) (connectors.Source, error) {
	if s.Endless() && !s.Replayable() {
		return nil, fmt.Errorf("%s keeps no history; declare the table over files or a topic that does", s)
	}
	if rewindable, is := s.(connectors.Rewindable); is {
		s = rewindable.Rewound()
	}
	return wrap(s, true)
}

func wrap(s connectors.Source, once bool) (connectors.Source, error) {
	if consuming, is := s.(connectors.Consuming); is {
		return nil, fmt.Errorf("%s cannot be read here: %s", s, consuming.Consumes())
	}
	if _, searchable := s.(connectors.Searchable); searchable && !s.Endless() {
		return s, nil // It is only asked questions, and must be seen to answer them.
	}
	return source{s, once}, nil
}

// Registry returns a registry whose sources are made passive by [Watch] or [History].
func Registry(r connectors.Registry, passive func(connectors.Source) (connectors.Source, error)) connectors.Registry {
	r.Connectors = slices.Clone(r.Connectors)
	for i, c := range r.Connectors {
		if c.Source == nil {
			continue
		}
		r.Connectors[i].Source = func(table connectors.Table) (connectors.Source, error) {
			s, err := c.Source(table)
			if err != nil {
				return nil, err
			}
			return passive(s)
		}
	}
	return r
}

// Original returns the source that one was made from, or else that one itself.
func Original(s connectors.Source) connectors.Source {
	if wrapped, is := s.(source); is {
		return wrapped.Source
	}
	return s
}

type source struct {
	connectors.Source
	once bool
}

func (s source) Endless() bool { return !s.once && s.Source.Endless() }

// Changes implements [connectors.Changing].
func (s source) Changes() connectors.Changes { return connectors.ChangesOf(s.Source) }

// WatermarkDelay implements [connectors.Watermarked].
func (s source) WatermarkDelay() time.Duration {
	if watermarked, is := s.Source.(connectors.Watermarked); is {
		return watermarked.WatermarkDelay()
	}
	return 0
}

// Hide implements [connectors.Hider].
func (s source) Hide(err error) error {
	if hider, hides := s.Source.(connectors.Hider); hides {
		return hider.Hide(err)
	}
	return err
}

// Check implements [connectors.Checker].
func (s source) Check(ctx context.Context) error {
	if checker, checks := s.Source.(connectors.Checker); checks {
		return checker.Check(ctx)
	}
	return nil
}

func (s source) Open(ctx context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	request.Once = request.Once || s.once && s.Source.Endless()
	reader, err := s.Source.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	return struct{ connectors.Reader }{reader}, nil // Which is no [connectors.Committer].
}
