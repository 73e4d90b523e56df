// Package formattest drives a text format in tests, as a connector would.
package formattest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// Table is a format with its columns and options.
type Table struct {
	Format     connectors.Format
	Columns    []types.Field
	Options    map[string]string
	Wanted     []int // Nil for all columns.
	Zone       *time.Location
	Updating   bool
	PrimaryKey []int
}

// Fields gives the types the names, which are separated by spaces.
func Fields(names string, of ...types.Type) (fields []types.Field) {
	for i, name := range strings.Fields(names) {
		fields = append(fields, types.Field{Name: name, Type: of[i]})
	}
	return fields
}

// With returns the table with one more option.
func (t Table) With(key, value string) Table {
	options := map[string]string{key: value}
	maps.Copy(options, t.Options)
	t.Options = options
	return t
}

func (t Table) declared() connectors.Table {
	return connectors.Table{Columns: t.Columns, Options: connectors.NewOptions(t.Options), Zone: cmp.Or(t.Zone, time.UTC), Updating: t.Updating,
		PrimaryKey: t.PrimaryKey}
}

// Begin starts to read an input, and returns an empty batch for its rows.
func (t Table) Begin(head []byte, whole bool) (decoder connectors.TextDecoder, skip int, rows *column.Batch, err error) {
	declared, wanted := t.declared(), t.Wanted
	format, err := t.Format.Text(declared)
	if err = cmp.Or(err, declared.Options.CheckKnown()); err != nil {
		return nil, 0, nil, err
	}
	rows = new(column.Batch)
	for c, field := range t.Columns {
		if t.Wanted == nil {
			wanted = append(wanted, c)
		}
		if slices.Contains(wanted, c) {
			rows.Columns = append(rows.Columns, column.New(field.Type))
		}
	}
	decoder, skip, err = format.Begin(head, whole, wanted)
	return decoder, skip, rows, err
}

// Read returns a line for each record of input in turn: its rows, or "bad" or "skipped" with its text and fault. If the
// input is refused, the one line is "error" and the reason. The test fails if the cutting of chunks changes anything.
func (t Table) Read(tb testing.TB, input string) []string {
	tb.Helper()
	want := t.read(tb, []byte(input), len(input))
	for _, step := range []int{1, 7, 700} {
		if step*500 < len(input) {
			continue
		}
		if got := t.read(tb, []byte(input), step); !slices.Equal(got, want) {
			tb.Fatalf("%q in steps of %d bytes gives\n%q, and whole gives\n%q", input, step, got, want)
		}
	}
	return want
}

// Check reads input and compares the lines. A wanted line may have "..." in place of any text.
func (t Table) Check(tb testing.TB, input string, want ...string) {
	tb.Helper()
	got := t.Read(tb, input)
	if !slices.EqualFunc(got, want, matches) {
		tb.Errorf("%.200q gives\n\t%s\nwant\n\t%s", input, strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func matches(line, pattern string) bool {
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\.\.\.`, ".*") + "$").MatchString(line)
}

func (t Table) read(tb testing.TB, input []byte, step int) (lines []string) {
	tb.Helper()
	decoder, start, rows, err := t.Begin(input, true)
	if step < len(input) {
		for end := 0; ; end = min(end+step, len(input)) {
			if decoder, start, rows, err = t.Begin(input[:end:end], end == len(input)); !errors.Is(err, connectors.ErrShortHead) || end == len(input) {
				break
			}
		}
	}
	if err != nil {
		return []string{"error: " + err.Error()}
	}
	for end := start; start < len(input); {
		end = min(end+step, len(input))
		chunk := input[start:end:end]
		if end < len(input) {
			chunk = slices.Clip(chunk[:decoder.Frame(chunk)])
		}
		lines, start = append(lines, decode(tb, decoder, chunk, rows)...), start+len(chunk)
	}
	return lines
}

func decode(tb testing.TB, decoder connectors.TextDecoder, chunk []byte, rows *column.Batch) (lines []string) {
	tb.Helper()
	var spans connectors.Spans
	rows.Reset()
	err := decoder.Decode(chunk, rows, &spans)
	if err != nil || rows.Len != len(spans.Rows) || slices.ContainsFunc(rows.Columns, func(v *column.Vector) bool { return v.Len() != rows.Len }) {
		tb.Fatalf("%q gives a ragged batch, or an error: %v", chunk, err)
	}
	byStart := map[int32][]string{}
	for row, line := range Lines(rows) {
		if len(rows.Changes) > 0 {
			line = rows.Change(row).String() + " " + line
		}
		byStart[spans.Rows[row].Start] = append(byStart[spans.Rows[row].Start], line)
	}
	for _, bad := range spans.Bad {
		kind := "bad"
		if bad.Tolerated {
			kind = "skipped"
		}
		byStart[bad.Start] = append(byStart[bad.Start], fmt.Sprintf("%s %s: %s", kind, chunk[bad.Start:bad.End], bad.Fault))
	}
	for _, start := range slices.Sorted(maps.Keys(byStart)) {
		lines = append(lines, byStart[start]...)
	}
	return lines
}

// Lines shows each row with a bar between its values. Text is in quotes.
func Lines(rows *column.Batch) (lines []string) {
	for row := range rows.Len {
		values := make([]string, len(rows.Columns))
		for i, v := range rows.Columns {
			if values[i] = string(text.AppendValue(nil, v, row, time.UTC)); v.Layout == column.Strings && !v.IsNull(row) {
				values[i] = strconv.Quote(string(v.Bytes(row)))
			}
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return lines
}

// Rows decodes a whole input that has no bad record.
func (t Table) Rows(tb testing.TB, input string) *column.Batch {
	tb.Helper()
	decoder, skip, rows, err := t.Begin([]byte(input), true)
	var spans connectors.Spans
	if err != nil || decoder.Decode([]byte(input[skip:]), rows, &spans) != nil || len(spans.Bad) > 0 {
		tb.Fatalf("cannot read the rows: %v %v", err, spans.Bad)
	}
	return rows
}

// Write encodes rows.
func (t Table) Write(rows *column.Batch) (string, error) {
	newEncoder, err := t.Format.Encoder(t.declared())
	if err != nil {
		return "", err
	}
	return Encode(newEncoder, rows)
}

// Encode makes a whole output of rows.
func Encode(newEncoder connectors.NewEncoder, rows *column.Batch) (string, error) {
	var out bytes.Buffer
	encoder := newEncoder(&out)
	err := errors.Join(encoder.Encode(rows), encoder.Close())
	return out.String(), err
}
