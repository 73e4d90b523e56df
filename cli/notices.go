package cli

import (
	"log/slog"
	"strings"

	"github.com/millrace-engine/millrace/internal/dataflow"
)

// noteUnbounded says, once, which steps of an endless job can keep more and more state.
func noteUnbounded(log *slog.Logger, job *dataflow.Job) {
	var steps []string
	for _, node := range job.Nodes {
		if node.Unbounded {
			steps = append(steps, node.Label)
		}
	}
	if len(steps) > 0 && job.Endless() {
		log.Info("this job's state has no bound, and can grow for as long as input comes: " + strings.Join(steps, "; ") +
			". Bound it by time in the query, or with SET 'table.exec.state.ttl'")
	}
}
