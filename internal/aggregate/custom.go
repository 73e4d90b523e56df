package aggregate

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/types"
)

// Custom is an aggregate function in a user's Go code, whose state is an Acc. That is encoded whenever it leaves its
// slot, so no two slots, and no snapshot, share one. Every function must be safe for concurrent use.
type Custom[In, Acc, Out any] struct {
	Label string     // What plans, errors and the names of state call it.
	Arg   *expr.Expr // Several arguments are one ROW. Rows where it is NULL are left out.
	Type  types.Type // Of the result.
	// Read and Write move values from Arg's flat vector and to the result's. They may call [govalue.Fail].
	Read  func(from *column.Vector, row int, into *In)
	Write func(into *column.Vector, result *Out)

	Start  func() Acc // Nil starts from the zero value.
	Add    func(Acc, In) Acc
	Merge  func(earlier, later Acc) Acc
	Result func(Acc) Out
}

// Call returns the function as a call, or says why an Acc cannot be stored.
func (c Custom[In, Acc, Out]) Call() (*Call, error) {
	codec, err := govalue.CodecFor[Acc]()
	if err != nil {
		return nil, err
	}
	return &Call{Type: c.Type, Arg: c.Arg, label: c.Label, partial: types.Bytes,
		create: func() accumulator { return &custom[In, Acc, Out]{Custom: c, codec: codec} }}, nil
}

type custom[In, Acc, Out any] struct {
	Custom[In, Acc, Out]
	cells[Acc]
	codec *govalue.Codec[Acc]

	// Scratch, since a local whose address goes to a func value is allocated.
	in    In
	later Acc
	out   Out
}

const inUserCode = "the aggregate function"

func (c *custom[In, Acc, Out]) reset() {
	clear(c.values)
	c.cells.reset()
}

func (c *custom[In, Acc, Out]) state(slot int32) Acc {
	if !c.seen[slot] && c.Start != nil {
		return c.Start()
	}
	return c.values[slot]
}

func (c *custom[In, Acc, Out]) add(slots, rows []int32, values *column.Vector) (err error) {
	defer govalue.Guard(inUserCode, &err)
	for i, slot := range slots {
		c.Read(values, int(rows[i]), &c.in)
		c.values[slot], c.seen[slot] = c.Add(c.state(slot), c.in), true
	}
	return nil
}

func (c *custom[In, Acc, Out]) combine(slots, rows []int32, partials *column.Vector) (err error) {
	defer govalue.Guard(inUserCode, &err)
	for i, slot := range slots {
		if c.codec.Decode(partials.Bytes(int(rows[i])), &c.later); c.seen[slot] {
			c.later = c.Merge(c.values[slot], c.later)
		}
		c.values[slot], c.seen[slot] = c.later, true
	}
	return nil
}

func (c *custom[In, Acc, Out]) export(slots []int32, into *column.Vector) {
	for _, slot := range slots {
		if c.seen[slot] {
			into.Data = c.codec.Append(into.Data, &c.values[slot])
			into.EndString()
		} else {
			into.AppendNull()
		}
	}
}

func (c *custom[In, Acc, Out]) result(slots []int32, into *column.Vector) (err error) {
	defer govalue.Guard(inUserCode, &err)
	for _, slot := range slots {
		c.out = c.Result(c.state(slot))
		c.Write(into, &c.out)
	}
	return nil
}
