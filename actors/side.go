package actors

import (
	"errors"
	"io"
	"sync"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/windowing"
)

// sideTables has each lookup table of a generation, read once by the first task here that needs it.
type sideTables struct {
	sync.Mutex
	loaded  map[*dataflow.Side]func(operators.Env) operators.Operator
	finders map[*dataflow.Search]connectors.Finder
}

// side returns the maker of operators over a side input.
func (g *Generation) side(side *dataflow.Side, letters *deadLetters) (func(operators.Env) operators.Operator, error) {
	if side.Search != nil {
		return g.searching(side, letters)
	}
	g.sides.Lock()
	defer g.sides.Unlock()
	if g.sides.loaded[side] == nil {
		table, create := side.Table()
		if err := g.readWhole(side.Job, letters, table.Add); err != nil {
			return nil, err
		}
		if g.sides.loaded == nil {
			g.sides.loaded = map[*dataflow.Side]func(operators.Env) operators.Operator{}
		}
		g.sides.loaded[side] = create
	}
	return g.sides.loaded[side], nil
}

// sideLane returns a lane that runs a job of one scan and its fused steps, on the caller's goroutine.
func (g *Generation) sideLane(job *dataflow.Job, letters *deadLetters, take func(*column.Batch)) (l *lane, err error) {
	l = &lane{decoder: newDecoder(job, job.Nodes[0].Scan), letters: letters, turn: passedTurn(windowing.Beginning), floor: windowing.Beginning}
	if l.steps, err = g.newChain(&stage{Stage: job.Stages()[0]}, letters, nil); err != nil {
		return nil, err
	}
	last := l.steps[len(l.steps)-1]
	last.next = []*step{{node: &dataflow.Node{}, operator: consumer(func(b *column.Batch) error {
		take(b)
		return nil
	})}}
	return l, nil
}

// readWhole runs such a job over all of a bounded table.
func (g *Generation) readWhole(job *dataflow.Job, letters *deadLetters, take func(*column.Batch)) error {
	scan := job.Nodes[0].Scan
	l, err := g.sideLane(job, letters, take)
	if err != nil {
		return err
	}
	reader, err := scan.Source.Open(g.ctx, connectors.ReadRequest{Columns: scan.Columns, ChunkBytes: g.host.ChunkBytes, Once: true, RequestEpoch: func() {},
		Owns: func(string) bool { return true }, Log: g.host.Log})
	if err != nil {
		return err
	}
	for err == nil {
		if err = g.readListed(reader, l); err == nil {
			if err = reader.Wait(g.ctx); errors.Is(err, io.EOF) {
				return reader.Close()
			}
		}
	}
	return errors.Join(err, reader.Close())
}

// readListed reads what the splits of one listing have ready.
func (g *Generation) readListed(reader connectors.Reader, l *lane) error {
	listing, err := reader.Poll()
	for _, found := range listing.Ready {
		l.split = &split{Split: found}
		for l.fetch.Then = connectors.More; l.fetch.Then == connectors.More && err == nil; {
			l.before, l.turn = l.turn, newTurn()
			err = errors.Join(l.start(), g.ctx.Err())
		}
	}
	return err
}
