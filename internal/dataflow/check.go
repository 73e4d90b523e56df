package dataflow

import (
	"context"
	"fmt"

	"github.com/millrace-engine/millrace/connectors"
)

// Check has the job's tables look for what would stop it, such as a missing privilege. In a cluster it leaves out
// those that only one node can reach.
func (j *Job) Check(ctx context.Context, inCluster bool) error {
	for _, node := range j.Nodes {
		var table fmt.Stringer = node.Sink
		if node.Scan != nil {
			table = node.Scan.Source
		} else if node.Side != nil {
			table = node.Side.Job.Nodes[0].Scan.Source
		}
		if homebound, is := table.(connectors.Homebound); is && inCluster {
			if err := homebound.CheckCluster(node.Pin != ""); err != nil {
				return fmt.Errorf("%s: %w", table, err)
			}
		}
		if checker, checks := table.(connectors.Checker); checks && (!inCluster || node.Pin == "") {
			if err := checker.Check(ctx); err != nil {
				return fmt.Errorf("%s: %w", table, err)
			}
		}
	}
	return nil
}
