package stream_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/blackhole"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/datagen"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/connectors/parquet"
	"github.com/millrace-engine/millrace/connectors/socket"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func collect[T any](t *testing.T, results iter.Seq2[T, error]) (values []T) {
	t.Helper()
	for value, err := range results {
		must(t, err)
		values = append(values, value)
	}
	return values
}

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !yield(i + 1) {
				return
			}
		}
	}
}

// start runs a job until the function that it returns is called.
func start(t *testing.T, job *stream.Job) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- job.Run(ctx) }()
	return func() {
		t.Helper()
		if cancel(); !errors.Is(<-done, context.Canceled) {
			t.Error("the job did not stop cleanly")
		}
	}
}

func TestEveryFormatRoundTrips(t *testing.T) {
	type record struct {
		At    time.Time
		Day   time.Time `millrace:"day,date"`
		Name  string    `json:"name"`
		Score *float64
		Tags  []string
		Size  struct{ W, H int16 }
	}
	want := []record{{noon.Add(123456789), noon.Truncate(24 * time.Hour), "a, \"b\"", new(1.5), []string{"x", "y"}, struct{ W, H int16 }{1, 2}}, {Name: "c", Tags: []string{"z"}}}
	for _, format := range []connectors.Format{json.Format(), csv.Format(), parquet.Format()} {
		dir, job := t.TempDir(), stream.NewJob("write")
		stream.From(job, "in", stream.Values(want...)).To("out", file.Write[record](dir, format))
		must(t, job.Run(t.Context()))
		if got := collect(t, stream.From(stream.NewJob("read"), "in", file.Read[record](dir, format)).Results(t.Context())); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", format.Name, got)
		}
	}
}

func TestEventTimeReadsDictionaryCodedColumns(t *testing.T) {
	dir, job := t.TempDir(), stream.NewJob("write")
	stream.From(job, "in", stream.Values(slices.Repeat([]string{"12:00", "12:00", "12:01"}, 500)...)).To("out", file.Write[string](dir, parquet.Format()))
	must(t, job.Run(t.Context()))
	times := stream.From(stream.NewJob("read"), "in", file.Read[string](dir, parquet.Format()), stream.EventTime(func(s string) time.Time {
		at, _ := time.Parse("2006 15:04", "2026 "+s)
		return at
	}, time.Hour))
	panes := collect(t, stream.Aggregate(times.WindowAll(windowing.Tumbling(time.Minute)), "count", agg.Count[string]()).Results(t.Context()))
	if len(panes) != 2 || panes[0].Value != 1000 || panes[1].Value != 500 {
		t.Errorf("got %v", panes)
	}
}

