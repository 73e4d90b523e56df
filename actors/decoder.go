package actors

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// decoder turns chunks into a scan's output: rows that keep the table's constraints, with their event times and the
// watermarks that those give. It belongs to one goroutine.
type decoder struct {
	scan            *dataflow.Scan
	zone            *time.Location
	time, watermark *expr.Program
	toleranceMillis int64 // How far ahead of the clock a row can move the watermark.
	suspect         int64 // The furthest watermark that an operator was restored with, which can be ahead of the split's.

	chunk        connectors.Chunk
	decoded      *column.Batch
	kept         column.Batch
	chunkRows    []int32 // The chunk's number for each row; empty if none was left out.
	out          column.Batch
	times, marks []int64 // Each row's event time, and the watermark that it gives.
	safeBelow    int64   // No row is behind if the watermark before the chunk is less than this.
	origins      *column.Vector
	shown        *column.Vector // The watermark before each row, if the scan shows it.
	future       uint64         // How many rows were too far ahead.
}

func newDecoder(job *dataflow.Job, scan *dataflow.Scan) *decoder {
	d := &decoder{scan: scan, zone: job.Zone, decoded: column.NewBatch(types.Of(scan.Decoded())), origins: column.New(column.OriginType),
		suspect: windowing.Beginning}
	if scan.Time == nil {
		return d
	}
	d.time, d.watermark = expr.Compile(scan.Time), expr.Compile(scan.Watermark)
	if scan.ShowsWatermark {
		d.shown = column.New(dataflow.WatermarkField(scan.Time).Type)
	}
	switch {
	case !scan.Source.Endless():
		d.toleranceMillis = windowing.End / 2
	case job.FutureTolerance > 0:
		d.toleranceMillis = job.FutureTolerance.Milliseconds()
	case scan.Time.Type.Kind == types.KindTimestampLTZ:
		d.toleranceMillis = time.Hour.Milliseconds()
	default: // A time with no zone may be on any wall clock.
		d.toleranceMillis = 24 * time.Hour.Milliseconds()
	}
	return d
}

// decode returns a chunk's rows, and hands each record that it leaves out to reject.
func (d *decoder) decode(chunk connectors.Chunk, reject func(connectors.BadRecord) error) (*column.Batch, error) {
	d.decoded.Reset()
	d.chunk, d.chunkRows, d.times, d.marks = chunk, d.chunkRows[:0], nil, d.marks[:0]
	bad, err := chunk.Decode(d.decoded)
	if errors.Is(err, connectors.ErrUnreachable) {
		return nil, err
	} else if err != nil {
		return nil, permanent{err}
	}
	rows := d.decoded
	if d.evaluate(rows) != nil {
		bad = append(bad, d.sift()...)
		slices.SortStableFunc(bad, func(a, b connectors.BadRecord) int { return int(a.Line - b.Line) })
		d.kept.Select(d.decoded, d.chunkRows)
		if fault := d.evaluate(&d.kept); fault != nil {
			return nil, permanent{errors.New(fault.String())}
		}
	}
	for _, record := range bad {
		if err := reject(record); err != nil {
			return nil, err
		}
	}
	return &d.out, nil
}

// vetter returns a [connectors.ReadRequest]'s Vet.
func vetter(job *dataflow.Job, scan *dataflow.Scan) func(connectors.Chunk) error {
	decoders := sync.Pool{New: func() any { return newDecoder(job, scan) }}
	return func(chunk connectors.Chunk) error {
		d := decoders.Get().(*decoder)
		defer decoders.Put(d)
		_, err := d.decode(chunk, func(bad connectors.BadRecord) error {
			if bad.Tolerated {
				return nil
			}
			return fmt.Errorf("%s: %s", bad.Origin, bad.Fault)
		})
		return err
	}
}

// evaluate sets the output, times and marks from some decoded rows, or says what is wrong with one of them.
func (d *decoder) evaluate(rows *column.Batch) *connectors.Fault {
	for _, i := range d.scan.NotNull {
		if rows.Columns[i].HasNulls() && !d.nullInDeletesOnly(rows, i) {
			return &connectors.Fault{Column: d.scan.Decoded()[i].Name, Cause: "it is declared NOT NULL, and has no value"}
		}
	}
	d.out = column.Batch{Len: rows.Len, Changes: rows.Changes, Columns: append(d.out.Columns[:0], rows.Columns...)}
	if d.time == nil {
		return nil
	}
	times, err := d.time.Eval(rows)
	if err != nil {
		return &connectors.Fault{Cause: "its event time cannot be computed: " + err.Error()}
	}
	if times[0].HasNulls() {
		return &connectors.Fault{Cause: "its event time, " + d.scan.Time.String() + ", is NULL"}
	}
	if d.shown != nil {
		d.out.Columns = append(d.out.Columns, d.shown)
	}
	d.times, d.out.Columns = times[0].Ints, append(d.out.Columns, times[0])
	marks, err := d.watermark.Eval(&d.out)
	if err != nil {
		return &connectors.Fault{Cause: "its watermark cannot be computed: " + err.Error()}
	}
	d.marks = append(d.marks[:0], marks[0].Ints...)
	for row := range marks[0].Nulls.All() {
		d.marks[row] = windowing.Beginning
	}
	return nil
}

