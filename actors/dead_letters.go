package actors

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
)

// DeadLetterColumns describe a row that a job could not use.
var DeadLetterColumns = []types.Field{
	{Name: "reason", Type: types.String}, // 'late' or 'bad'.
	{Name: "source", Type: types.String},
	{Name: "line", Type: types.BigInt},
	{Name: "cause", Type: types.String},
	{Name: "record", Type: types.String},
	{Name: "seen_at", Type: types.TimestampLTZ(3)},
}

// deadLetters collects the late rows and bad records of one goroutine, for the channel to the job's sink of them.
type deadLetters struct {
	*Generation
	output    int
	batch     *column.Batch
	late, bad uint64
}

func newDeadLetters(g *Generation, s *stage) *deadLetters {
	return &deadLetters{Generation: g, output: s.outputs - 1, batch: column.NewBatch(types.Of(DeadLetterColumns))}
}

var errBatchIsFinal = errors.New("this batch job has finished and its results are final, but its input has grown; " +
	"run it with a new data directory, or in streaming mode to keep results up to date")

func (d *deadLetters) lateRow(b *column.Batch, row int) error {
	if d.job.Batch {
		return errBatchIsFinal
	}
	var origin connectors.Origin

	if b.HasOrigins() && !b.Origins.IsNull(row) {
		fields := b.Origins.Children
		origin = connectors.Origin{Split: string(fields[column.OriginSplit].Bytes(row)),
			Line: fields[column.OriginLine].Ints[row], Record: fields[column.OriginRecord].Bytes(row)}
	}
	if len(origin.Record) == 0 {
		origin.Record = describeRow(b.Columns, row, d.job.Zone)
	}
	d.late++
	d.add("late", origin, "the watermark had passed it")
	return nil
}

// describeRow stands in for the text of a row that has none.
func describeRow(columns []*column.Vector, row int, zone *time.Location) (record []byte) {
	for i, v := range columns {
		if i > 0 {
			record = append(record, ", "...)
		}
		if v.Dictionary != nil {
			record = text.AppendValue(record, v.Dictionary, int(v.Codes[row]), zone)
		} else {
			record = text.AppendValue(record, v, row, zone)
		}
	}
	return record
}

// badRecord keeps a record that cannot be read, or else returns the error that stops the job.
func (d *deadLetters) badRecord(record connectors.BadRecord, keep bool) error {
	if !keep && !record.Tolerated {
		return permanent{fmt.Errorf("%s: %s\nCorrect the record, or set 'on-error' = 'dead-letter' on its table to keep such records aside and go on",
			record.Origin, record.Fault)}
	}
	d.bad++
	d.add("bad", record.Origin, record.Fault.String())
	return nil
}

func (d *deadLetters) add(reason string, origin connectors.Origin, cause string) {
	columns := d.batch.Columns
	columns[0].AppendString(reason)
	if origin.Split == "" {
		columns[1].AppendNull()
		columns[2].AppendNull()
	} else {
		columns[1].AppendString(origin.Split)
		columns[2].Ints = append(columns[2].Ints, origin.Line)
	}
	columns[3].AppendString(strings.ToValidUTF8(cause, "\uFFFD"))
	columns[4].Data = appendEscaped(columns[4].Data, origin.Record)
	columns[4].EndString()
	columns[5].Ints = append(columns[5].Ints, nowMillis())
	d.batch.Len++
}

// appendEscaped writes each byte that is not UTF-8 as \xNN, so that a record keeps it and is still text.
func appendEscaped(dst, record []byte) []byte {
	if utf8.Valid(record) {
		return append(dst, record...)
	}
	for len(record) > 0 {
		r, width := utf8.DecodeRune(record)
		if r == utf8.RuneError && width == 1 {
			dst = fmt.Appendf(dst, `\x%02x`, record[0])
		} else {
			dst = append(dst, record[:width]...)
		}
		record = record[width:]
	}
	return dst
}

// flush sends what has been collected, and counts it. The first of each kind is also named in the log.
func (d *deadLetters) flush(out port, counts *messages.Counts) {
	if d.batch.Len == 0 {
		return
	}
	if counts.LateRows == 0 && d.late > 0 {
		d.logFirst("late", "a row came too late to count, and is kept as a dead letter; a longer WATERMARK delay would admit it")
	}
	if counts.BadRecords == 0 && d.bad > 0 {
		d.logFirst("bad", "a record cannot be read, and is kept as a dead letter")
	}
	counts.LateRows, counts.BadRecords = counts.LateRows+d.late, counts.BadRecords+d.bad
	letters := borrowBatch()
	letters.Copy(d.batch)
	out.rows(d.output, letters)
	d.batch.Reset()
	d.late, d.bad = 0, 0
}

func (d *deadLetters) logFirst(reason, message string) {
	columns, row := d.batch.Columns, 0
	for string(columns[0].Bytes(row)) != reason {
		row++
	}
	if !columns[1].IsNull(row) {
		message = fmt.Sprintf("%s:%d: %s", columns[1].Bytes(row), columns[2].Ints[row], message)
	}
	d.host.Log.Warn(message)
}
