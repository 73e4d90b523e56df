package ranking

import "github.com/millrace-engine/millrace/internal/column"

// Restate implements [operators.Restater].
func (t *TopN) Restate() { t.restated, t.restateEnd = 0, int32(t.rows.Born()) }

// restateSome queues the next rows that are shown.
func (t *TopN) restateSome() {
	for ; t.restated < t.restateEnd && t.waiting() < column.BatchRows; t.restated++ {
		if rank := t.nodes[t.restated+1].shown; rank != 0 && t.rows.Alive(t.restated) {
			t.queue(placing{t.restated, rank}, column.Insert)
		}
	}
}
