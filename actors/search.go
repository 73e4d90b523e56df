package actors

import (
	"context"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
)

// searcher is a lookup join whose table is filled anew for each batch, with the rows that its source has for the keys.
type searcher struct {
	operators.Operator
	search   *dataflow.Search
	finder   connectors.Finder
	table    *operators.LookupTable
	lane     *lane
	distinct *state.Table

	keys        []*column.Vector
	hashes      []uint64
	rows, slots []int32
}

// searching returns the maker of one operator over a side input that is searched.
func (g *Generation) searching(side *dataflow.Side, letters *deadLetters) (_ func(operators.Env) operators.Operator, err error) {
	table, create := side.Table()
	s := &searcher{search: side.Search, table: table, distinct: state.NewTable(side.Search.Request.KeyTypes)}
	if s.finder, err = g.finder(side.Search); err != nil {
		return nil, err
	}
	s.lane, err = g.sideLane(side.Job, letters, table.Add)
	return func(env operators.Env) operators.Operator {
		s.Operator = create(env)
		return s
	}, err
}

// finder returns the one that all of a generation's tasks here share, with its cache.
func (g *Generation) finder(search *dataflow.Search) (connectors.Finder, error) {
	g.sides.Lock()
	defer g.sides.Unlock()
	if g.sides.finders[search] == nil {
		finder, err := search.Source.OpenFinder(g.ctx, search.Request)
		if err != nil {
			return nil, err
		}
		if context.AfterFunc(g.ctx, finder.Close); g.sides.finders == nil {
			g.sides.finders = map[*dataflow.Search]connectors.Finder{}
		}
		g.sides.finders[search] = finder
	}
	return g.sides.finders[search], nil
}

func (s *searcher) Push(b *column.Batch) error {
	s.keys = s.keys[:0]
	for _, input := range s.search.Inputs {
		s.keys = append(s.keys, b.Columns[input])
	}
	s.distinct.Reset()
	s.hashes, s.rows = column.Hash(s.hashes, s.keys, b.Len), column.Sequence(s.rows, 0, b.Len)
	s.slots = s.distinct.Insert(s.slots, s.keys, s.hashes, s.rows)
	chunk, err := s.finder.Find(s.distinct.Keys)
	if err != nil {
		return err
	}
	s.table.Reset()
	s.lane.split = &split{Split: answer{chunk}}
	s.lane.before, s.lane.turn = s.lane.turn, newTurn()
	if err := s.lane.start(); err != nil {
		return err
	}
	return s.Operator.Push(b)
}

// answer is a split of one chunk.
type answer struct{ chunk connectors.Chunk }

func (answer) ID() string                        { return "" }
func (a answer) Peek() (connectors.Chunk, error) { return a.chunk, nil }
func (a answer) Read() (connectors.Fetch, error) {
	return connectors.Fetch{Chunk: a.chunk, Then: connectors.Drained}, nil
}
