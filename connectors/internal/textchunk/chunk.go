package textchunk

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// chunk is whole records of text, in the buffer that they were read into.
type chunk struct {
	data    []byte
	decoder connectors.TextDecoder
	spans   connectors.Spans
	start   connectors.Origin

	// The first counted bytes hold this many line breaks, so that origins in rising order take one pass.
	counted int32
	breaks  int64
}

func (c *chunk) Decode(into *column.Batch) ([]connectors.BadRecord, error) {
	c.spans.Rows, c.spans.Bad = c.spans.Rows[:0], c.spans.Bad[:0]
	if err := c.decoder.Decode(c.data, into, &c.spans); err != nil {
		return nil, fmt.Errorf("%s: %w", c.start, err)
	}
	var bad []connectors.BadRecord
	for _, span := range c.spans.Bad {
		bad = append(bad, connectors.BadRecord{Origin: c.locate(span.Span), Fault: span.Fault})
	}
	return bad, nil
}

func (c *chunk) Origin(row int) connectors.Origin { return c.locate(c.spans.Rows[row]) }

func (c *chunk) locate(span connectors.Span) connectors.Origin {
	if span.Start < c.counted {
		c.counted, c.breaks = 0, 0
	}
	c.breaks += countBreaks(c.data[c.counted:span.Start])
	c.counted = span.Start
	return connectors.Origin{Split: c.start.Split, Line: c.start.Line + c.breaks, Record: c.data[span.Start:span.End]}
}

func (c *chunk) Release() {
	*c = chunk{data: c.data[:0], spans: c.spans}
	chunks.Put(c)
}

func countBreaks(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }
