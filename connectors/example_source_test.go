package connectors_test

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/frame"
	"github.com/millrace-engine/millrace/stream"
)

var counting = connectors.Connector{Name: "counting", Source: func(table connectors.Table) (connectors.Source, error) {
	if len(table.Columns) != 1 || table.Columns[0].Type.Kind != connectors.KindBigInt {
		return nil, fmt.Errorf("table %s must have one column, a BIGINT", table.Name)
	}
	return numbers{end: table.Options.Int("end", 10)}, table.Options.Err()
}}

// numbers are those from first up to end. All of them are the source, and some of them a chunk.
type numbers struct{ first, end int64 }

func (numbers) String() string   { return "counting" }
func (numbers) Endless() bool    { return false }
func (numbers) Replayable() bool { return true }

func (n numbers) Open(_ context.Context, request connectors.ReadRequest) (_ connectors.Reader, err error) {
	if position, saved := request.Positions["all"]; saved {
		n.first, err = strconv.ParseInt(string(position), 10, 64)
	}
	return &counter{unread: n}, err
}

func (n numbers) Decode(into *connectors.Batch) ([]connectors.BadRecord, error) {
	for _, vector := range into.Columns { // There is none if the query only counts rows.
		for i := n.first; i < n.end; i++ {
			vector.Ints = append(vector.Ints, i)
		}
	}
	into.Len = int(n.end - n.first)
	return nil, nil
}

func (n numbers) Origin(row int) connectors.Origin {
	return connectors.Origin{Split: "all", Line: n.first + int64(row) + 1}
}

func (numbers) Release() {}

// counter is the reader, and its one split.
type counter struct{ unread numbers }

func (c *counter) Poll() (connectors.Listing, error) {
	return connectors.Listing{Ready: []connectors.Split{c}}, nil
}

func (*counter) Wait(context.Context) error { return io.EOF }
func (*counter) Close() error               { return nil }
func (*counter) ID() string                 { return "all" }

func (c *counter) Peek() (connectors.Chunk, error) {
	fetch, err := (&counter{c.unread}).Read()
	return fetch.Chunk, err
}

func (c *counter) Read() (connectors.Fetch, error) {
	if c.unread.first >= c.unread.end {
		return connectors.Fetch{Then: connectors.Drained}, nil
	}
	chunk := numbers{c.unread.first, min(c.unread.first+4096, c.unread.end)}
	c.unread.first = chunk.end
	return connectors.Fetch{Chunk: chunk, Position: strconv.AppendInt(nil, chunk.end, 10)}, nil
}

// A source that counts. It saves how far it has come, so it is read exactly once.
func ExampleSource() {
	own := connectors.Registry{Connectors: []connectors.Connector{counting}}
	session := frame.NewSession(stream.NewJob("sum"), frame.Batch(), frame.Connectors(own))
	session.Exec(`CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'counting', 'end' = '10000')`)
	totals := session.SQL("SELECT COUNT(*) AS how_many, SUM(n) AS total FROM numbers")
	fmt.Println(frame.Collect[struct{ HowMany, Total int64 }](context.Background(), totals))
	// Output: [{10000 49995000}] <nil>
}
