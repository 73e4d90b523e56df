package frame_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	. "github.com/millrace-engine/millrace/frame" //nolint:revive // Queries read best without it.
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
)

type sale struct {
	At    time.Time `millrace:"at"`
	Shop  string    `millrace:"shop"`
	Items string    `millrace:"items"`
	Cents *int64    `millrace:"cents"`
}

type shop struct {
	Shop string `millrace:"shop"`
	Town string `millrace:"town"`
}

const salesCSV = `2026-01-01 00:00:10,mill,flour oats,100
2026-01-01 00:00:50,forge,nails,40
2026-01-01 00:00:30,mill,flour,
2026-01-01 00:01:20,mill,bran,25
`

type fixture struct {
	*Session
	job          *stream.Job
	dir          string
	sales, shops Frame
}

func newFixture(t *testing.T, options ...Option) fixture {
	f := fixture{job: stream.NewJob("test"), dir: t.TempDir()}
	testkit.WriteFile(t, filepath.Join(f.dir, "sales.csv"), salesCSV)
	testkit.WriteFile(t, filepath.Join(f.dir, "shops.csv"), "mill,Ely\ninn,Hay\n")
	f.Session = NewSession(f.job, options...)
	f.sales = Read(f.Session, "sales", file.Read[sale](filepath.Join(f.dir, "sales.csv"), csv.Format())).WithWatermark("at", time.Minute)
	f.shops = Read(f.Session, "shops", file.Read[shop](filepath.Join(f.dir, "shops.csv"), csv.Format()))
	return f
}

// text returns the table that a frame leaves, a row to a phrase, sorted.
func text(t *testing.T, f Frame) string {
	t.Helper()
	parts := []Column{Lit(" ")}
	for _, name := range f.Columns() {
		parts = append(parts, Call("COALESCE", Col(name).Cast("STRING"), Lit("-")))
	}
	rows, err := Collect[string](t.Context(), f.Select(Call("CONCAT_WS", parts...)))
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(rows)
	return strings.Join(rows, "; ")
}

var (
	shopName, cents = Col("shop"), Col("cents")
	minute          = Call("DATE_FORMAT", Col("window_start"), Lit("mm:ss"))
	words           = TableFunc("words", strings.Fields)
	spread          = AggregateFunc("spread", agg.Accumulator[int, []int, int]{
		Add:    func(s []int, n int) []int { return append(s, n) },
		Merge:  func(a, b []int) []int { return append(a, b...) },
		Result: func(s []int) int { return slices.Max(s) - slices.Min(s) }})
)

