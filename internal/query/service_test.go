package query

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// dawdling lets a job commit more epochs between saying what its last is and having that read.
type dawdling struct{ Runtime }

func (d dawdling) Entry(ctx context.Context, name string) (*messages.Job, error) {
	job, err := d.Runtime.Entry(ctx, name)
	await(ctx, time.Minute, func() bool { return d.Glance(name).Record.Committed.GetEpoch() > job.Record.Committed.GetEpoch()+2 })
	return job, err
}

// spying counts the bytes of chunks that are read, and has lost those that are read before an epoch.
type spying struct {
	Runtime
	bytes     *atomic.Int64
	lostUntil *atomic.Int32
}

type spiedChunks struct {
	snapshot.Chunks
	spying
}

func (s spying) Chunks(jobID string) snapshot.Chunks { return spiedChunks{s.Runtime.Chunks(jobID), s} }

func (c spiedChunks) Get(ctx context.Context, ref *messages.ChunkRef, holders []string) ([]byte, error) {
	if c.lostUntil.Add(-1) >= 0 {
		return nil, errors.New("it has been deleted")
	}
	c.bytes.Add(int64(ref.Size))
	return c.Chunks.Get(ctx, ref, holders)
}

func (r *rig) spy() spying {
	s := spying{r.runtime, new(atomic.Int64), new(atomic.Int32)}
	r.runtime = s
	return s
}

const intoR = "CREATE TABLE r (" + plain + ") WITH (" + nowhere + "); INSERT INTO r " + sums

func TestADeletedChunkIsGotRoundByALaterEpoch(t *testing.T) {
	t.Parallel()
	r := running(t, intoR)
	spy := r.spy()
	r.feed("2024-01-01 00:00:00,a,1,1")
	r.awaitQuery("SELECT * FROM r", "a,1")
	for _, get := range []func() *heard{func() *heard { return r.ask("SELECT * FROM r") }, func() *heard { return r.find(nil, "a") }} {
		spy.lostUntil.Store(2)
		if h := get(); !slices.Equal(h.rows, []string{"a,1"}) || spy.lostUntil.Load() >= 0 {
			t.Errorf("got %q", h.rows)
		}
	}
	_, err := r.plane.Pause(t.Context(), "j")
	r.check(err)
	spy.lostUntil.Store(1000)
	_, err = r.try("j", "SELECT * FROM r")
	wantError(t, err, "it has been deleted")
}

func TestAnIndexReadsOnlyAnEpochsChanges(t *testing.T) {
	t.Parallel()
	r := running(t, intoR)
	spy := r.spy()
	var lines []string
	for key := range 5000 {
		lines = append(lines, fmt.Sprintf("2024-01-01 00:00:00,k%d,1,1", key))
	}
	r.feed(lines...)
	r.awaitQuery("SELECT COUNT(*) FROM r", "5000")
	r.feed("2024-01-01 00:00:00,k7,1,1") // Any change that has outgrown its base is now merged with it.
	r.awaitKey("k7", "k7,2")
	spy.bytes.Store(0)
	r.feed("2024-01-01 00:00:00,k7,1,2")
	r.awaitKey("k7", "k7,4")
	if read := spy.bytes.Load(); read == 0 || read > 1000 {
		t.Errorf("one changed key took reading %d bytes", read)
	}
}

