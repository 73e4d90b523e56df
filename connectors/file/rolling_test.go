package file

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/windowing"
)

const (
	rollAt30s   = "sink.rolling-policy.rollover-interval=30 s"
	successFile = "sink.partition-commit.policy.kind=success-file"
)

var encodings = [][]string{{"format=json"}, {"format=csv", "csv.header=true", "compression=gzip"}, {"compression=zstd"}, {"format=parquet"}}

func TestATrickleAndThenSilenceLeaveAFewFiles(t *testing.T) {
	for _, options := range encodings {
		synctest.Test(t, func(t *testing.T) {
			d, rows := newDisk(t), numbered(5*100)
			job := sourcetest.NewWriter(t, Connector(), d.table(sourcetest.Line, append(options, rollAt30s)...))
			for second := range 300 {
				if second < 100 {
					d.must(job.Writer.Write(batchOf(rows[5*second:][:5]...)))
				}
				if time.Sleep(time.Second); second%5 == 4 {
					job.Commit()
				}
				if want := min((second+1)/30, 4); len(d.visible()) != want {
					t.Fatalf("%v: after %d s there are %q, want %d files", options, second+1, d.visible(), want)
				}
			}
			job.Stop()
			for _, name := range d.visible() {
				d.wantRows(d.table(sourcetest.Line, append(options, "path=in/"+name)...), rows[:min(150, len(rows))]...)
				rows = rows[min(150, len(rows)):]
			}
			d.wantTree(d.visible()[:4]...)
		})
	}
}

func TestRollingBySize(t *testing.T) {
	for _, options := range [][]string{{"sink.rolling-policy.file-size=8KB"}, {"auto-compaction=true", "compaction.file-size=8 kb"}} {
		d, rows := newDisk(t), numbered(5000)
		job := sourcetest.NewWriter(t, Connector(), d.table(sourcetest.Line, options...))
		job.Commit(batchOf(rows[:3000]...), batchOf(rows[3000:]...))
		job.Stop()
		names := d.visible()
		for _, name := range names[:len(names)-1] {
			if size := len(d.read("in/" + name)); size < 8<<10 || size > 14<<10 {
				t.Errorf("%s has %d bytes", name, size)
			}
		}
		if len(names) < 7 {
			t.Errorf("there are only %q", names)
		}
		d.wantRows(d.table(sourcetest.Line), rows...)
	}
}

// TestRollingThroughFailures has each generation go on writing after its heir has started.
func TestRollingThroughFailures(t *testing.T) {
	for seed, options := range encodings {
		d, random := newDisk(t), rand.New(rand.NewPCG(uint64(seed), 0))
		job := sourcetest.NewWriter(t, Connector(), d.keyed("k", append(options, "sink.rolling-policy.file-size=400")...))
		var committed []string
		for i := range 40 {
			row := fmt.Sprintf("%d,row %d", random.IntN(2), i)
			job.Stage(false, pairs(row))
			if committed = append(committed, row); random.IntN(4) > 0 {
				job.Publish()
			}
			if len(job.Request.Unpublished) == 0 && random.IntN(4) > 0 {
				continue
			}
			d.must(job.Writer.Write(pairs("0,lost", "1,lost")))
			paused := job.Restart()
			if random.IntN(2) == 0 {
				d.must(job.Restart().Close(false))
			}
			_ = paused.Write(pairs("0,late", "1,late")) // It need not find out yet that it has been replaced.
			paused.(connectors.Carrier).Reach(0, true)
			if parts, err := paused.Stage(0); err == nil {
				_ = paused.Publish(parts)
			}
			d.must(paused.Close(false))
		}
		job.Stop()
		d.wantRows(d.keyed("k", options...), committed...)
		if entries, _ := os.ReadDir(d.path("in")); len(entries) != 2 {
			t.Errorf("%v: the folder holds %v", options, entries)
		}
	}
}

