package postgres

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

var fuzzedTypes = []types.Type{types.Array(types.Array(types.String)), types.Array(types.Decimal(9, 2)), types.Bytes, types.Boolean,
	types.IntervalMillis, types.IntervalMonths, types.Timestamp(6), types.Array(types.TimestampLTZ(3))}

// Scans and the log give values in one text form. A bad one leaves no part of itself in the batch.
func FuzzValues(f *testing.F) {
	for i, seed := range []string{`[0:1]={{a,NULL},{"b \"c\"",""}}`, "{1.50,NaN}", `\x00ff`, "t", "P1DT-2H3.5S", "P1Y2M",
		"2024-01-31 10:00:00.5+00", `{"2024-01-31 10:00:00+00",infinity}`} {
		f.Add(uint8(i), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, choice uint8, value []byte) {
		typ := fuzzedTypes[int(choice)%len(fuzzedTypes)]
		rows := &chunk{decoder: &decoder{fields: []types.Field{{Name: "c", Type: typ}}}}
		rows.parsers = append(rows.parsers, newParser(typ, time.UTC))
		rows.add(column.Insert, [][]byte{value}, nil)
		into := column.NewBatch([]types.Type{typ})
		bad, err := rows.Decode(into)
		if v := into.Columns[0]; err != nil || into.Len+len(bad) != 1 || v.Len() != into.Len || len(bad) > 0 && v.Size() != column.New(typ).Size() {
			t.Errorf("%d rows of %d bytes, and the faults %v and %v", v.Len(), v.Size(), bad, err)
		}
	})
}

// tupleOf makes a row of values between bars. The first byte of each says if it is text, NULL or unchanged.
func tupleOf(values string) *pglogrepl.TupleData {
	if values == "" {
		return nil
	}
	tuple := new(pglogrepl.TupleData)
	for value := range strings.SplitSeq(values, "|") {
		value += " "
		tuple.Columns = append(tuple.Columns, &pglogrepl.TupleDataColumn{DataType: value[0], Data: []byte(value[1:])})
	}
	return tuple
}

// The library parses the log's messages, and what is made of them is checked here.
func FuzzChanges(f *testing.F) {
	f.Add("id|note", "t1|ta", "t1|u")
	f.Add("x|note|id", "", "n|tb|t2")
	f.Add("id|note", "t1", "")
	f.Add("", "", "t1|ta")
	f.Fuzz(func(t *testing.T, names, before, after string) {
		columns := []attribute{{Name: "id", KeyPlace: 1}, {Name: "note"}}
		follower := &follower{capture: &capture{cdc: new(cdc), table: &relation{attributes: columns}, columns: columns}, pending: new(chunk)}
		follower.commit = 1
		shape := &pglogrepl.RelationMessage{ReplicaIdentity: 'f'}
		for name := range strings.SplitSeq(names, "|") {
			shape.Columns = append(shape.Columns, &pglogrepl.RelationMessageColumn{Name: name})
		}
		if names != "" && follower.take(t.Context(), shape) != nil {
			return
		}
		err := follower.take(t.Context(), &pglogrepl.UpdateMessage{OldTuple: tupleOf(before), NewTuple: tupleOf(after)})
		rows := follower.pending
		if len(rows.values.Spans) != len(columns)*len(rows.changes) || err == nil && slices.ContainsFunc(rows.changes, column.Change.Retracts) != (before != "") {
			t.Errorf("the changes are %v, with %d values", rows.changes, len(rows.values.Spans))
		}
	})
}

func TestAMessageThatIsCutShortIsAnError(t *testing.T) {
	const insert = "I\x00\x00\x00\x01N\x00\x01t\x00\x00\x00\x02hi"
	for length := range len(insert) + 1 {
		if _, err := parseChange([]byte(insert)[:length:length]); (err == nil) != (length == len(insert)) {
			t.Errorf("%d bytes give: %v", length, err)
		}
	}
}
