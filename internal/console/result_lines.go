package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	jsonformat "github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/query"
	"github.com/millrace-engine/millrace/internal/types"
)

const jsonLines = "application/jsonl"

// ResultLine is one line of a streamed result. The first has columns, and the last has done or error.
type ResultLine struct {
	Columns  []Column `json:"columns,omitempty"`
	Epoch    *uint64  `json:"epoch,omitempty" doc:"That of the job which the rows are as of; 0 if there is none"`
	Updating bool     `json:"updating,omitempty" doc:"Rows can be retracted, by a later -U or -D with the same values"`
	Endless  bool     `json:"endless,omitempty"`
	Zone     string   `json:"zone,omitempty" doc:"The time zone that instants are shown in"`
	Offset   int      `json:"zone_offset_seconds,omitempty" doc:"Its offset now"`

	Op  string          `json:"op,omitempty" enum:"+I,-U,+U,-D"`
	Row json.RawMessage `json:"row,omitempty" doc:"An array of values"`
	// Batch stands for rows, or on the first line for their types.
	Batch []byte `json:"batch,omitempty" doc:"In place of op and row, if batches were asked for"`

	Missed uint64 `json:"missed,omitempty" doc:"How many rows a tail has left out here, since they came too fast"`
	Notice string `json:"notice,omitempty"`

	Done      bool   `json:"done,omitempty"`
	Truncated *bool  `json:"truncated,omitempty" doc:"It stopped at its limit"`
	Error     string `json:"error,omitempty"`
}

// resultWriter streams a result. It implements [query.Receiver].
type resultWriter struct {
	to      http.ResponseWriter
	batches bool
	begun   bool
	values  jsonformat.Values
	lines   []byte
}

func (w *resultWriter) Begin(h query.Header) error {
	w.to.Header().Set("Content-Type", jsonLines)
	w.begun, w.values = true, jsonformat.NewValues(h.Columns, h.Zone)
	line := ResultLine{Columns: columnsOf(h.Columns), Epoch: &h.Epoch, Updating: h.Updating, Endless: h.Endless, Zone: h.Zone.String()}
	if _, line.Offset = time.Now().In(h.Zone).Zone(); w.batches {
		line.Batch = column.NewBatch(types.Of(h.Columns)).Marshal(nil)
	}
	return w.send(line)
}

func (w *resultWriter) Rows(rows *column.Batch) error {
	if w.lines = w.lines[:0]; w.batches {
		w.lines = rows.Marshal(w.lines)
		return w.send(ResultLine{Batch: w.lines})
	}
	w.values.Bind(rows)
	for row := range rows.Len {
		w.lines = append(append(append(w.lines, `{"op":"`...), rows.Change(row).String()...), `","row":`...)
		w.lines = append(w.values.Append(w.lines, row), "}\n"...)
	}
	return w.write(w.lines)
}

func (w *resultWriter) Missed(rows uint64) error { return w.send(ResultLine{Missed: rows}) }
func (w *resultWriter) Notice(text string) error { return w.send(ResultLine{Notice: text}) }

func (w *resultWriter) send(line ResultLine) error {
	encoded, err := json.Marshal(line)
	if err != nil {
		return err
	}
	return w.write(append(encoded, '\n'))
}

// write gives up on a client that has stopped reading, which would otherwise keep its turn for ever.
func (w *resultWriter) write(lines []byte) error {
	const patience = 10 * time.Minute
	connection := http.NewResponseController(w.to)
	_ = connection.SetWriteDeadline(time.Now().Add(patience)) // It fails only if the write will.
	defer connection.SetWriteDeadline(time.Time{})            //nolint:errcheck // Likewise.
	if _, err := w.to.Write(lines); err != nil {
		return err
	}
	return connection.Flush()
}

// end refuses the request if it still can.
func (w *resultWriter) end(truncated bool, err error) {
	switch {
	case err == nil:
		_ = w.send(ResultLine{Done: true, Truncated: &truncated}) // It fails only if the client has gone.
	case w.begun:
		_ = w.send(ResultLine{Error: err.Error()})
	case errors.Is(err, query.ErrBusy):
		refuse(w.to, errorf(http.StatusTooManyRequests, "%s", err))
	default:
		refuse(w.to, err)
	}
}

// receive makes a request for batches, and passes the result on.
func (c *Client) receive(ctx context.Context, method, path string, body any, to query.Receiver) (truncated bool, err error) {
	reply, err := c.open(ctx, method, path, body)
	if err != nil {
		return false, err
	}
	defer reply.Close() //nolint:errcheck // It is only read.
	var rows column.Batch
	for lines := json.NewDecoder(reply); err == nil; {
		var line ResultLine
		if err := lines.Decode(&line); err != nil {
			return false, fmt.Errorf("the answer from %s was cut off: %w", c.server, err)
		}
		if line.Batch != nil && rows.Unmarshal(line.Batch) != nil {
			return false, fmt.Errorf("the rows from %s cannot be read; use the same build as it does", c.server)
		}
		switch {
		case line.Error != "":
			err = errors.New(line.Error)
		case line.Done:
			return *line.Truncated, nil
		case line.Columns != nil:
			err = to.Begin(line.header(&rows))
		case line.Batch != nil:
			err = to.Rows(&rows)
		case line.Missed > 0:
			err = to.Missed(line.Missed)
		default:
			err = to.Notice(line.Notice)
		}
	}
	return false, err
}

func (l ResultLine) header(empty *column.Batch) query.Header {
	h := query.Header{Epoch: *l.Epoch, Updating: l.Updating, Endless: l.Endless, Zone: time.FixedZone(l.Zone, l.Offset)}
	if zone, err := time.LoadLocation(l.Zone); err == nil {
		h.Zone = zone
	}
	for i, v := range empty.Columns {
		h.Columns = append(h.Columns, types.Field{Name: l.Columns[i].Name, Type: v.Type})
	}
	return h
}