func (d disk) wantCommitted(want ...string) {
	d.Helper()
	var got []string
	for _, name := range d.visible() {
		if path.Base(name) == "_SUCCESS" {
			got = append(got, strings.TrimPrefix(path.Dir(name), "k="))
		}
	}
	if !slices.Equal(got, want) {
		d.Fatalf("partitions %q are committed, want %q", got, want)
	}
}

func TestCommitByWatermark(t *testing.T) {
	d := newDisk(t)
	job := sourcetest.NewWriter(t, Connector(), d.keyed("k", successFile, rollAt30s, "sink.partition-commit.trigger=partition-time",
		"sink.partition-commit.delay=1 d", "sink.partition-commit.watermark-time-zone=Asia/Tokyo"))
	job.Watermark = time.Date(2024, 3, 1, 15, 0, 0, 0, time.UTC).UnixMilli()
	job.Commit(pairs("2024-03-01,a", "2024-03-02,b"))
	d.wantCommitted()

	job.Watermark++
	job.Commit()
	d.wantCommitted("2024-03-01")
	d.wantRows(d.keyed("k"), "2024-03-01,a")

	d.remove("in/k=2024-03-01/_SUCCESS")
	job.Stage(false, pairs("2024-03-01,late"))
	d.must(job.Restart().Close(false))
	job.Stop()
	d.wantCommitted("2024-03-01")

	job.Restart()
	job.Watermark = windowing.End
	job.Commit()
	d.wantCommitted("2024-03-01", "2024-03-02")
	d.wantRows(d.keyed("k"), "2024-03-01,a", "2024-03-01,late", "2024-03-02,b")
	sourcetest.WantError(t, job.Writer.Write(pairs("soon,c")), "k=soon", "timestamp-pattern")
}

func TestCommitByTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		job := sourcetest.NewWriter(t, Connector(), d.keyed("k", successFile, "sink.partition-commit.delay=1 min"))
		job.Commit(pairs("x,a"))
		time.Sleep(40 * time.Second)
		job.Restart()
		job.Commit(pairs("x,b", "y,c"))
		d.wantCommitted()
		time.Sleep(20 * time.Second)
		job.Commit()
		d.wantCommitted("x")
	})
}

func TestPartitionTimes(t *testing.T) {
	d := newDisk(t)
	for folder, options := range map[string][]string{
		"d=2024-03-01/dh=9/":   {"partition.time-extractor.timestamp-pattern=$d $dh:00:00"},
		"d=2024030109/dh=any/": {"partition.time-extractor.timestamp-formatter=yyyyMMddHH"},
	} {
		table := d.table(sourcetest.Line, append(options, successFile, "sink.partition-commit.trigger=partition-time")...)
		table.Partitions = []string{"d", "dh"}
		got, err := readCommitPolicy(table).pending(&layout{nullName: hiveNullName}, folder, time.Now())
		if err != nil || !got.start.Equal(time.Date(2024, 3, 1, 9, 0, 0, 0, time.UTC)) {
			t.Errorf("%s starts at %v, with error %v", folder, got.start, err)
		}
	}
}

func TestAbandonedStagingIsRemoved(t *testing.T) {
	d := newDisk(t)
	sink, err := Connector().Sink(d.table(sourcetest.Line))
	d.must(err)
	open := func(job string, transient bool) *writer {
		w, err := sink.Open(t.Context(), connectors.WriteRequest{JobID: job, Generation: 1, Transient: transient})
		d.must(err)
		return w.(*writer)
	}
	alive, dead := open("alive", true), open("dead", true)
	open("resumable", false)
	d.must(dead.staging.(*staging).lease.Unlock()) // As the death of its process would.
	d.must(open("next", false).Close(false))
	d.wantTree(".millrace-alive-0-1", ".millrace-alive-0-1/"+leaseName, ".millrace-alive-0-1/"+hostName, ".millrace-resumable-0-1")
	d.must(alive.Close(true))
}
