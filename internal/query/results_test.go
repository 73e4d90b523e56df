package query

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors/blackhole"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/kafkatest"
	"github.com/millrace-engine/millrace/internal/postgrestest"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/s3test"
	"github.com/millrace-engine/millrace/internal/spill"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

const (
	sums     = `SELECT k, SUM(v) FROM t GROUP BY k`
	plain    = `k STRING, n BIGINT`
	keyed    = plain + `, PRIMARY KEY (k) NOT ENFORCED`
	keyCount = 12
)

// agreeWithBatch feeds a job that writes table r, and after each file compares queries and lookups with a batch query
// over the input. The first column is k.
func (r *rig) agreeWithBatch(query string) {
	random := rand.New(rand.NewPCG(7, 7))
	for round := range 4 {
		var lines []string
		for i := range 40 >> round {
			lines = append(lines, fmt.Sprintf("2024-01-01 00:%02d:%02d,k%d,%d,%d", round, i, random.IntN(keyCount), random.IntN(3), round*100+i*7%41))
		}
		r.feed(lines...)
		want := r.ask(tableT + query).sorted()
		if len(want) == 0 {
			r.Fatal("the batch query has no rows to compare with")
		}
		r.awaitQuery("SELECT * FROM r", want...)
		for key := range keyCount + 1 {
			k := fmt.Sprint("k", key)
			r.await(func() *heard { return r.find([]string{"k"}, k) },
				slices.DeleteFunc(slices.Clone(want), func(row string) bool { return !strings.HasPrefix(row, k+",") })...)
		}
	}
}

func TestQueriesAndLookupsAgreeWithABatchRun(t *testing.T) {
	const (
		pairs   = `(SELECT k, g, SUM(v) AS s FROM t GROUP BY k, g)`
		inChunk = true
	)
	for name, c := range map[string]struct {
		columns, sink, query string
		byChunk              bool // Its index is of the saved state, and is refreshed by that one's changes.
	}{
		"blackhole":     {plain, nowhere, sums, inChunk},
		"print":         {plain, `'connector' = 'print'`, sums + " HAVING MOD(SUM(v), 2) = 0", inChunk},
		"net changes":   {plain, inFiles + `, 'output-mode' = 'update'`, sums, inChunk},
		"upserts":       {keyed, inFiles + `, 'output-mode' = 'update'`, sums, inChunk},
		"whole table":   {plain, inFiles + `, 'output-mode' = 'complete'`, sums, inChunk},
		"whole inserts": {plain, inFiles + `, 'output-mode' = 'complete'`, `SELECT k, v FROM t`, !inChunk},
		"sets":          {plain, nowhere, `SELECT k, COUNT(DISTINCT v) FROM t GROUP BY k`, inChunk},
		"retracting":    {plain, nowhere, `SELECT k, MIN(s) + COUNT(DISTINCT s) FROM ` + pairs + ` WHERE MOD(s, 3) > 0 GROUP BY k`, inChunk},
		"part of a key": {plain, nowhere, `SELECT k, s FROM ` + pairs, !inChunk},
		"computed key":  {plain, nowhere, `SELECT 'k' || CAST(g AS STRING), SUM(v) FROM t GROUP BY g`, !inChunk},
		"no key":        {plain, nowhere, `SELECT 'k1', COUNT(*) FROM t`, !inChunk},
		"top-n":         {plain, nowhere, `SELECT k, v FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC) AS n FROM t) WHERE n <= 2`, inChunk},
		"distinct":      {`k STRING, g INT`, nowhere, `SELECT DISTINCT k, g FROM t`, !inChunk},
		"union":         {plain, nowhere, `(` + sums + `) UNION ALL (SELECT k, COUNT(*) FROM t GROUP BY k)`, inChunk},
		"outer join":    {plain, nowhere, `SELECT a.k, b.s FROM t a LEFT JOIN ` + pairs + ` b ON a.k = b.k AND b.g = 1`, !inChunk},
		"appended JSON": {plain, inFiles, `SELECT k, v FROM t`, !inChunk},
		"appended Parquet": {plain + `) PARTITIONED BY (k`, `'connector' = 'filesystem', 'path' = 'out', 'format' = 'parquet'`,
			`SELECT k, v FROM t`, !inChunk},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := running(t, fmt.Sprintf("CREATE TABLE r (%s) WITH (%s); INSERT INTO r %s", c.columns, c.sink, c.query))
			r.agreeWithBatch(c.query)
			if e, err := r.edition(t.Context(), indexID{"j", "r", "k"}); err != nil || (e.byChunk != nil) != c.byChunk {
				t.Errorf("got %v, and an index of chunks: %t", err, !c.byChunk)
			}
		})
	}
}

