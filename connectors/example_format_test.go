package connectors_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/stream"
)

var words = connectors.Format{Name: "words", Text: func(table connectors.Table) (connectors.TextFormat, error) {
	for _, column := range table.Columns {
		if column.Type.Kind != connectors.KindString {
			return nil, fmt.Errorf("column %q is %s, and the words format has only STRING", column.Name, column.Type)
		}
	}
	return wordDecoder{width: len(table.Columns)}, nil
}}

// wordDecoder is the format and, once it knows which columns are wanted, the decoder of one input.
type wordDecoder struct {
	width  int
	wanted []int
}

func (d wordDecoder) Begin(_ []byte, _ bool, columns []int) (connectors.TextDecoder, int, error) {
	return wordDecoder{d.width, columns}, 0, nil
}

func (wordDecoder) Frame(data []byte) int { return bytes.LastIndexByte(data, '\n') + 1 }

func (d wordDecoder) Decode(data []byte, into *connectors.Batch, spans *connectors.Spans) error {
	var start int32
	for line := range bytes.Lines(data) {
		span := connectors.Span{Start: start, End: start + int32(len(bytes.TrimSuffix(line, []byte("\n"))))}
		start += int32(len(line))
		fields := bytes.Fields(line)
		if len(fields) != d.width || !utf8.Valid(line) {
			fault := connectors.Fault{Cause: fmt.Sprintf("a line must be %d words of UTF-8", d.width)}
			spans.Bad = append(spans.Bad, connectors.BadSpan{Span: span, Fault: fault})
			continue
		}
		for i, column := range d.wanted {
			into.Columns[i].AppendBytes(fields[column])
		}
		spans.Rows = append(spans.Rows, span)
	}
	into.Len = len(spans.Rows)
	return nil
}

// A format of lines that have a word for each column.
func ExampleFormat() {
	type visit struct{ Who, Where string }
	visits := stream.From(stream.NewJob("visits"), "visits", file.Read[visit]("testdata/visits.txt", words))
	for visit, err := range visits.Results(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(visit.Who, "went to the", visit.Where)
	}
	// Output:
	// Ada went to the mill
	// Bo went to the inn
}
