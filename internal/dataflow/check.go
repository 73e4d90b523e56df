package dataflow

import (
	"context"
	"fmt"

	"github.com/millrace-engine/millrace/connectors"
)

// Table returns the source or the sink that a node reads, looks up or writes, or nil.
func (n *Node) Table() fmt.Stringer {
	if n.Scan != nil {
		return n.Scan.Source
	} else if n.Side != nil {
		return n.Side.Job.Nodes[0].Scan.Source
	}
	return n.Sink
}

// Hide returns err without what the job's tables took from the environment, which can be secret.
func (j *Job) Hide(err error) error {
	for _, node := range j.Nodes {
		if table, hides := node.Table().(connectors.Hider); hides {
			err = table.Hide(err)
		}
	}
	return err
}

// Check has the job's tables look for what would stop it, such as a missing privilege. In a cluster it leaves out
// those that only one node can reach.
func (j *Job) Check(ctx context.Context, inCluster bool) error {
	for _, node := range j.Nodes {
		table := node.Table()
		if homebound, is := table.(connectors.Homebound); is && inCluster {
			if err := homebound.CheckCluster(node.Pin != ""); err != nil {
				return fmt.Errorf("%s: %w", table, err)
			}
		}
		if checker, checks := table.(connectors.Checker); checks && (!inCluster || node.Pin == "") {
			if err := checker.Check(ctx); err != nil {
				return fmt.Errorf("%s: %w", table, j.Hide(err))
			}
		}
	}
	return nil
}
