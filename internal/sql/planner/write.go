package planner

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

func (p *planner) write(output plan.Output) error {
	node, err := p.exact(output.Query)
	if err != nil {
		return err
	}
	endless := slices.ContainsFunc(node.Scans(), func(scan *dataflow.Scan) bool { return scan.Source.Endless() })
	sink, err := output.Sink(node.Updating, endless)
	if err != nil {
		return err
	}
	if node.Updating && sink.Mode() == connectors.Append {
		return output.Pos.Errorf("the query updates rows that it has emitted, and table %q only takes new ones; give the table "+
			"'output-mode' = 'complete' or 'update', group by window_start and window_end, or %s", output.Name, useBatchMode)
	}
	if len(output.NotNull) > 0 {
		sink = notNullSink{sink, output}
	}
	node.Write(output.Name, sink)
	return nil
}

// notNullSink stops the job before a NULL is written to a NOT NULL column.
type notNullSink struct {
	connectors.Sink
	output plan.Output
}

func (s notNullSink) Open(ctx context.Context, request connectors.WriteRequest) (connectors.Writer, error) {
	writer, err := s.Sink.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	return notNullWriter{writer, s.output}, nil
}

type notNullWriter struct {
	connectors.Writer
	output plan.Output
}

func (w notNullWriter) Write(rows *column.Batch) error {
	for _, index := range w.output.NotNull {
		for row := 0; rows.Columns[index].MayHaveNulls() && row < rows.Len; row++ {
			if rows.Columns[index].IsNull(row) {
				return fmt.Errorf("column %q of table %q is NOT NULL, and the query gave it a NULL; "+
					"filter such rows out, or fill them in with COALESCE", w.output.Query.Columns[index].Name, w.output.Name)
			}
		}
	}
	return w.Writer.Write(rows)
}
