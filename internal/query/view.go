package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// view is a job as of its last committed epoch, for one attempt at an answer.
type view struct {
	*Service
	*messages.Job
	graph  *dataflow.Job // As it was when it took that epoch.
	chunks snapshot.Chunks
	// lastAttempt has a sink that has moved on be read as it is.
	lastAttempt bool

	noting  sync.Mutex
	notices []string
}

// errMovedOn is for a table that can no longer be had as of the epoch. A later one may do.
var errMovedOn = errors.New("the job has moved on from the epoch that was being read; try again")

// maxAttempts is how many epochs are tried for one answer.
const maxAttempts = 5

// view compiles the job, unless an earlier view, which can be nil, has the same graph.
func (s *Service) view(ctx context.Context, name string, earlier *view) (*view, error) {
	job, err := s.runtime.Entry(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.viewOf(job, earlier)
}

func (s *Service) viewOf(job *messages.Job, earlier *view) (_ *view, err error) {
	v, spec := &view{Service: s, Job: job, chunks: s.runtime.Chunks(job.Record.Id)}, job.Spec
	if job.Record.Committed != nil {
		spec = catalog.SpecAt(job, job.Record.Committed)
	}
	if earlier != nil && earlier.Record.Id == job.Record.Id && earlier.Revision == job.Revision &&
		earlier.Record.Committed.GetRevision() == job.Record.Committed.GetRevision() {
		v.graph = earlier.graph
	} else if v.graph, err = s.runtime.Compile(spec); err != nil {
		return nil, control.Conflict("job %s cannot be planned here: %w", spec.Name, err)
	}
	return v, nil
}

func (v *view) epoch() uint64 { return v.Record.Committed.GetEpoch() }

// movedOn reports whether the job has committed a later epoch, or is gone.
func (v *view) movedOn(ctx context.Context) bool {
	job, err := v.runtime.Entry(ctx, v.Spec.Name)
	return err != nil || !v.isAt(job)
}

func (v *view) isAt(job *messages.Job) bool {
	return job.Record.Id == v.Record.Id && job.Record.Committed.GetEpoch() == v.epoch()
}

// saved returns the epoch's parts of some state. Only an epoch that came from a savepoint can be of another graph.
func (v *view) saved(node *dataflow.Node) []*messages.Part {
	parts := actors.Saved(v.graph, v.Record, node)
	if len(parts) == 0 && v.epoch() > 0 && node.Sink == nil {
		v.note("epoch %d is of an earlier version of the job, and lacks some of this result; ask again after the next", v.epoch())
	}
	return parts
}

func (v *view) note(format string, args ...any) {
	v.noting.Lock()
	defer v.noting.Unlock()
	if notice := fmt.Sprintf(format, args...); !slices.Contains(v.notices, notice) {
		v.notices = append(v.notices, notice)
	}
}

func (v *view) noted() []string {
	v.noting.Lock()
	defer v.noting.Unlock()
	return slices.Clone(v.notices)
}

// Table is what a job's INSERTs write under one name.
type Table struct {
	Name    string
	Columns []types.Field
	Key     []int // What a lookup goes by, unless it says.
	// Unreadable says why the table can only be tailed; it is "" if it can be queried.
	Unreadable string

	sinks []*dataflow.Node
	held  []dataflow.Holding // Nil if it is not read from the snapshot.
}

// Tables lists a job's result tables.
func (s *Service) Tables(ctx context.Context, job string) ([]*Table, error) {
	v, err := s.view(ctx, job, nil)
	if err != nil {
		return nil, err
	}
	return v.tables(), nil
}

func (v *view) tables() (tables []*Table) {
	for _, node := range v.graph.Nodes {
		if node.Sink == nil {
			continue
		}
		at := slices.IndexFunc(tables, func(t *Table) bool { return t.Name == node.Output.Table })
		if at < 0 {
			at, tables = len(tables), append(tables, &Table{Name: node.Output.Table, Columns: node.Columns, Key: node.NaturalKey()})
		}
		tables[at].sinks = append(tables[at].sinks, node)
	}
	for _, t := range tables {
		v.locate(t)
	}
	return tables
}

// locate decides where a table's rows are to be had. State is exact, and quick to search; but it can have forgotten
// rows that are never retracted, so for those the sink comes first.
func (v *view) locate(t *Table) {
	updating, held := false, v.chunks != nil
	for _, sink := range t.sinks {
		holdings := sink.Holdings()
		t.held, held = append(t.held, holdings...), held && holdings != nil && slices.EqualFunc(sink.Columns, t.Columns, sameField)
		updating = updating || slices.ContainsFunc(holdings, func(h dataflow.Holding) bool { return h.Updating })
	}
	if held && updating {
		return
	}
	source, _, err := t.readBack(nil)
	switch pin := t.sinks[0].Pin; {
	case source != nil && err == nil && v.runtime.Reaches(pin):
		t.held = nil
	case source != nil && err == nil:
		t.held, t.Unreadable = nil, fmt.Sprintf("only node %s can read them back, so ask that one with --server", pin)
	case held:
	case v.chunks == nil:
		t.held, t.Unreadable = nil, "the job saves no state; run it with --data-dir"
	case err != nil:
		t.held, t.Unreadable = nil, fmt.Sprintf("%s cannot be read back: %v", t.sinks[0].Sink, err)
	default:
		t.held, t.Unreadable = nil, fmt.Sprintf("the job does not keep its rows, and %s cannot be read back", t.sinks[0].Sink)
	}
}

func sameField(a, b types.Field) bool { return a.Type.Equal(b.Type) }

func (v *view) checkReadable(t *Table) error {
	if t.Unreadable == "" {
		return nil
	}
	return control.Conflict("its rows cannot be queried: %s; `millrace tail %s --table %s` shows them as they come", t.Unreadable, v.Spec.Name, t.Name)
}

// table finds a table by its name, or for "" the only one.
func (v *view) table(name string) (*Table, error) {
	tables := v.tables()
	var names []string
	for _, t := range tables {
		if names = append(names, t.Name); t.Name == name || name == "" && len(tables) == 1 {
			return t, nil
		}
	}
	return nil, control.Invalid("job %s writes the tables %q, and not %.80q%s", v.Spec.Name, names, name, suggest.Hint(name, names))
}
