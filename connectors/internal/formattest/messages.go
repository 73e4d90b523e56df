package formattest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// Null stands for a null message.
const Null = "\x00null"

// RandomRows makes rows for the table.
func (t Table) RandomRows(count int) *column.Batch {
	random, rows := rand.New(rand.NewPCG(1, 2)), column.NewBatch(types.Of(t.Columns))
	for ; rows.Len < count; rows.Len++ {
		for _, v := range rows.Columns {
			appendRandom(v, random)
		}
	}
	return rows
}

// WriteMessages encodes rows.
func (t Table) WriteMessages(rows *column.Batch) (written []string, err error) {
	newEncoder, err := t.Format.MessageEncoder(t.declared())
	if err != nil {
		return nil, err
	}
	var messages connectors.Messages
	err = newEncoder().EncodeMessages(rows, &messages)
	for i := range messages.Spans {
		if written = append(written, string(messages.At(i))); messages.Nulls.Has(i) {
			written[i] = Null
		}
	}
	return written, err
}

// ReadMessages returns a line for each row, and then "bad" or "skipped" for each message that was left out, with its
// number and fault. If they are all refused, the one line is "error" and the reason.
func (t Table) ReadMessages(tb testing.TB, input ...string) []string {
	tb.Helper()
	var messages connectors.Messages
	for _, message := range input {
		if message == Null {
			messages.Add(nil)
		} else {
			messages.Add(append([]byte{}, message...))
		}
	}
	wanted, rows, spans := t.Wanted, new(column.Batch), new(connectors.Spans)
	for place, c := range t.Columns {
		if t.Wanted == nil {
			wanted = append(wanted, place)
		}
		if slices.Contains(wanted, place) {
			rows.Columns = append(rows.Columns, column.New(c.Type))
		}
	}
	newDecoder, err := t.Format.MessageDecoder(t.declared())
	if err == nil {
		err = newDecoder(wanted).DecodeMessages(&messages, rows, spans)
	}
	if err != nil {
		return []string{"error " + err.Error()}
	}
	if rows.Len != len(spans.Rows) || slices.ContainsFunc(rows.Columns, func(v *column.Vector) bool { return v.Len() != rows.Len }) {
		tb.Fatalf("%q gives a ragged batch", input)
	}
	lines := Lines(rows)
	for _, bad := range spans.Bad {
		number := slices.IndexFunc(messages.Spans, func(message connectors.Span) bool { return message.End >= bad.Start })
		lines = append(lines, fmt.Sprintf("%s %d: %s", map[bool]string{false: "bad", true: "skipped"}[bad.Tolerated], number, bad.Fault))
	}
	return lines
}

// CheckMessages reads messages and compares the lines. A wanted line may have "..." in place of any text.
func (t Table) CheckMessages(tb testing.TB, input []string, want ...string) {
	tb.Helper()
	if got := t.ReadMessages(tb, input...); !slices.Equal(got, want) && !slices.EqualFunc(got, want, matches) {
		tb.Errorf("%q\n got: %q\nwant: %q", input, got, want)
	}
}

// CheckMessageRoundTrip writes random rows, and checks that they read back the same. It then damages the messages in
// many ways, none of which may do worse than be a bad record.
func (t Table) CheckMessageRoundTrip(tb testing.TB) {
	tb.Helper()
	rows := t.RandomRows(200)
	messages, err := t.WriteMessages(rows)
	if err != nil {
		tb.Fatal(err)
	}
	t.CheckMessages(tb, messages, Lines(rows)...)
	t.ReadDamaged(tb, messages)
}

// ReadDamaged checks that no damage to messages leaves a batch ragged, or panics.
func (t Table) ReadDamaged(tb testing.TB, messages []string) {
	tb.Helper()
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		var damaged []string
		for _, message := range messages {
			changed := []byte(message + " ")
			changed[random.IntN(len(changed))] = byte(random.Uint32())
			damaged = append(damaged, string(changed[:len(message)]), message[:random.IntN(len(changed))])
		}
		t.ReadMessages(tb, damaged...)
	}
}
