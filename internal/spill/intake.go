package spill

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
)

// intake gathers input, so that each page's share of it is worth a record. To a page it is as if the input had come
// in larger batches and with fewer signals. No signal is ever put where there was none, since to some operators one
// says that all rows of the same time have come.
type intake struct {
	gathered    []*column.Batch // By input.
	inputs      []int           // Those that have rows, in the order that their first came.
	bytes       int
	sinceMillis int64
	label       // Of what is gathered.

	signal    operators.Signal
	signalled bool  // No rows have come since the signal.
	logged    int64 // Bytes of input since the last sweep.
}

// gatherMillis bounds how much later than it did a row seems to have come.
const gatherMillis = 50

func (in *intake) take(b *column.Batch, to *shelf, nowMillis int64, limit int) error {
	for len(in.gathered) <= b.Input {
		in.gathered = append(in.gathered, new(column.Batch))
	}
	gathered, broadcast := in.gathered[b.Input], to.isBroadcast(b.Input)
	if in.bytes >= limit || nowMillis-in.sinceMillis > gatherMillis || gathered.Len > 0 && gathered.Partial != b.Partial ||
		broadcast != to.isBroadcast(in.input) {
		if err := in.deal(to); err != nil {
			return err
		}
	}
	if in.bytes == 0 {
		if in.sinceMillis = nowMillis; in.signalled {
			in.serial, in.watermark = in.serial+1, in.signal.Watermark
		}
	}
	if gathered.Len == 0 {
		in.inputs = append(in.inputs, b.Input)
	}
	appendBatch(gathered, b)
	size := b.Size()
	in.bytes, in.logged = in.bytes+size, in.logged+int64(size)
	in.input, in.nowMillis, in.signalled = b.Input, nowMillis, false
	return nil
}

// deal moves what has been gathered to the pages' logs.
func (in *intake) deal(to *shelf) error {
	in.bytes = 0
	to.dealer.use(to.pages)
	for _, input := range in.inputs {
		l, gathered := in.label, in.gathered[input]
		l.input = input
		if err := to.addLog(l, gathered); err != nil {
			return err
		}
		gathered.Reset()
	}
	in.inputs = in.inputs[:0]
	return nil
}

func appendBatch(to, b *column.Batch) {
	if to.Len == 0 {
		to.Copy(b)
		return
	}
	for i, v := range to.Columns {
		v.AppendAll(b.Columns[i])
	}
	if len(to.Changes)+len(b.Changes) > 0 {
		to.Changes = column.Extend(append(column.Extend(to.Changes, to.Len), b.Changes...), to.Len+b.Len)
	}
	if b.HasOrigins() {
		padOrigins(to)
		to.Origins.AppendAll(b.Origins)
	}
	if to.Len += b.Len; to.HasOrigins() {
		padOrigins(to)
	}
}

func padOrigins(b *column.Batch) {
	if b.Origins == nil {
		b.Origins = column.New(column.OriginType)
	}
	for range b.Len - b.Origins.Len() {
		b.Origins.AppendNull()
	}
}
