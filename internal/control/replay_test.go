package control

import (
	"errors"
	"testing"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

func TestAnEpochThatARunningJobHasFreedDoesNotPassForOneThatReadNothing(t *testing.T) {
	registry := connectors.Registry{Connectors: []connectors.Connector{file.Connector()}, Formats: []connectors.Format{csv.Format()}}
	session, err := sql.NewSession(sql.Config{Registry: registry})
	if err != nil {
		t.Fatal(err)
	}
	statements, err := parser.Parse("job.sql", `
		CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv');
		CREATE TABLE copies WITH ('path' = 'out') LIKE t;
		INSERT INTO copies SELECT n FROM t`)
	var graph *dataflow.Job
	for _, statement := range statements {
		step, failure := session.Execute(statement)
		graph, err = step.Job, errors.Join(err, failure)
	}
	if err != nil {
		t.Fatal(err)
	}
	store, err := snapshot.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close() //nolint:errcheck // It was only read.
	scan := graph.Nodes[0]
	freed := &messages.Manifest{Epoch: 2, Parts: []*messages.Part{{State: scan.State, Traits: scan.Traits(),
		Sections: []*messages.Section{{Name: "splits", Chunks: []*messages.ChunkRef{{Epoch: 2, Size: 1}}}}}}}
	rollback := actors.Rollback{Jobs: []*dataflow.Job{graph}, Chunks: store.Chunks("j"), Record: &messages.JobRecord{Committed: &messages.Manifest{Epoch: 1}}}
	for running, want := range map[bool]error{true: errMovedOn, false: nil} {
		if err := checkInput(t.Context(), rollback, &messages.WithdrawRequest{Later: []*messages.Manifest{freed}, Running: running}); !errors.Is(err, want) {
			t.Errorf("running: %v; got %v", running, err)
		}
	}
}
