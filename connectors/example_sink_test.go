package connectors_test

import (
	"context"
	"fmt"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/stream"
)

var announcing = connectors.Connector{Name: "announcing", Sink: func(table connectors.Table) (connectors.Sink, error) {
	if len(table.Columns) != 1 || table.Columns[0].Type.Kind != connectors.KindString {
		return nil, fmt.Errorf("table %s must have one column, a STRING", table.Name)
	}
	return announcer{}, nil
}}

type announcer struct{}

func (announcer) String() string              { return "announcing" }
func (announcer) Mode() connectors.OutputMode { return connectors.Append }
func (announcer) Transactional() bool         { return true }

func (announcer) Open(_ context.Context, request connectors.WriteRequest) (connectors.Writer, error) {
	w := new(announcements)
	return w, w.Publish(request.Unpublished)
}

// announcements holds an epoch's lines, which then wait in its snapshot until it has committed.
type announcements struct{ lines []byte }

func (w *announcements) HeldBytes() int   { return len(w.lines) }
func (w *announcements) Close(bool) error { return nil }

func (w *announcements) Write(rows *connectors.Batch) error {
	for row := range rows.Len {
		if text := rows.Columns[0]; !text.IsNull(row) {
			w.lines = fmt.Appendf(w.lines, "Hear this: %s\n", text.Bytes(row))
		}
	}
	return nil
}

func (w *announcements) Stage(uint64) (parts [][]byte, _ error) {
	if len(w.lines) > 0 {
		parts, w.lines = [][]byte{w.lines}, nil
	}
	return parts, nil
}

func (w *announcements) Publish(parts [][]byte) error {
	for _, part := range parts {
		if _, err := fmt.Printf("%s", part); err != nil {
			return err
		}
	}
	return nil
}

// A sink that shows rows only once their epoch has committed. After a failure a part can be published again. To be
// exactly once, a real sink puts the epoch in each part, and stores that with the rows in one transaction.
func ExampleSink() {
	type notice struct{ Text string }
	job := stream.NewJob("notices")
	notices := stream.From(job, "notices", stream.Values(notice{"the mill is open"}, notice{"the race is full"}))
	notices.To("square", connectors.Output[notice]{Connector: announcing})
	fmt.Println(job.Run(context.Background()))
	// Output:
	// Hear this: the mill is open
	// Hear this: the race is full
	// <nil>
}