func TestQueriesGiveOneAnswerAsStreamAndAsBatch(t *testing.T) {
	for want, query := range map[string]func(fixture) Frame{
		"forge 80; mill 200": func(f fixture) Frame {
			return f.sales.Filter(cents.Between(Lit(30), Lit(100)).And(shopName.In(Lit("mill"), Lit("forge")))).
				WithColumn("cents", cents.Times(Lit(2))).Rename("cents", "doubled").Drop("at", "items")
		},
		"forge 1 40 40.0 0; mill 3 125 62.5 1": func(f fixture) Frame {
			return f.sales.GroupBy(shopName).Agg(Count(), Sum(cents), Avg(cents), Count().Where(cents.IsNull()).As("unpriced"))
		},
		"39": func(f fixture) Frame {
			return f.sales.Filter(cents.IsNotNull().And(shopName.Ne(Lit("mill")))).Select(cents.Minus(Lit(1)))
		},
		"4 2": func(f fixture) Frame { return f.sales.GroupBy().Agg(Count(), CountDistinct(shopName)) },
		"00:00 forge 1; 00:00 mill 2; 01:00 mill 1": func(f fixture) Frame {
			return f.sales.GroupBy(Window(Col("at"), time.Minute), shopName).Count().Select(minute, shopName, Col("count"))
		},
		"00:00 4; 01:00 1; 59:00 3": func(f fixture) Frame {
			return f.sales.GroupBy(SlidingWindow(Col("at"), 2*time.Minute, time.Minute)).Count().Select(minute, Col("count"))
		},
		"00:10 mill 2; 00:50 forge 1; 01:20 mill 1": func(f fixture) Frame {
			return f.sales.GroupBy(SessionWindow(Col("at"), 20*time.Second), shopName).Count().Select(minute, shopName, Col("count"))
		},
		"00:00 3": func(f fixture) Frame {
			perMinute := f.sales.GroupBy(Window(Col("at"), time.Minute)).Count()
			return perMinute.GroupBy(Window(Col("window_time"), time.Hour)).Agg(Max(Col("count")).As("peak")).Select(minute, Col("peak"))
		},
		"forge 40; mill 100": func(f fixture) Frame { return f.sales.DropDuplicates("shop").Select(shopName, cents) },
		"forge; inn; mill":   func(f fixture) Frame { return f.sales.Select(shopName).Union(f.shops).DropDuplicates() },
		"100; 40":            func(f fixture) Frame { return f.sales.Top(2, cents.Desc()).Select(cents) },
		"forge 1 -; inn - Hay; mill 3 Ely": func(f fixture) Frame {
			return f.sales.GroupBy(shopName).Count().Join(f.shops, FullOuter, "shop")
		},
		"inn Hay": func(f fixture) Frame { return f.shops.Join(f.sales, Anti, "shop") },
		"- 1; Ely 3": func(f fixture) Frame {
			return f.sales.Lookup(f.shops, LeftOuter, "shop").GroupBy(Window(Col("at"), time.Hour), Col("town")).Count().Select(Col("town"), Col("count"))
		},
		"flour oats flour": func(f fixture) Frame {
			soonAfter := Right("at").Between(Left("at").Plus(Lit(time.Second)), Left("at").Plus(Lit(30*time.Second)))
			return f.sales.JoinOn(f.sales, Inner, Left("shop").Eq(Right("shop")).And(soonAfter)).Select(Col("items"), Col("items_right"))
		},
		"bran 1; flour 2; nails 1; oats 1": func(f fixture) Frame {
			f.Register(words)
			return f.sales.Explode("word", Call("words", Col("items"))).GroupBy(Col("word")).Count()
		},
		"FORGE 0 1; MILL 75 4": func(f fixture) Frame {
			f.Register(words, spread, Func("shout", strings.ToUpper))
			f.Exec("CREATE FUNCTION loud AS 'com.example.Shout'")
			return f.SQL("SELECT loud(shop), spread(cents), COUNT(*) FROM sales, LATERAL TABLE(words(items)) GROUP BY shop")
		},
		"-; 0:25; 0:40; 1:0": func(f fixture) Frame {
			f.Register(Func2("split_at", func(n, unit int) string { return fmt.Sprint(n/unit, ":", n%unit) }))
			return f.sales.Select(Call("split_at", cents, Lit(100)))
		},
		"it's `x`; -- 0.1 -Infinity 2026-01-01 23:59:59.500 -5": func(f fixture) Frame {
			day := Lit(time.Date(2026, 1, 3, 0, 0, 0, 0, time.UTC)).Plus(Lit(-24*time.Hour - time.Second/2))
			return f.shops.Top(1).Select(Lit("it's `x`; --").As("a`b"), Lit(0.1), Lit(math.Inf(-1)), day, Lit(-5))
		},
	} {
		t.Run(want, func(t *testing.T) {
			for _, options := range [][]Option{nil, {Batch()}} {
				if got := text(t, query(newFixture(t, options...))); got != want {
					t.Errorf("with %d options, got %s", len(options), got)
				}
			}
		})
	}
}

func TestOrderOutlastsASelect(t *testing.T) {
	got, err := Collect[string](t.Context(), newFixture(t, Batch()).sales.OrderBy(cents.Desc()).Select(shopName))
	if fmt.Sprint(got) != "[mill forge mill mill]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAFrameIsPlannedAsItsSQLIs(t *testing.T) {
	out := file.Write[Row]("out", json.Format())
	plan := func(query func(fixture) Frame) string {
		f := newFixture(t)
		Write(query(f), "out", out)
		graph, err := (*bridge.Job)(f.job).Build()
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(graph.Explain(), f.dir, "")
	}
	asFrame := plan(func(f fixture) Frame {
		return f.sales.Filter(cents.Gt(Lit(0))).GroupBy(Window(Col("at"), time.Minute), shopName).Agg(Sum(cents).As("total")).Drop("window_time")
	})
	asSQL := plan(func(f fixture) Frame {
		return f.SQL("SELECT window_start, window_end, shop, SUM(cents) AS total FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(`at`), INTERVAL '1' MINUTE)) " +
			"WHERE cents > 0 GROUP BY window_start, window_end, shop")
	})
	if asFrame != asSQL {
		t.Errorf("as a frame:\n%s\nas SQL:\n%s", asFrame, asSQL)
	}
}

func TestFramesStreamsAndSQLConvert(t *testing.T) {
	f := newFixture(t, Connectors(connectors.Registry{Connectors: []connectors.Connector{file.Connector()}, Formats: []connectors.Format{json.Format()}}))
	renamed := stream.Map(ToStream[sale](f.sales, "sales"), "rename", func(s sale) shop { return shop{Shop: s.Shop + "!"} })
	FromStream(f.Session, "renamed", renamed).GroupBy(Window(Col(EventTime), time.Minute), shopName).Count().CreateView("counts")
	out := filepath.Join(f.dir, "out")
	f.Exec("CREATE TABLE out_table (shop STRING, n BIGINT) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = '" + out + "');" +
		"INSERT INTO out_table SELECT shop, `count` FROM counts WHERE `count` > 1")
	if err := f.job.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(testkit.PublishedRows[map[string]any](t, out)); got != "[map[n:2 shop:mill!]]" {
		t.Errorf("got %s", got)
	}
}

