package query

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/messages"
)

// BenchmarkLookup is the work of one lookup among a million keys, with no HTTP and no running job. bench/lookup has both.
func BenchmarkLookup(b *testing.B) {
	r := newRig(b, program.Program{}, actors.Tuning{})
	r.submit(`SET 'execution.checkpointing.interval' = '1 h';
		CREATE TABLE g (i BIGINT) WITH ('connector' = 'datagen', 'fields.i.kind' = 'sequence', 'fields.i.start' = '0', 'fields.i.end' = '999999', 'rows-per-second' = '100000000');
		CREATE TABLE r (k STRING, n BIGINT) WITH (` + nowhere + `); INSERT INTO r SELECT CAST(i AS STRING), SUM(i) FROM g GROUP BY CAST(i AS STRING)`)
	_, err := r.plane.Await(b.Context(), "j", func(job *messages.Job) bool { return job.State == messages.JobState_FINISHED })
	r.check(err)
	r.find(nil, "0")
	for b.Loop() {
		if key := strconv.Itoa(rand.IntN(1_000_000)); r.find(nil, key).rows[0] != key+","+key {
			b.Fatalf("key %s has the wrong row", key)
		}
	}
}
