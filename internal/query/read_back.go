package query

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/passive"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// readBack returns a source of what a table's sink has published, or nil if it cannot be read.
func (t *Table) readBack(upTo []connectors.Reach) (source connectors.Source, exact bool, err error) {
	if readable, is := t.sinks[0].Sink.(connectors.Readable); is {
		return readable.ReadBack(upTo)
	}
	return nil, false, nil
}

// reaches says how far each of a table's sinks had come at the epoch.
func (v *view) reaches(ctx context.Context, t *Table) (all []connectors.Reach, err error) {
	for _, sink := range t.sinks {
		reach := connectors.Reach{WriteRequest: connectors.WriteRequest{JobID: v.Record.Id},
			Published: connectors.Published{Epoch: v.epoch(), EpochGeneration: v.Record.Committed.GetGeneration()}}
		for _, part := range v.saved(sink) {
			if part.Output {
				reach.Sink, reach.Bookmark = int(part.SinkNumber), part.Bookmark
			} else if reach.Carried, err = snapshot.Items(ctx, fetched{Chunks: v.chunks, view: v}, []*messages.Part{part}); err != nil {
				return nil, err
			}
		}
		if all = append(all, reach); reach.Carried != nil || actors.Waiting(v.graph, v.Record, sink) {
			v.note("table %q lacks any rows that its sink has yet to publish, such as those of a file that has yet to roll", t.Name)
		}
	}
	return all, nil
}

// publishedSource is what a table's sink had published at the view's epoch.
type publishedSource struct {
	connectors.Source
	view  *view
	table *Table
	exact bool
	// positions, unless it is nil, says where to start and is kept up to date.
	positions *positions
}

// positions is how far the splits of a table that only grows have been read.
type positions struct {
	sync.Mutex
	bySplit map[string][]byte
	usable  bool // The table only grows, and no split has gone.
}

func (v *view) published(t *Table, from *positions) (connectors.Source, error) {
	source, exact, err := t.readBack(nil)
	if err != nil {
		return nil, err
	}
	if from != nil {
		from.usable = source.Endless() && connectors.ChangesOf(source) == connectors.Inserts
	}
	return publishedSource{source, v, t, exact, from}, nil
}

func (publishedSource) Endless() bool { return false }

// Hide implements [connectors.Hider].
func (p publishedSource) Hide(err error) error { return p.view.graph.Hide(err) }

// Changes implements [connectors.Changing].
func (p publishedSource) Changes() connectors.Changes { return connectors.ChangesOf(p.Source) }

func (p publishedSource) Open(ctx context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	if err := p.awaitPublishing(ctx); err != nil {
		return nil, err
	}
	if p.positions != nil {
		request.Positions = p.positions.bySplit
	}
	upTo, err := p.view.reaches(ctx, p.table)
	if err != nil {
		return nil, err
	}
	source, _, err := p.table.readBack(upTo)
	if err == nil {
		source, err = passive.History(source)
	}
	if err != nil {
		return nil, err
	}
	reader, err := source.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	return publishedReader{reader, p, sync.OnceValue(func() error { return p.checkEpoch(ctx) })}, nil
}

// awaitPublishing waits for the epoch's own rows, which a sink shows only after the commit.
func (p publishedSource) awaitPublishing(ctx context.Context) error {
	const patience = 30 * time.Second
	v := p.view
	if v.Withdrawal != nil {
		return control.Conflict("%w", catalog.ErrWithdrawing)
	}
	if v.Record.Published || !slices.ContainsFunc(p.table.sinks, func(sink *dataflow.Node) bool { return slices.ContainsFunc(v.saved(sink), snapshot.HasOutput) }) {
		return nil
	}
	published := false
	await(ctx, patience, func() bool {
		job, err := v.runtime.Entry(ctx, v.Spec.Name)
		published = err == nil && (job.Record.Published || !v.isAt(job))
		return published || err != nil || !catalog.Active(job)
	})
	if !published {
		v.note("table %q may lack the rows of epoch %d, which the job has committed and not yet published", p.table.Name, v.epoch())
	}
	return ctx.Err()
}

// checkEpoch is called once the source has fixed what it will give. Unless an epoch has committed since the view's,
// that is what the view's had.
func (p publishedSource) checkEpoch(ctx context.Context) error {
	switch v, sink := p.view, p.table.sinks[0].Sink; {
	case !sink.Transactional():
		v.note("table %q is written at least once, so it can have rows from after epoch %d, and repeats", p.table.Name, v.epoch())
	case p.exact || !v.movedOn(ctx):
	case !v.lastAttempt:
		return errMovedOn
	default:
		v.note("table %q can have rows from after epoch %d, since epochs come faster than %s can be opened", p.table.Name, v.epoch(), sink)
	}
	return nil
}

type publishedReader struct {
	connectors.Reader
	publishedSource
	check func() error
}

func (r publishedReader) Poll() (connectors.Listing, error) {
	listing, err := r.Reader.Poll()
	listing.Ready = slices.Clone(listing.Ready)
	for i, split := range listing.Ready {
		listing.Ready[i] = publishedSplit{split, r}
	}
	if r.positions != nil && len(listing.Gone) > 0 {
		r.positions.usable = false
	}
	return listing, err
}

type publishedSplit struct {
	connectors.Split
	reader publishedReader
}

func (s publishedSplit) Read() (connectors.Fetch, error) {
	fetch, err := s.Split.Read()
	if err == nil && fetch.Chunk != nil {
		err = s.reader.check()
	}
	if at := s.reader.positions; at != nil && fetch.Position != nil {
		at.Lock()
		defer at.Unlock()
		at.bySplit[s.ID()] = fetch.Position
	}
	return fetch, err
}