func TestOnceCarriesOnFromTheLastRun(t *testing.T) {
	dir := t.TempDir()
	type total struct {
		WindowStart time.Time `millrace:"window_start"`
		Total       int       `millrace:"total"`
	}
	for i, lines := range []string{"0,1\n70,2\n", "80,4\n130,8\n"} {
		testkit.WriteFile(t, filepath.Join(dir, "in", fmt.Sprint(i)), lines)
		job := stream.NewJob("sums", stream.DataDir(filepath.Join(dir, "state")))
		rows := Read(NewSession(job), "rows", file.Read[struct{ Seconds, N int }](filepath.Join(dir, "in"), csv.Format())).
			WithColumn("at", Call("TO_TIMESTAMP_LTZ", Col("Seconds"), Lit(0))).WithWatermark("at", 0)
		Write(rows.GroupBy(Window(Col("at"), time.Minute)).Agg(Sum(Col("N")).As("total")), "sums", file.Write[total](filepath.Join(dir, "out"), json.Format()), Once())
		if err := job.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if got := fmt.Sprint(testkit.PublishedRows[struct{ Total int }](t, filepath.Join(dir, "out"))); got != "[{1} {6}]" {
		t.Errorf("got %s", got)
	}
}

func TestMistakesNameTheirPlace(t *testing.T) {
	for want, mistake := range map[string]func(fixture){
		`did you mean "shop"`: func(f fixture) { f.sales.Select(Col("shp")).Filter(cents.IsNull()).Drop("x") },
		`did you mean "town"`: func(f fixture) { f.shops.Drop("twn") },
		"must follow Read":    func(f fixture) { f.sales.Filter(Lit(true)).WithWatermark("at", 0) },
		"'output-mode'":       func(f fixture) { Write(f.sales.GroupBy().Count(), "out", file.Write[Row]("out", json.Format())) },
		`no column "town"`:    func(f fixture) { Write(f.sales, "out", file.Write[shop]("out", json.Format())) },
		"it takes STRING":     func(f fixture) { f.Register(words); f.sales.Select(Call("words", cents)) },
		"no end to sort at":   func(f fixture) { f.sales.OrderBy(cents.Asc()) },
		"one query":           func(f fixture) { f.SQL("SELECT 1; DROP TABLE sales") },
	} {
		f := newFixture(t)
		mistake(f)
		if err := f.job.Err(); err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), "frame_test.go:") != 1 {
			t.Errorf("got %v, want one mistake with %s", err, want)
		}
	}
}

func TestAFunctionThatFailsStopsTheJob(t *testing.T) {
	for want, function := range map[string]Function{
		"no stock":      TryFunc("check", func(string) (bool, error) { return false, errors.New("no stock") }),
		"frame_test.go": Func("check", func(s string) bool { return s[99] == 0 }),
	} {
		f := newFixture(t)
		f.Register(function)
		if _, err := Collect[bool](t.Context(), f.shops.Select(Call("check", shopName))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func Example() {
	type click struct {
		Country string `millrace:"country"`
		Millis  int    `millrace:"millis"`
	}
	session := NewSession(stream.NewJob("slow"), Batch())
	clicks := Read(session, "clicks", stream.Values(click{"DE", 900}, click{"BR", 80}, click{"DE", 1200}, click{"IN", 850}))
	slow := clicks.Filter(Col("millis").Gt(Lit(800))).GroupBy(Col("country")).Count().OrderBy(Col("count").Desc())
	fmt.Println(Collect[struct {
		Country string
		Count   int
	}](context.Background(), slow))
	// Output: [{DE 2} {IN 1}] <nil>
}

func TestCollectRefusesAJobThatResumes(t *testing.T) {
	f := newFixture(t)
	f.job.Set(stream.DataDir(t.TempDir()))
	if _, err := Collect[shop](t.Context(), f.shops); err == nil || !strings.Contains(err.Error(), "data directory") {
		t.Errorf("got %v", err)
	}
}

func TestAWatermarkLeavesEarlierFramesAsTheyAre(t *testing.T) {
	f := newFixture(t)
	timed := f.shops.WithColumn("at", Lit(time.Unix(1, 0))).WithWatermark("at", 0)
	if got := text(t, f.shops.Union(timed)); got != "inn Hay; inn Hay; mill Ely; mill Ely" {
		t.Errorf("got %s", got)
	}
	f.shops.WithColumn("at", Lit(time.Unix(2, 0))).WithWatermark("at", time.Hour)
	if err := f.job.Err(); err == nil || !strings.Contains(err.Error(), "already has a watermark") {
		t.Errorf("a second watermark gave %v", err)
	}
}
