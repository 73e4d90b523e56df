package process

import "github.com/millrace-engine/millrace/internal/operators"

// Wake implements [operators.Sleeper].
func (o *Operator) Wake() operators.Wake {
	return operators.Wake{Watermark: o.queues[EventTime].Earliest(), ClockMillis: o.queues[ProcessingTime].Earliest()}
}
