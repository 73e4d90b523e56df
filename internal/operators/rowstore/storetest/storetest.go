// Package storetest runs an operator over rows of numbers as the runtime would: in partitions, with snapshots of what
// changed, and with restores to any number of partitions.
package storetest

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Null stands for NULL in a [Row].
const Null = math.MinInt64

// Row is the values of a row's BIGINT columns, and then zeros.
type Row [6]int64

// Event is a row of a changelog.
type Event struct {
	Row
	Change column.Change
	Behind int64 // The watermark that the row carries, if it is not 0.
}

// Table is how many times each row is in a table.
type Table map[Row]int

// Apply makes one change.
func (t Table) Apply(e Event) {
	if t[e.Row]++; e.Change.Retracts() {
		t[e.Row] -= 2
	}
	if t[e.Row] == 0 {
		delete(t, e.Row)
	}
}

// Columns returns the types of a row with n columns.
func Columns(n int) []types.Type { return slices.Repeat([]types.Type{types.BigInt}, n) }

// Rig is the partitions of one operator.
type Rig struct {
	Now       int64   // What the clock reads.
	Output    []Event // All so far.
	Late      []Row
	Watermark int64 // The last that the operator passed on.

	tb          testing.TB
	width, keys int
	create      func(operators.Env) operators.Operator
	partitions  []*partition
	seen        int
	table       Table
}

// New returns a rig with one partition, for inputs with the given numbers of columns and of key columns.
func New(tb testing.TB, width, keys int, create func(operators.Env) operators.Operator) *Rig {
	r := &Rig{tb: tb, width: width, keys: keys, create: create, Watermark: windowing.Beginning, table: Table{}}
	r.start(1, windowing.Beginning)
	return r
}

func (r *Rig) start(n int, watermark int64) {
	r.partitions = nil
	for range n {
		r.partitions = append(r.partitions, &partition{Operator: r.create(operators.Env{Watermark: watermark, Now: func() int64 { return r.Now },
			Late: func(b *column.Batch, row int) error {
				r.Late = append(r.Late, rowOf(b, row))
				return nil
			}})})
	}
}

func rowOf(b *column.Batch, row int) (values Row) {
	for i, v := range b.Columns {
		if values[i] = v.Ints[row]; v.IsNull(row) {
			values[i] = Null
		}
	}
	return values
}

func (r *Rig) batchOf(events []Event) *column.Batch {
	b := column.NewBatch(Columns(r.width))
	b.Len, b.Origins = len(events), column.New(column.OriginType)
	for row, e := range events {
		for i, v := range b.Columns {
			if e.Row[i] == Null {
				v.AppendNull()
			} else {
				v.Ints = append(v.Ints, e.Row[i])
			}
		}
		if b.Changes = append(b.Changes, e.Change); e.Behind != 0 {
			b.Origins.PadNulls(row)
			fields := b.Origins.Children
			fields[column.OriginWatermark].Ints = append(fields[column.OriginWatermark].Ints, e.Behind)
			for _, field := range fields {
				field.PadNulls(row + 1)
			}
		}
	}
	if b.HasOrigins() {
		b.Origins.PadNulls(b.Len)
	}
	return b
}

// share returns the rows of b that belong to a partition.
func (r *Rig) share(b *column.Batch, partition int) *column.Batch {
	var rows []int32
	for row, hash := range column.Hash(nil, b.Columns[:r.keys], b.Len) {
		if state.DefaultKeyGroups.Range(partition, len(r.partitions)).Contains(state.DefaultKeyGroups.Of(hash)) {
			rows = append(rows, int32(row))
		}
	}
	share := new(column.Batch)
	share.Select(b, rows)
	return share
}

// Push sends one batch by an input.
func (r *Rig) Push(input int, events ...Event) {
	r.tb.Helper()
	b := r.batchOf(events)
	for i, p := range r.partitions {
		share := r.share(b, i)
		share.Input = input
		r.check(p.Push(share))
		r.drain(p)
	}
}

// Advance sends a signal.
func (r *Rig) Advance(signal operators.Signal) {
	r.tb.Helper()
	for _, p := range r.partitions {
		r.Watermark = p.Advance(signal).Watermark
		r.drain(p)
	}
}

func (r *Rig) drain(p *partition) {
	r.tb.Helper()
	for {
		b, err := p.Next()
		if r.check(err); b == nil {
			return
		}
		for row := range b.Len {
			r.Output = append(r.Output, Event{Row: rowOf(b, row), Change: b.Change(row)})
		}
	}
}

func (r *Rig) check(err error) {
	r.tb.Helper()
	if err != nil {
		r.tb.Fatal(err)
	}
}