func TestIndexesAreDroppedWhenUnusedOrCrowded(t *testing.T) {
	t.Parallel()
	r := newRig(t, program.Program{}, actors.Tuning{MemoryBytes: 4 * 1000})
	r.submit(intoR)
	r.feed("2024-01-01 00:00:00,a,1,1")
	r.awaitQuery("SELECT * FROM r", "a,1")
	indexes := func() (all []*index) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		for _, x := range r.indexes {
			all = append(all, x)
		}
		return all
	}
	if len(indexes()) > 0 {
		t.Error("a query has made an index")
	}
	r.find(nil, "a")
	r.find([]string{"n"}, "1")
	testkit.Eventually(t, "the first index to make room", func() bool { return len(indexes()) == 1 && indexes()[0].columns == "n" })
	indexes()[0].usedAt.Add(-int64(unusedLife))
	testkit.Eventually(t, "the second to be dropped", func() bool { return len(indexes()) == 0 })
	r.awaitKey("a", "a,1")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	r := running(t, `CREATE TABLE r (n INT, total BIGINT) WITH (`+nowhere+`); CREATE TABLE printed (k STRING) WITH ('connector' = 'print');
		EXECUTE STATEMENT SET BEGIN INSERT INTO r SELECT g, SUM(v) FROM t GROUP BY g; INSERT INTO printed SELECT k FROM t; END`)
	const out = "CREATE TABLE o (n INT) WITH (" + inFiles + ");"
	for script, want := range map[string]string{
		"SELECT * FROM printed":                             "`millrace tail j --table printed`",
		"SELECT * FROM t":                                   `no table or view named "t"`,
		out + "INSERT INTO o SELECT n FROM r":               "cannot write",
		"CREATE TABLE o WITH (" + inFiles + ") AS VALUES 1": "cannot write",
		"SELECT 1; SELECT 2":                                "one at a time",
		out:                                                 "no SELECT",
		"ALTER TABLE r ADD (x INT); SELECT * FROM r":        "cannot be declared or altered",
		"CREATE TABLE s (n INT) WITH ('connector' = 'stdin', 'format' = 'csv'); SELECT * FROM s": "belongs to the job or the process",
		`CREATE TABLE s (n INT) WITH ('connector' = 'postgres-cdc', 'hostname' = 'localhost', 'username' = 'u', 'database-name' = 'd',
			'table-name' = 't', 'slot.name' = 'live'); SELECT * FROM s`: "replication slot",
	} {
		_, err := r.try("j", script)
		wantError(t, err, want)
	}
	if _, err := os.Stat(filepath.Join(r.dir, "out")); err == nil {
		t.Error("a query has written")
	}
	for want, lookup := range map[string]Lookup{
		`did you mean "j"`:      {Job: "jj", Table: "r", Key: []string{"1"}},
		`and not "s"`:           {Job: "j", Table: "s", Key: []string{"1"}},
		`key column "n"`:        {Job: "j", Table: "r", Key: []string{"one"}},
		`is (n), so it takes 1`: {Job: "j", Table: "r"},
		`did you mean "total"`:  {Job: "j", Table: "r", By: []string{"totl"}, Key: []string{"1"}},
		"millrace tail":         {Job: "j", Table: "printed", Key: []string{"1"}},
	} {
		_, err := r.Lookup(t.Context(), lookup)
		wantError(t, err, want)
	}
}

const endless = `CREATE TABLE g (k INT) WITH ('connector' = 'datagen', 'rows-per-second' = '100', 'fields.k.min' = '1', 'fields.k.max' = '2');`

func TestAQueryEndsAtItsLimitOrWithItsClient(t *testing.T) {
	t.Parallel()
	r := newRig(t, program.Program{}, actors.Tuning{})
	h := new(heard)
	if truncated, err := r.Run(t.Context(), Request{Script: endless + "SELECT * FROM g", Limit: 3}, h); err != nil || !truncated || len(h.rows) != 3 {
		t.Errorf("got %q, %t and %v; want three rows, truncated", h.rows, truncated, err)
	}
	if truncated, err := r.Run(t.Context(), Request{Script: "VALUES 1, 2, 3", Limit: 3}, new(heard)); err != nil || truncated {
		t.Errorf("got %t and %v for a result that just fits", truncated, err)
	}
	ctx, hangUp := context.WithCancel(t.Context())
	var queries sync.WaitGroup
	for range MaxRunning {
		h = new(heard)
		queries.Go(func() {
			if _, err := r.Run(ctx, Request{Script: endless + "SELECT k, COUNT(*) FROM g GROUP BY k", Limit: 2}, h); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v from a query whose rows are only updated", err)
			}
		})
		h.awaitBeginning(t)
	}
	testkit.Eventually(t, "more changes than the limit", func() bool { return len(h.sorted()) > 4 })
	if _, err := r.try("", "VALUES 1"); !errors.Is(err, ErrBusy) {
		t.Errorf("got %v from one query too many", err)
	}
	hangUp()
	queries.Wait()
	_, err := r.try("", "VALUES 1")
	r.check(err)
}

func (h *heard) awaitBeginning(t testing.TB) {
	t.Helper()
	testkit.Eventually(t, "the header", func() (begun bool) {
		h.locked(func() { begun = h.begun })
		return begun
	})
}