func TestWhatDoesNotFitInMemoryIsStillFound(t *testing.T) {
	for _, c := range [][2]string{{nowhere, sums}, {inFiles, `SELECT k, v FROM t`}} {
		r := newRig(t, program.Program{}, actors.Tuning{})
		r.memoryBytes = 64
		r.submit(fmt.Sprintf("CREATE TABLE r (%s) WITH (%s); INSERT INTO r %s", plain, c[0], c[1]))
		r.agreeWithBatch(c[1])
		if e, err := r.edition(t.Context(), indexID{"j", "r", "k"}); err != nil || !e.tooLarge || e.bytes > 0 {
			t.Errorf("got %v, or an index past the budget", err)
		}
	}
}

func TestStateThatHasSpilledIsFound(t *testing.T) {
	t.Parallel()
	r := newRig(t, program.Program{}, actors.Tuning{Spill: spill.NewPool(64 << 10)})
	r.submit(`CREATE TABLE g (i BIGINT) WITH ('connector' = 'datagen', 'fields.i.kind' = 'sequence', 'fields.i.start' = '0', 'fields.i.end' = '59999', 'rows-per-second' = '1000000');
		CREATE TABLE r (k BIGINT, n BIGINT) WITH (` + nowhere + `); INSERT INTO r SELECT MOD(i, 30000), SUM(i) FROM g GROUP BY MOD(i, 30000)`)
	r.awaitQuery("SELECT COUNT(*), SUM(n) FROM r", "30000,1799970000")
	if parts := len(r.entry().Record.Committed.Parts); parts < 12 {
		t.Errorf("the snapshot has %d parts, so the state has not spilled", parts)
	}
	for key := 0; key < 30000; key += 101 {
		r.awaitKey(fmt.Sprint(key), fmt.Sprintf("%d,%d", key, 2*key+30000))
	}
}

func TestKafkaResults(t *testing.T) {
	broker := kafkatest.Connect(t)
	topic := func() string {
		return fmt.Sprintf("'topic' = '%s', 'properties.bootstrap.servers' = '%s'", broker.Topic(2), broker.Address)
	}
	const upserts = `, 'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json'`
	agreeOnSinks(t, topic()+upserts, topic()+upserts, topic()+`, 'connector' = 'kafka', 'format' = 'json'`)
}

func TestPostgresResults(t *testing.T) {
	schema := postgrestest.Connect(t)
	schema.Exec(`CREATE TABLE sums (k text PRIMARY KEY, n bigint); CREATE TABLE latest (LIKE sums INCLUDING ALL); CREATE TABLE added (LIKE sums)`)
	table := func(name string) string { return postgrestest.Options(schema.Address, schema.Name, name) }
	agreeOnSinks(t, table("sums"), table("latest"), table("added"))
}

func TestResultsInABucket(t *testing.T) {
	folder := s3test.New(t)
	running(t, fmt.Sprintf(`SET 'execution.checkpointing.interval' = '100 ms';
		CREATE TABLE r (%s) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = 'parquet', 's3.endpoint' = '%s',
			's3.path-style-access' = 'true', 's3.access-key' = '%s', 's3.secret-key' = '%s');
		INSERT INTO r SELECT k, v FROM t`, plain, folder.Path("out"), folder.Endpoint, s3test.AccessKey, s3test.SecretKey)).agreeWithBatch("SELECT k, v FROM t")
}

func agreeOnSinks(t *testing.T, ofSums, ofLatest, ofInserts string) {
	const latest = `SELECT k, v FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS n FROM t) WHERE n = 1`
	const script = "SET 'execution.checkpointing.interval' = '300 ms'; CREATE TABLE r (%s) WITH (%s); INSERT INTO r %s"
	running(t, fmt.Sprintf(script, keyed, ofSums, sums)).agreeWithBatch(sums)
	running(t, fmt.Sprintf(script, keyed, ofLatest, "SELECT k, v FROM t")).agreeWithBatch(latest)
	running(t, fmt.Sprintf(script, plain, ofInserts, "SELECT k, v FROM t")).agreeWithBatch("SELECT k, v FROM t")
}

// The job commits all the time, and what it has counted must be just what it has appended.
func TestAllTablesAreAsOfOneEpoch(t *testing.T) {
	t.Parallel()
	r := running(t, `CREATE TABLE g (k INT) WITH ('connector' = 'datagen', 'rows-per-second' = '2000', 'fields.k.min' = '1', 'fields.k.max' = '50');
		CREATE TABLE counts (k INT, n BIGINT) WITH (`+nowhere+`); CREATE TABLE added (k INT) WITH (`+inFiles+`);
		EXECUTE STATEMENT SET BEGIN INSERT INTO counts SELECT k, COUNT(*) FROM g GROUP BY k; INSERT INTO added SELECT k FROM g; END`)
	r.runtime = dawdling{r.runtime}
	totals := map[string]bool{}
	testkit.Eventually(t, "eight different totals", func() bool {
		h := r.ask(`SELECT (SELECT COALESCE(SUM(n), 0) FROM counts), (SELECT COUNT(*) FROM added)`)
		counted, added, _ := strings.Cut(h.rows[0], ",")
		if totals[counted] = true; counted != added {
			t.Fatalf("at epoch %d, %s rows were counted and %s appended", h.Epoch, counted, added)
		}
		return len(totals) > 8
	})
}