// Table returns what the output leaves. The test fails if that ever retracted a row that was not there.
func (r *Rig) Table() Table {
	r.tb.Helper()
	for ; r.seen < len(r.Output); r.seen++ {
		e := r.Output[r.seen]
		if r.table.Apply(e); r.table[e.Row] < 0 {
			r.tb.Fatalf("%v %v retracts a row that is not there", e.Change, e.Row)
		}
	}
	return r.table
}

// Want fails the test unless the output leaves the given table.
func (r *Rig) Want(want Table) {
	r.tb.Helper()
	if got := r.Table(); !maps.Equal(got, want) {
		r.tb.Fatalf("the output leaves\n%.1000v, and should leave\n%.1000v", got, want)
	}
}

// WantRestated fails the test unless the operator restates the table that its output leaves.
func (r *Rig) WantRestated() {
	r.tb.Helper()
	want, emitted, got := r.Table(), len(r.Output), Table{}
	for _, p := range r.partitions {
		p.Operator.(operators.Restater).Restate()
		r.drain(p)
	}
	for _, e := range r.Output[emitted:] {
		got.Apply(e)
	}
	if r.Output = r.Output[:emitted]; !maps.Equal(got, want) {
		r.tb.Fatalf("it restates\n%.1000v, and has emitted\n%.1000v", got, want)
	}
}

// Snapshot flushes and saves, and returns how many rows it wrote and how many the snapshot is then made of.
func (r *Rig) Snapshot(watermark int64) (written, total int) {
	r.Advance(operators.Signal{Watermark: watermark, Flush: true})
	for _, p := range r.partitions {
		p.earlier, p.sections, p.written = p.sections, map[string][]*column.Batch{}, 0
		p.Operator.(state.Keyed).Save(p)
		for _, batches := range p.sections {
			for _, b := range batches {
				total += b.Len
			}
		}
		written += p.written
	}
	return written, total
}

// Restart takes a snapshot and restores it to n partitions.
func (r *Rig) Restart(watermark int64, n int) {
	r.Snapshot(watermark)
	savers := r.partitions
	watermarkOf := func(p *partition) int64 { return p.Operator.(state.Keyed).Watermark() }
	r.start(n, watermarkOf(slices.MaxFunc(savers, func(a, b *partition) int { return cmp.Compare(watermarkOf(a), watermarkOf(b)) })))
	for i, p := range r.partitions {
		for _, saver := range savers {
			for _, name := range slices.Sorted(maps.Keys(saver.sections)) {
				r.check(p.Operator.(state.Keyed).Restore(state.Section{Name: name, Watermark: watermarkOf(saver),
					Batches: func(yield func(*column.Batch, error) bool) {
						for _, b := range slices.Backward(saver.sections[name]) {
							if !yield(r.share(b, i), nil) {
								return
							}
						}
					}}))
			}
		}
	}
}

// Disturb sometimes takes a snapshot, and less often restarts.
func (r *Rig) Disturb(random *rand.Rand, watermark int64) {
	switch n := random.IntN(20); {
	case n == 0:
		r.Restart(watermark, 1+random.IntN(3))
	case n < 6:
		r.Snapshot(watermark)
	}
}

// partition is an operator and its [state.Saver], which asks for all of a section only when it must.
type partition struct {
	operators.Operator
	earlier, sections map[string][]*column.Batch
	current           string
	written           int
}

func (p *partition) Section(name string, fresh bool) (all bool) {
	p.current = name
	if !fresh {
		p.sections[name] = p.earlier[name]
	}
	return p.sections[name] == nil
}

func (p *partition) Write(b *column.Batch) {
	kept := new(column.Batch)
	kept.Copy(b)
	p.sections[p.current], p.written = append(p.sections[p.current], kept), p.written+b.Len
}

// Churn makes a changelog whose halves of an update come in either order.
type Churn struct {
	Random   *rand.Rand
	NewRow   func() Row
	Updating bool
	Table    Table // What the changes so far leave.
	rows     []Row
}

// Next returns about n more changes.
func (c *Churn) Next(n int) (events []Event) {
	if c.Table == nil {
		c.Table = Table{}
	}
	for range n {
		row, choice := c.NewRow(), c.Random.IntN(5)
		if !c.Updating || len(c.rows) == 0 || choice < 2 {
			c.rows, events = append(c.rows, row), append(events, Event{Row: row})
			continue
		}
		at := c.Random.IntN(len(c.rows))
		before, after := Event{Row: c.rows[at], Change: column.UpdateBefore}, Event{Row: row, Change: column.UpdateAfter}
		switch c.rows[at] = row; choice {
		case 2:
			events = append(events, before, after)
		case 3:
			events = append(events, after, before)
		default:
			c.rows, events = slices.Delete(c.rows, at, at+1), append(events, Event{Row: before.Row, Change: column.Delete})
		}
	}
	for _, e := range events {
		c.Table.Apply(e)
	}
	return events
}