func TestMistakesAreFoundWhenTheJobIsBuilt(t *testing.T) {
	type secret struct{ hidden int }
	count := func(s stream.Stream[int], windows windowing.Windows) {
		stream.Aggregate(s.WindowAll(windows), "n", agg.Count[int]())
	}
	for want, build := range map[string]func(stream.Stream[int]){
		`step "hide": stream_test.secret cannot be stored: field hidden`: func(s stream.Stream[int]) {
			hidden := stream.Map(s, "hide", func(n int) secret { return secret{n} })
			stream.Aggregate(hidden.Union(hidden).WindowAll(windowing.Global()), "n", agg.All[secret]())
			hidden.To("out", stream.Each(stream.AtOnce, func(context.Context, secret) error { return nil }))
		},
		`state "state": []interface {} cannot be stored`: func(s stream.Stream[int]) {
			stream.FlatMapWithState(stream.KeyBy(s, itself), "keep", func(int, *[]any) ([]int, *[]any) { return nil, nil })
		},
		"no other such step has": func(s stream.Stream[int]) { count(s, windowing.Global()); count(s, windowing.Global()) },
		"at least 1 ms":          func(s stream.Stream[int]) { count(s, windowing.Tumbling(time.Second).EarlyEvery(0)) },
		"can allow lateness":     func(s stream.Stream[int]) { count(s, windowing.Count(2).AllowLateness(time.Second)) },
		"different jobs":         func(s stream.Stream[int]) { s.Union(stream.From(stream.NewJob("other"), "in", stream.Values(1))) },
		"no side outputs":        func(s stream.Stream[int]) { stream.SideOutput[int]("side").Of(s) },
		"missing port":           func(s stream.Stream[int]) { stream.From(s.Job(), "lines", socket.Lines("localhost")) },
		`did you mean "csv.header"`: func(s stream.Stream[int]) {
			s.To("out", file.Write[int]("out", csv.Format()).With("csv.haeder", "true"))
		},
		"it has no sink": func(stream.Stream[int]) {},
		"needs a data directory": func(s stream.Stream[int]) {
			stream.From(s.Job(), "inbox", new(stream.Inbox[int]).Source()).To("out", blackhole.Discard[int]())
		},
	} {
		job := stream.NewJob("mistaken")
		build(stream.From(job, "in", stream.Values(1)))
		if err := job.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func explode(n int) int { return 1 / (n - n) } //nolint:gocritic,staticcheck // It is meant to panic.

func TestAPanicFailsTheJobWithTheStepAndTheStack(t *testing.T) {
	type ints = stream.Stream[int]
	discard := blackhole.Discard[int]()
	fold := func(w stream.Windowed[int, int], f agg.Func[int, int]) {
		stream.Map(stream.Aggregate(w, "boom", f), "value", func(p stream.Pane[int, int]) int { return p.Value }).To("out", discard)
	}
	byKey := func(s ints, key func(int) int) stream.Windowed[int, int] {
		return stream.KeyBy(s, key).Window(windowing.Tumbling(time.Hour))
	}
	for name, build := range map[string]func(ints){
		"map":       func(s ints) { stream.Map(s, "boom", explode).To("out", discard) },
		"key":       func(s ints) { fold(byKey(s, explode), agg.Sum(itself[int])) },
		"aggregate": func(s ints) { fold(byKey(s, itself), agg.Reduce(func(a, _ int) int { return explode(a) })) },
		"trigger": func(s ints) {
			fold(byKey(s, itself).Trigger(stream.Trigger[int]{OnRecord: func(_ *windowing.Window, _ windowing.Moment, n int) windowing.Action {
				return windowing.Action(explode(n))
			}}), agg.Sum(itself[int]))
		},
		"process": func(s ints) {
			stream.Reduce(stream.KeyBy(s, itself), "boom", func(a, _ int) int { return explode(a) }).To("out", discard)
		},
		"async": func(s ints) {
			stream.MapAsync(s, "boom", 2, func(_ context.Context, n int) (int, error) { return explode(n), nil }).To("out", discard)
		},
		"sink": func(s ints) {
			s.To("boom", stream.Each(stream.OnCommit, func(_ context.Context, n int) error { return fmt.Errorf("%d", explode(n)) }))
		},
		"source": func(s ints) {
			stream.From(s.Job(), "boom", stream.Seq(func(yield func(int) bool) { yield(explode(1)) })).To("out", discard)
		},
		"time": func(s ints) {
			stream.From(s.Job(), "boom", stream.Values(1), stream.EventTime(func(n int) time.Time { return time.Unix(int64(explode(n)), 0) }, 0)).To("out", discard)
		},
	} {
		job := stream.NewJob(name)
		build(stream.From(job, "in", stream.Values(1, 1), stream.EventTime(func(int) time.Time { return noon }, 0)))
		if text := fmt.Sprint(job.Run(t.Context())); !strings.Contains(text, `step "boom"`) || !strings.Contains(text, "stream_test.explode") {
			t.Errorf("%s: got %.300s", name, text)
		}
	}
}

func TestRunReturnsTheErrorThatAStepDid(t *testing.T) {
	cause, job := errors.New("no such user"), stream.NewJob("fails")
	stream.TryMap(stream.From(job, "in", stream.Values(1)), "look up", func(int) (int, error) { return 0, cause }).To("out", blackhole.Discard[int]())
	if err := job.Run(t.Context()); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

// ledger is a destination that fails around some of its writes.
type ledger struct {
	mutex  sync.Mutex
	epochs map[string]uint64
	values []int
	calls  int
}

func (l *ledger) Commit(_ context.Context, tx stream.Transaction, values []int) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.calls++; l.calls == 2 {
		return errors.New("before the write")
	}
	if l.epochs[tx.Writer] < tx.Epoch {
		l.epochs[tx.Writer], l.values = tx.Epoch, append(l.values, values...)
	}
	if l.calls == 1 || l.calls == 4 {
		return errors.New("after the write")
	}
	return nil
}

// paced is a log that lets the job commit every thousand numbers.
type paced struct {
	end       int
	committed chan int
}

func (p paced) Committed(position int) error {
	select {
	case p.committed <- position:
	default:
	}
	return nil
}

func (p paced) Read(ctx context.Context, from int, emit func(int, int) error) error {
	for n := from + 1; n <= p.end; n++ {
		if err := emit(n, n); err != nil {
			return err
		}
		for position := 0; n%1000 == 0 && position < n; {
			select {
			case position = <-p.committed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

func TestOwnSourceAndSinkAreExactlyOnceThroughFailures(t *testing.T) {
	const n, keys = 5000, 7
	dir, destination, runs := t.TempDir(), &ledger{epochs: map[string]uint64{}}, 0
	var crashed atomic.Bool
	for err := errors.New("not yet"); err != nil; runs++ {
		if runs > 4 {
			t.Fatal(err)
		}
		job := stream.NewJob("sums", stream.DataDir(dir), stream.Parallelism(1+runs%3), stream.EpochInterval(time.Millisecond))
		numbers := stream.From(job, "log", stream.Replay(paced{n, make(chan int)}))
		stream.Reduce(stream.KeyBy(numbers, func(n int) int { return n % keys }), "sum", func(sum, n int) int {
			if n == 4500 && !crashed.Swap(true) {
				panic("once")
			}
			return sum + keys // The number itself, if none before it was lost or repeated.
		}).To("ledger", stream.ExactlyOnce(destination))
		err = job.Run(t.Context())
	}
	if slices.Sort(destination.values); runs < 4 || !slices.Equal(destination.values, slices.Collect(upTo(n))) {
		t.Errorf("%d runs wrote %d values", runs, len(destination.values))
	}
}

func TestWhatSendAcceptedSurvivesAFailureAndAnAddedField(t *testing.T) {
	type before struct{ Total int }
	type after struct {
		Note  string
		Total int
	}
	dir := t.TempDir()
	var inbox stream.Inbox[int]
	job := stream.NewJob("total", stream.DataDir(dir), stream.EpochInterval(time.Hour))
	stream.FlatMapWithState(stream.KeyBy(stream.From(job, "in", inbox.Source()), func(int) bool { return true }), "sum",
		func(n int, state *before) ([]int, *before) {
			if state == nil {
				state = new(before)
			}
			state.Total += 100 / n
			return nil, state
		}).To("out", blackhole.Discard[int]())
	done := make(chan error)
	go func() { done <- job.Run(t.Context()) }()
	var senders sync.WaitGroup
	for range 20 {
		senders.Go(func() {
			if err := errors.Join(inbox.Send(t.Context(), 100, 100), inbox.Send(t.Context(), 100)); err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	if err := inbox.Send(t.Context(), 1, 0); !errors.Is(err, stream.ErrStopped) || <-done == nil || !errors.Is(inbox.Send(t.Context(), 1), stream.ErrStopped) {
		t.Fatalf("got %v", err)
	}

	job, totals := stream.NewJob("total", stream.DataDir(dir)), make(chan int, 1)
	stream.FlatMapWithState(stream.KeyBy(stream.From(job, "in", inbox.Source()), func(int) bool { return true }), "sum",
		func(_ int, state *after) ([]int, *after) { return []int{state.Total}, state }).To("out", stream.Into(stream.AtOnce, totals))
	defer start(t, job)()
	must(t, inbox.Send(t.Context(), 1))
	if total := <-totals; total != 60 {
		t.Errorf("the total is %d", total)
	}
}

func TestOneJobFeedsAnotherOnce(t *testing.T) {
	var inbox stream.Inbox[int]
	dir, out := t.TempDir(), make(chan int, 100)
	second := stream.NewJob("second", stream.DataDir(dir))
	stream.From(second, "in", inbox.Source()).To("out", stream.Into(stream.OnCommit, out))
	stop := start(t, second)
	first := stream.NewJob("first")
	stream.From(first, "in", stream.Seq(upTo(3))).To("out", inbox.Sink())
	must(t, first.Run(t.Context()))
	for range 2 {
		must(t, inbox.Commit(t.Context(), stream.Transaction{Writer: "repeater", Epoch: 1}, []int{4}))
	}
	stop()
	var got []int
	for n := range out {
		got = append(got, n)
	}
	if !slices.Equal(got, []int{1, 2, 3, 4}) {
		t.Errorf("got %v", got)
	}
}

func TestLeavingTheLoopSkipsNothingWhenTheJobResumes(t *testing.T) {
	for _, results := range []func(stream.Stream[int], context.Context) iter.Seq2[int, error]{stream.Stream[int].Results, stream.Stream[int].CommittedResults} {
		dir := t.TempDir()
		numbers := func() stream.Stream[int] {
			return stream.From(stream.NewJob("count", stream.DataDir(dir)), "in", stream.Seq(upTo(50)))
		}
		for _, err := range results(numbers(), t.Context()) {
			must(t, err)
			break
		}
		if got := collect(t, results(numbers(), t.Context())); !slices.Equal(got, slices.Collect(upTo(50))) {
			t.Errorf("got %v", got)
		}
		if got := collect(t, results(numbers(), t.Context())); got != nil {
			t.Errorf("a finished job gave %v", got)
		}
	}
}

func TestArrivalWindowsCloseWhileAChannelIsSilent(t *testing.T) {
	words := make(chan string, 1)
	words <- "mill"
	windows := stream.From(stream.NewJob("live"), "words", stream.Channel(words)).WindowAll(windowing.Tumbling(time.Millisecond))
	var counts []int64
	for pane, err := range stream.Aggregate(windows, "count", agg.Count[string]()).Results(t.Context()) {
		must(t, err)
		counts = append(counts, pane.Value)
		close(words)
	}
	if !slices.Equal(counts, []int64{1}) {
		t.Errorf("got %v", counts)
	}
}

func TestAsyncCallsAreBoundedAndOrdered(t *testing.T) {
	const limit, n = 4, 5000
	var underWay, most atomic.Int64
	full := make(chan struct{})
	release := sync.OnceFunc(func() { close(full) })
	source := datagen.Values[int]().With("fields.value.kind", "sequence").With("fields.value.start", "1").With("fields.value.end", fmt.Sprint(n)).
		With("rows-per-second", "1000000")
	got := collect(t, stream.MapAsync(stream.From(stream.NewJob("async"), "in", source), "call", limit, func(_ context.Context, n int) (int, error) {
		defer underWay.Add(-1)
		if now := underWay.Add(1); now == limit {
			release()
		} else if now > limit {
			most.Store(now)
		}
		<-full
		return n, nil
	}).Results(t.Context()))
	if most.Load() > limit || !slices.Equal(got, slices.Collect(upTo(n))) {
		t.Errorf("%d calls at once gave %d results", most.Load(), len(got))
	}
}

func TestALateValueIsADeadLetterAndAChangedWindowIsRefused(t *testing.T) {
	dir := t.TempDir()
	run := func(ctx context.Context, size time.Duration, source stream.Source[Order]) error {
		job := stream.NewJob("late", stream.DataDir(dir), stream.Logger(slog.New(slog.DiscardHandler)))
		orders := stream.From(job, "in", source, stream.EventTime(func(o Order) time.Time { return o.At }, 0))
		stream.Aggregate(orders.WindowAll(windowing.Tumbling(size)), "count", agg.Count[Order]()).
			To("out", stream.Each(stream.AtOnce, func(context.Context, stream.Pane[struct{}, int64]) error { return nil }))
		return job.Run(ctx)
	}
	var inbox stream.Inbox[Order]
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_ = inbox.Send(ctx, Order{At: noon}, Order{At: noon.Add(-time.Hour), Shop: "tardy"})
	}()
	if err := run(ctx, time.Minute, inbox.Source()); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	letters, _ := filepath.Glob(filepath.Join(dir, "dead-letters", "[^.]*"))
	if data, err := os.ReadFile(append(letters, "none")[0]); !strings.Contains(string(data), "tardy") {
		t.Errorf("the dead letters are %s, %v", data, err)
	}
	if err := run(t.Context(), time.Hour, inbox.Source()); !strings.Contains(fmt.Sprint(err), "would lose saved state") {
		t.Errorf("got %v", err)
	}
}

func TestJSONIsReadAsEncodingJSONWritesIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "orders.json")
	must(t, os.WriteFile(path, []byte(`{"Shop": "mill", "Cents": 5, "At": "2026-03-01T13:00:00+01:00"}`+"\n"), 0o600))
	if got := collect(t, stream.From(stream.NewJob("read"), "in", file.Read[Order](path, json.Format())).Results(t.Context())); !slices.Equal(got, []Order{{noon, "mill", 5}}) {
		t.Errorf("got %+v", got)
	}
}
