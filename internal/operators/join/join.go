// Package join holds the operators that pair the rows of two streams. They share how pairs are found and emitted,
// and differ in how long they keep a row: [Regular] until it is retracted, [Interval] until the watermark passes its
// last possible partner, and [Temporal] until a later version replaces it. Input 0 is the left and input 1 the right.
package join

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// Kind says which rows a join emits.
type Kind uint8

// The kinds of join.
const (
	Inner Kind = iota // Pairs.
	Left              // Pairs, and with NULLs the left rows that are in none.
	Right             // Pairs, and with NULLs the right rows that are in none.
	Full              // Both Left and Right.
	Semi              // The left rows that are in some pair.
	Anti              // The left rows that are in none.
)

func (k Kind) String() string {
	return [...]string{"inner", "left", "right", "full", "semi", "anti"}[k]
}

// Pairs reports whether the output has the right input's columns.
func (k Kind) Pairs() bool { return k != Semi && k != Anti }

// keepsUnmatched reports whether a row of an input is emitted for having no partner.
func (k Kind) keepsUnmatched(input int) bool {
	return k == Full || input == left && (k == Left || k == Anti) || input == right && k == Right
}

// showsAlone reports whether a row of an input is ever emitted without a partner beside it.
func (k Kind) showsAlone(input int) bool {
	return k.keepsUnmatched(input) || k == Semi && input == left
}

const left, right = 0, 1

// Spec is what every join is told.
type Spec struct {
	Kind      Kind
	Inputs    [2]Input
	NullSafe  []bool     // For each key, whether NULL matches NULL.
	Condition *expr.Expr // What a pair must also meet, over the left's carried columns and then the right's; or nil.
}

// Input describes the rows of one side.
type Input struct {
	Columns []types.Type // The keys first.
	// Carried gives the place in Columns of each of the side's columns in a pair. That of a column which neither the
	// output nor the condition has can be -1.
	Carried   []int
	Time      int   // The place of the event time, for the joins that have one.
	Updating  bool  // Its rows can be retracted.
	TTLMillis int64 // How long a regular join keeps a row that is not written again; 0 for ever.
}

// core is the rows of both sides, and the steps from there to a batch of output.
type core struct {
	Spec
	stores [2]*rowstore.Store
	prober
	emitter
	usable, unusable []int32 // The rows of the batch in hand that can have a partner, and the others.
	ids              []int32 // The id of each usable row.
}

func newCore(spec Spec, shapes [2]rowstore.Shape) core {
	c := core{Spec: spec}
	var sources []source
	for input, shape := range shapes {
		c.stores[input] = rowstore.New(shape)
		for _, place := range spec.Inputs[input].Carried {
			sources = append(sources, source{input, place})
		}
	}
	c.prober = newProber(spec.Condition, sources, c.stores)
	if !spec.Kind.Pairs() {
		sources = sources[:len(spec.Inputs[left].Carried)]
	}
	c.emitter = newEmitter(sources, c.stores)
	return c
}

// source is where a column of a pair is stored.
type source struct{ input, place int }

// sift sorts the rows of b by whether they have a NULL that matches nothing, in a key or in one of the other columns.
func (c *core) sift(b *column.Batch, others ...int) {
	var nulls column.Bitmap
	for key, safe := range c.NullSafe {
		if !safe {
			nulls.Union(b.Columns[key].Nulls)
		}
	}
	for _, place := range others {
		nulls.Union(b.Columns[place].Nulls)
	}
	c.usable, c.unusable = column.Sequence(c.usable, 0, b.Len), c.unusable[:0]
	if len(nulls) > 0 {
		for row := range nulls.All() {
			c.unusable = append(c.unusable, int32(row))
		}
		c.usable = slices.DeleteFunc(c.usable, func(row int32) bool { return nulls.Has(int(row)) })
	}
}

// passUnusable emits the rows of b that can have no partner, if the join keeps such rows. They are never stored.
func (c *core) passUnusable(b *column.Batch) {
	if len(c.unusable) > 0 && c.Kind.keepsUnmatched(b.Input) {
		c.pass(b, c.unusable)
	}
}

var sectionNames = [2]string{"left rows", "right rows"}

// Save implements [state.Keyed].
func (c *core) Save(saver state.Saver) {
	for input, store := range c.stores {
		store.Save(saver, sectionNames[input])
	}
}

// restore adds a section, and calls each with its input and every row that it had.
func (c *core) restore(section state.Section, each func(input int, id int32)) error {
	input := slices.Index(sectionNames[:], section.Name)
	if input < 0 {
		return fmt.Errorf("%q is not a side of a join", section.Name)
	}
	known := c.stores[input].Len()
	if err := c.stores[input].Restore(section); err != nil {
		return err
	}
	for id := known; id < c.stores[input].Len(); id++ {
		each(input, int32(id))
	}
	return nil
}
