package planner

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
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
	node.Write(dataflow.Output{Table: output.Name, Sink: sink, NotNull: output.NotNull, PrimaryKey: output.PrimaryKey, Pin: output.Pin,
		Redeclare: output.Redeclare})
	return nil
}
