package millrace

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-engine/millrace/internal/monitor"
	"github.com/millrace-engine/millrace/messages"
)

// Status is how far a job has come. Its counts start again when the job does.
type Status struct {
	Name    string
	Running bool
	Epoch   uint64 // The last that committed.

	RowsRead, RowsWritten, LateRows, BadRecords uint64
}

func statusOf(name string, running bool, epoch uint64, counts *messages.Counts) Status {
	return Status{name, running, epoch, counts.GetRowsRead(), counts.GetRowsWritten(), counts.GetLateRows(), counts.GetBadRecords()}
}

func export(registry prometheus.Registerer, jobs func() []monitor.Watched) (unregister func(), err error) {
	if registry == nil {
		return func() {}, nil
	}
	c := &monitor.Collector{Jobs: jobs, Now: time.Now}
	return func() { registry.Unregister(c) }, registry.Register(c)
}