// nullInDeletesOnly reports whether a column is NULL only where an upsert deletes, and so has nothing but its key.
func (d *decoder) nullInDeletesOnly(rows *column.Batch, place int) bool {
	if len(d.scan.PrimaryKey) == 0 || slices.Contains(d.scan.PrimaryKey, place) || connectors.ChangesOf(d.scan.Source) != connectors.Upserts {
		return false
	}
	for row := range rows.Len {
		if rows.Columns[place].IsNull(row) && !rows.Change(row).Retracts() {
			return false
		}
	}
	return true
}

// sift finds the rows at fault by halving, and leaves the others' numbers in chunkRows.
func (d *decoder) sift() (bad []connectors.BadRecord) {
	var try func(rows []int32)
	try = func(rows []int32) {
		d.kept.Select(d.decoded, rows)
		switch fault := d.evaluate(&d.kept); {
		case fault == nil:
			d.chunkRows = append(d.chunkRows, rows...)
		case len(rows) == 1:
			bad = append(bad, connectors.BadRecord{Origin: d.origin(int(rows[0])), Fault: *fault})
		default:
			try(rows[:len(rows)/2])
			try(rows[len(rows)/2:])
		}
	}
	try(column.Sequence(nil, 0, d.decoded.Len))
	return bad
}

func (d *decoder) origin(chunkRow int) connectors.Origin {
	origin := d.chunk.Origin(chunkRow)
	if len(origin.Record) == 0 {
		origin.Record = describeRow(d.decoded.Columns, chunkRow, d.zone)
	}
	return origin
}

// reach returns the largest watermark that the rows give. A row from the far future gives none, since one wrong
// clock would otherwise close every window and make all later rows late.
func (d *decoder) reach() int64 {
	horizon, largest, earliest, marks := nowMillis()+d.toleranceMillis, windowing.Beginning, windowing.End, d.marks[:len(d.times)]
	for row, millis := range d.times {
		if millis > horizon {
			marks[row] = windowing.Beginning
			d.future++
		}
		if millis-1 <= largest {
			earliest = windowing.Beginning
		}
		largest, earliest = max(largest, marks[row]), min(earliest, millis-1)
	}
	d.safeBelow = earliest
	return largest
}

// markBehind gives an origin to each row that may be late, from the watermark before the chunk. That includes a row
// one millisecond past its watermark, which can just touch a session that has closed.
func (d *decoder) markBehind(watermark int64) {
	if max(watermark, d.suspect) < d.safeBelow {
		return
	}
	d.origins.Reset()
	fields := d.origins.Children
	for row, millis := range d.times {
		if millis-1 <= max(watermark, d.suspect) {
			d.origins.PadNulls(row)
			chunkRow := row
			if len(d.chunkRows) > 0 {
				chunkRow = int(d.chunkRows[row])
			}
			origin := d.origin(chunkRow)
			fields[column.OriginWatermark].Ints = append(fields[column.OriginWatermark].Ints, watermark)
			fields[column.OriginSplit].AppendString(origin.Split)
			fields[column.OriginLine].Ints = append(fields[column.OriginLine].Ints, origin.Line)
			fields[column.OriginRecord].AppendBytes(origin.Record)
		}
		watermark = max(watermark, d.marks[row])
	}
	if d.origins.Len() > 0 {
		d.origins.PadNulls(d.out.Len)
		d.out.Origins = d.origins
	}
}

// showWatermarks fills the column of [dataflow.Scan.ShowsWatermark], from the watermark before the chunk.
func (d *decoder) showWatermarks(watermark int64) {
	d.shown.Reset()
	for _, mark := range d.marks {
		if watermark == windowing.Beginning {
			d.shown.AppendNull()
		} else {
			d.shown.Ints = append(d.shown.Ints, watermark)
		}
		watermark = max(watermark, mark)
	}
}
