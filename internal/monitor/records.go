package monitor

import (
	"log/slog"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/messages"
)

// Record is what happened in one epoch. Its rows are those between the last epoch's barrier and its own.
type Record struct {
	Epoch          uint64         `json:"epoch"`
	Generation     uint64         `json:"generation"`
	TakenAtMillis  int64          `json:"taken_at_millis"`
	DurationMillis float64        `json:"duration_millis" doc:"From its barrier until it was published: the sum of the next three."`
	CaptureMillis  float64        `json:"capture_millis" doc:"Until every task had had the barrier, and stored its state."`
	CommitMillis   float64        `json:"commit_millis"`
	PublishMillis  float64        `json:"publish_millis"`
	RowsRead       uint64         `json:"rows_read"`
	RowsWritten    uint64         `json:"rows_written"`
	LateRows       uint64         `json:"late_rows"`
	BadRecords     uint64         `json:"bad_records"`
	StateBytes     uint64         `json:"state_bytes"`
	SavedBytes     uint64         `json:"saved_bytes" doc:"What it added to the store, staged output included."`
	Sources        []SourceRecord `json:"sources"`
	Sinks          []SinkRecord   `json:"sinks"`
}

// SourceRecord is a source's part in an epoch.
type SourceRecord struct {
	Table          string  `json:"table"`
	RowsRead       uint64  `json:"rows_read"`
	Watermark      *int64  `json:"watermark"`
	LagMillis      *int64  `json:"lag_millis"`
	BacklogBytes   uint64  `json:"backlog_bytes"`
	BacklogRecords *uint64 `json:"backlog_records"`
}

// SinkRecord is a sink's part in an epoch.
type SinkRecord struct {
	Table       string `json:"table"`
	RowsWritten uint64 `json:"rows_written"`
	WaitingRows uint64 `json:"waiting_rows" doc:"Rows that it was too slow for, which are saved with the epoch."`
}

func (m *Monitor) record(epoch actors.Epoch) Record {
	manifest, now, before := epoch.Manifest, actors.Sum(epoch.Tasks), actors.Sum(m.atEpoch)
	r := Record{Epoch: manifest.Epoch, Generation: manifest.Generation, TakenAtMillis: epoch.Began.UnixMilli(),
		DurationMillis: millis(epoch.Capture + epoch.Commit + epoch.Publish),
		CaptureMillis:  millis(epoch.Capture), CommitMillis: millis(epoch.Commit), PublishMillis: millis(epoch.Publish),
		RowsRead: now.RowsRead - before.RowsRead, RowsWritten: now.RowsWritten - before.RowsWritten,
		LateRows: now.LateRows - before.LateRows, BadRecords: now.BadRecords - before.BadRecords}
	m.stateBytes, r.SavedBytes = sizes(manifest)
	r.StateBytes = m.allStateBytes()
	for _, stage := range m.stages {
		if stage.Kind == actors.Partition {
			continue
		}
		table, _ := tableOf(stage)
		now, before := actors.Sum(tasksOf(stage, epoch.Tasks)), actors.Sum(tasksOf(stage, m.atEpoch))
		if stage.Kind == actors.Sink {
			r.Sinks = append(r.Sinks, SinkRecord{table, now.RowsWritten - before.RowsWritten, now.WaitingRows})
			continue
		}
		r.Sources = append(r.Sources, SourceRecord{table, now.RowsRead - before.RowsRead, watermarkOf(stage, epoch.Tasks),
			m.lagMillis(stage, epoch.Tasks, epoch.Began), backlogBytes(now), now.BacklogRecords})
	}
	m.atEpoch = epoch.Tasks
	return r
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// sizes returns the size of each state in an epoch, and how much the epoch itself wrote.
func sizes(manifest *messages.Manifest) (byState map[string]uint64, saved uint64) {
	byState = map[string]uint64{}
	for _, part := range manifest.Parts {
		for _, section := range part.Sections {
			for _, ref := range section.Chunks {
				if !part.Output {
					byState[part.State] += ref.Size
				}
				if ref.Epoch == manifest.Epoch && ref.Generation == manifest.Generation {
					saved += ref.Size
				}
			}
		}
	}
	return byState, saved
}

func (m *Monitor) allStateBytes() (total uint64) {
	for _, bytes := range m.stateBytes {
		total += bytes
	}
	return total
}

// Log writes the record's totals at the level of Debug.
func (r Record) Log(log *slog.Logger) {
	log.Debug("epoch has committed", "epoch", r.Epoch, "generation", r.Generation, "duration_millis", r.DurationMillis,
		"rows_read", r.RowsRead, "rows_written", r.RowsWritten, "late_rows", r.LateRows, "bad_records", r.BadRecords, "state_bytes", r.StateBytes)
}