func TestAFileThatHasYetToRollIsLeftOutWithANotice(t *testing.T) {
	t.Parallel()
	r := running(t, `CREATE TABLE counted (n BIGINT) WITH (`+nowhere+`); CREATE TABLE r (k STRING) WITH (`+inFiles+`, 'sink.rolling-policy.rollover-interval' = '1 h');
		EXECUTE STATEMENT SET BEGIN INSERT INTO counted SELECT COUNT(*) FROM t; INSERT INTO r SELECT k FROM t; END`)
	r.feed("2024-01-01 00:00:00,a,1,1")
	r.awaitQuery("SELECT * FROM counted", "1")
	if h := r.ask("SELECT * FROM r"); len(h.rows) > 0 || len(h.notices) != 1 {
		t.Errorf("got %q, and the notices %q", h.rows, h.notices)
	}
	_, err := r.plane.Pause(t.Context(), "j")
	r.check(err)
	r.awaitKey("a", "a")
}

func TestARollbackAndAnUpdateAreSeenAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		sink, query string
		both        []string
	}{
		"state": {nowhere, "SELECT k, SUM(v) * %d FROM t GROUP BY k", []string{"a,3"}},
		"files": {inFiles, "SELECT k, v * %d FROM t", []string{"a,1", "a,2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := "CREATE TABLE r (" + plain + ") WITH (" + c.sink + "); INSERT INTO r " + c.query
			r := running(t, fmt.Sprintf(script, 1))
			r.feed("2024-01-01 00:00:00,a,1,1")
			first := r.awaitQuery("SELECT * FROM r", "a,1").Epoch
			r.feed("2024-01-01 00:00:01,a,1,2")
			r.awaitKey("a", c.both...)
			_, err := r.plane.Rollback(t.Context(), "j", first, false)
			r.check(err)
			for _, h := range []*heard{r.find(nil, "a"), r.ask("SELECT * FROM r")} {
				if !slices.Equal(h.rows, []string{"a,1"}) || h.Epoch <= first {
					t.Errorf("after a rollback to epoch %d, got %q as of %d", first, h.rows, h.Epoch)
				}
			}
			_, _, err = r.plane.Update(t.Context(), r.spec(fmt.Sprintf(script, 10)), false)
			r.check(err)
			if r.entry().State == messages.JobState_PAUSED {
				_, err = r.plane.Resume(t.Context(), "j")
				r.check(err)
			}
			r.awaitKey("a", map[string][]string{"state": {"a,30"}, "files": {"a,1", "a,20"}}[name]...)
		})
	}
}

func TestAGoJobsAggregates(t *testing.T) {
	t.Parallel()
	type event struct {
		At   time.Time
		Key  string
		G, V int64
	}
	type total struct {
		N   int64
		Key string
	}
	r := newRig(t, program.Program{Jobs: map[string]func(*stream.Job, map[string]string) error{"go": func(job *stream.Job, _ map[string]string) error {
		job.Set(stream.EpochInterval(10 * time.Millisecond))
		events := stream.From(job, "t", file.Watch[event]("in", csv.Format(), 5*time.Millisecond), stream.EventTime(func(e event) time.Time { return e.At }, 0))
		byKey := stream.KeyBy(events, func(e event) string { return e.Key })
		sofar := stream.Reduce(byKey, "sum", func(a, b event) event { return event{Key: a.Key, V: a.V + b.V} })
		stream.Map(sofar, "label", func(e event) total { return total{e.V, e.Key} }).To("r", blackhole.Discard[total]())
		panes := stream.Aggregate(byKey.Window(windowing.Tumbling(time.Minute)), "count", agg.Count[event]())
		stream.Map(panes, "name", func(p stream.Pane[string, int64]) total { return total{p.Value, p.Key} }).To("minutes", file.Write[total]("out", json.Format()))
		return nil
	}}}, actors.Tuning{})
	_, err := r.plane.Submit(t.Context(), control.Request{Spec: &messages.JobSpec{Name: "j", GoJob: "go", Dir: r.dir}})
	r.check(err)
	r.feed("2024-01-01 00:00:00,a,0,1", "2024-01-01 00:00:01,a,0,2", "2024-01-01 00:01:01,b,0,5")
	r.awaitQuery("SELECT * FROM r", "3,a", "5,b")
	r.awaitQuery("SELECT * FROM minutes", "2,a")
	r.awaitKey("a", "3,a")
	r.feed("2024-01-01 00:01:02,a,0,4")
	r.awaitKey("a", "7,a")
}
