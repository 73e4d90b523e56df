package over

import "github.com/millrace-engine/millrace/internal/column"

// origins keeps those of the few rows that have one, until the next signal, so that later steps can judge them.
type origins struct {
	byRow map[int32]int32
	kept  *column.Vector

	watermark int64 // Of the latest stragglers.
	first     int32 // The first stored row that is behind it.
}

func (o *origins) empty() bool { return len(o.byRow) == 0 }

func (o *origins) reset() { *o = origins{} }

// firstBehind returns the first stored row that came behind the given watermark; next if none has yet.
func (o *origins) firstBehind(watermark int64, next int32) int32 {
	if o.empty() || watermark != o.watermark {
		o.watermark, o.first = watermark, next
	}
	return o.first
}

// keep notes the origins of a batch that is stored from the given row on.
func (o *origins) keep(b *column.Batch, first int32) {
	if !b.HasOrigins() {
		return
	}
	if o.kept == nil {
		o.byRow, o.kept = map[int32]int32{}, column.New(column.OriginType)
	}
	for row := range b.Len {
		if !b.Origins.IsNull(row) {
			o.kept.AppendRow(b.Origins, row)
			o.byRow[first+int32(row)] = int32(o.kept.Len())
		}
	}
}

// give sets the origins of a batch of the given stored rows.
func (o *origins) give(out *column.Batch, rows []int32) {
	if o.empty() {
		return
	}
	places := make([]int32, len(rows))
	for i, row := range rows {
		places[i] = o.byRow[row] - 1
	}
	out.Origins = column.New(column.OriginType)
	out.Origins.AppendRows(o.kept, places)
}
