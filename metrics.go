package millrace

import (
	"github.com/prometheus/client_golang/prometheus"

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

type metric struct {
	name, help string
	kind       prometheus.ValueType
	of         func(Status) uint64
}

var metrics = []metric{
	{"running", "1 while the job runs.", prometheus.GaugeValue, func(s Status) uint64 { return map[bool]uint64{true: 1}[s.Running] }},
	{"epoch", "The last epoch that committed.", prometheus.GaugeValue, func(s Status) uint64 { return s.Epoch }},
	{"rows_read_total", "Rows that sources have read.", prometheus.CounterValue, func(s Status) uint64 { return s.RowsRead }},
	{"rows_written_total", "Rows that sinks were given.", prometheus.CounterValue, func(s Status) uint64 { return s.RowsWritten }},
	{"late_rows_total", "Rows that came too late to count.", prometheus.CounterValue, func(s Status) uint64 { return s.LateRows }},
	{"bad_records_total", "Records that could not be read.", prometheus.CounterValue, func(s Status) uint64 { return s.BadRecords }},
}

func (m metric) describe() *prometheus.Desc {
	return prometheus.NewDesc("millrace_job_"+m.name, m.help, []string{"job_name"}, nil)
}

// collector reads the jobs' statuses when it is scraped.
type collector struct{ statuses func() []Status }

func (*collector) Describe(into chan<- *prometheus.Desc) {
	for _, m := range metrics {
		into <- m.describe()
	}
}

func (c *collector) Collect(into chan<- prometheus.Metric) {
	for _, status := range c.statuses() {
		for _, m := range metrics {
			if sample, err := prometheus.NewConstMetric(m.describe(), m.kind, float64(m.of(status)), status.Name); err == nil {
				into <- sample
			}
		}
	}
}

func export(registry prometheus.Registerer, statuses func() []Status) (unregister func(), err error) {
	if registry == nil {
		return func() {}, nil
	}
	c := &collector{statuses}
	return func() { registry.Unregister(c) }, registry.Register(c)
}