func (r *rig) tail(h *heard) (outcome chan error) {
	outcome = make(chan error, 1)
	go func() { outcome <- r.Tail(r.Context(), "j", "", h) }()
	h.awaitBeginning(r)
	return outcome
}

func TestATailShowsChangesAcrossARestartUntilTheJobEnds(t *testing.T) {
	t.Parallel()
	r := running(t, "CREATE TABLE r ("+plain+") WITH ("+inFiles+", 'output-mode' = 'complete'); INSERT INTO r "+sums)
	r.feed("2024-01-01 00:00:00,a,1,1", "2024-01-01 00:00:00,b,1,1")
	r.awaitQuery("SELECT * FROM r", "a,1", "b,1")
	h := new(heard)
	outcome := r.tail(h)
	_, err := r.plane.Rescale(t.Context(), "j", 2)
	r.check(err)
	r.feed("2024-01-01 00:00:01,a,1,2")
	r.await(func() *heard { return h }, "-U,a,1", "+U,a,3")
	_, err = r.plane.Cancel(t.Context(), "j")
	r.check(errors.Join(err, <-outcome))
	wantError(t, r.Tail(t.Context(), "j", "r", h), "has ended")
}

func TestAStuckTailHoldsNothingBackAndCountsWhatItMisses(t *testing.T) {
	t.Parallel()
	r := running(t, "CREATE TABLE r (k STRING) WITH ("+nowhere+"); INSERT INTO r SELECT REPEAT(k, 1000) FROM t")
	const rows = 30_000
	release := make(chan struct{})
	h := &heard{onRows: func() error { <-release; return nil }}
	outcome := r.tail(h)
	r.feed(slices.Repeat([]string{"2024-01-01 00:00:00,a,1,1"}, rows)...)
	r.feed(slices.Repeat([]string{"2024-01-01 00:00:00,a,1,1"}, rows)...)
	r.feed(slices.Repeat([]string{"2024-01-01 00:00:00,a,1,1"}, rows)...)
	testkit.Eventually(t, "every row to be written", func() bool { return r.plane.Jobs(t.Context())[0].Counts.GetRowsWritten() == 3*rows })
	close(release)
	testkit.Eventually(t, "every row to be shown or counted", func() (all bool) {
		h.locked(func() { all = len(h.rows)+int(h.missed) == 3*rows })
		return all
	})
	_, err := r.plane.Cancel(t.Context(), "j")
	if r.check(errors.Join(err, <-outcome)); h.missed == 0 {
		t.Error("no row was missed, so they all waited in memory")
	}
}

func TestDeadLettersAreListedAndQueried(t *testing.T) {
	t.Parallel()
	r := running(t, "CREATE TABLE r ("+plain+") WITH ("+inFiles+"); INSERT INTO r SELECT k, SUM(v) FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE) GROUP BY k, window_start, window_end")
	testkit.WriteFile(t, filepath.Join(r.dir, "letters", "part-another-1.json"), `{"reason":"bad"}`+"\n")
	r.feed("2024-01-01 00:00:00,a,1,1", "2024-01-01 00:05:00,a,1,1", "2024-01-01 00:00:01,a,1,2")
	r.awaitQuery("SELECT reason, source, line, record FROM dead_letters", "late,"+filepath.Join("in", "0001.csv")+",3,2024-01-01 00:00:01,a,1,2")
	var bad []string
	for i := range 3000 {
		bad = append(bad, fmt.Sprint(strings.Repeat("x", 400), i))
	}
	r.feed(bad[:2999]...)
	r.awaitQuery("SELECT COUNT(*) FROM dead_letters", "3000")
	r.feed("2024-01-01 00:05:00,a,1,1", bad[2999]) // Alone in its file, it might be a title above a header.
	r.awaitQuery("SELECT reason, COUNT(*) FROM dead_letters GROUP BY reason", "bad,3000", "late,1")
	for _, limit := range []int{1, 500, 3001, 5000} {
		letters, _, err := r.DeadLetters(t.Context(), "j", limit)
		if r.check(err); len(letters) != min(limit, 3001) || letters[0].Record != bad[2999] || letters[0].SeenAt.Year() < 2024 {
			t.Errorf("got %d letters for a limit of %d, the first being line %d", len(letters), limit, *letters[0].Line)
		}
	}
}
