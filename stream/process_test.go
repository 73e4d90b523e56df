package stream_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/stream/streamtest"
	"github.com/millrace-engine/millrace/windowing"
)

func itself[T any](value T) T { return value }

type command struct {
	Key, Verb, Name int
	N               int64
}

const stateTTL = 30

// obey carries out each command on every kind of state and timer, and reports the key's state.
func obey(commands stream.Stream[command]) stream.Stream[string] {
	ttl := stream.TTL(stateTTL * ms)
	value, list, table := stream.ValueState[int64]("value", ttl), stream.ListState[int64]("list", ttl), stream.MapState[int, int64]("map", ttl)
	return stream.Process(stream.KeyBy(commands, func(c command) int { return c.Key }), "obey", stream.Handlers[int, command, string]{
		OnRecord: func(c *stream.Context[int, string], do command) {
			name, at := fmt.Sprint(do.Name), time.UnixMilli(do.N)
			[]func(){
				func() { value.Set(c, do.N) }, func() { value.Clear(c) }, func() { list.Add(c, do.N) }, func() { list.Take(c) },
				func() { table.Set(c, do.Name, do.N) }, func() { table.Delete(c, do.Name) },
				func() { c.SetTimer(name, at) }, func() { c.ExtendTimer(name, at) }, func() { c.SetClockTimer(name, at) }, func() { c.CancelTimer(name) },
			}[do.Verb]()
			c.Emit(fmt.Sprint(c.Key(), value.Get(c), list.Get(c), maps.Collect(table.All(c))))
		},
		OnTimer: func(c *stream.Context[int, string], name string) { c.Emit(fmt.Sprint("timer ", c.Key(), " ", name)) },
	})
}

type written struct{ n, at int64 }

type modelTimer struct {
	due     int64
	onClock bool
}

type modelKey struct {
	value, list []written
	table       map[int]written
	timers      map[int]modelTimer
}

func (k *modelKey) obey(do command, now int64) string {
	entry := written{do.N, now}
	old, set := k.timers[do.Name]
	[]func(){
		func() { k.value = []written{entry} }, func() { k.value = nil }, func() { k.list = append(k.list, entry) }, func() { k.list = nil },
		func() { k.table[do.Name] = entry }, func() { delete(k.table, do.Name) },
		func() { k.timers[do.Name] = modelTimer{do.N, false} },
		func() {
			if !set || old.onClock || old.due < do.N {
				k.timers[do.Name] = modelTimer{do.N, false}
			}
		},
		func() { k.timers[do.Name] = modelTimer{do.N, true} }, func() { delete(k.timers, do.Name) },
	}[do.Verb]()
	living := func(entries ...written) (values []int64) {
		for _, e := range entries {
			if e.at+stateTTL > now {
				values = append(values, e.n)
			}
		}
		return values
	}
	table := map[int]int64{}
	for name, e := range k.table {
		for _, n := range living(e) {
			table[name] = n
		}
	}
	return fmt.Sprint(do.Key, append(living(k.value...), 0)[0], living(k.list...), table)
}

func TestStateAndTimersMatchANaiveModel(t *testing.T) {
	for seed := range uint64(25) {
		r, h := rand.New(rand.NewPCG(seed, 5)), streamtest.New(t, obey)
		keys, now, watermark := make([]modelKey, 5), int64(0), int64(0)
		for i := range keys {
			keys[i] = modelKey{table: map[int]written{}, timers: map[int]modelTimer{}}
		}
		for turn := range 301 {
			var want []string
			switch choice := r.IntN(16); {
			case turn == 300:
				now, watermark = now+1000, watermark+1000
			case choice == 0:
				now += r.Int64N(20)
			case choice == 1:
				watermark += r.Int64N(20)
			case choice == 2:
				h.Checkpoint()
			case choice == 3:
				h.Rescale(1 + r.IntN(3))
			default:
				do := command{r.IntN(len(keys)), r.IntN(10), r.IntN(3), now + r.Int64N(60)}
				h.Send(0, do)
				want = append(want, keys[do.Key].obey(do, now))
			}
			h.AdvanceClock(time.Duration(now) * ms)
			h.Advance(time.Duration(watermark) * ms)
			for key := range keys {
				for name, timer := range keys[key].timers {
					if timer.onClock && timer.due <= now || !timer.onClock && timer.due <= watermark {
						want = append(want, fmt.Sprint("timer ", key, " ", name))
						delete(keys[key].timers, name)
					}
				}
			}
			h.Want(want...)
		}
		if size := h.Checkpoint(); size > 0 {
			t.Fatalf("seed %d: all state has expired, and the snapshot has %d bytes", seed, size)
		}
	}
}

func TestATimerOutlivesARestartThoughItsKeyNeverReturns(t *testing.T) {
	h := streamtest.New(t, silentDevices)
	h.Send(10*time.Second, Ping{Device: "a"}, Ping{Device: "a"}, Ping{Device: "b"})
	h.Send(5*time.Second, Ping{Device: "b"})
	h.Rescale(5)
	h.Advance(69 * time.Second)
	h.Restart()
	h.Want()
	h.Advance(70 * time.Second)
	h.Want(Alert{"a", 2}, Alert{"b", 2})
}

func TestTimersThatAreDueTogetherFireInOrderOfName(t *testing.T) {
	for _, restart := range []bool{false, true} {
		h := streamtest.New(t, func(s stream.Stream[string]) stream.Stream[string] {
			return stream.Process(stream.KeyBy(s, func(string) int { return 0 }), "ring", stream.Handlers[int, string, string]{
				OnRecord: func(c *stream.Context[int, string], name string) { c.SetTimer(name, c.Time()) },
				OnTimer: func(c *stream.Context[int, string], name string) {
					if c.Emit(name); name == "b" {
						c.SetTimer("overdue", c.Time().Add(-time.Second))
						c.CancelTimer("d")
					}
				},
			})
		})
		if h.Send(5*time.Second, "e", "b", "f", "a", "d", "c"); restart {
			h.Restart()
		}
		h.Advance(5 * time.Second)
		if got, want := h.Take(), []string{"a", "b", "overdue", "c", "e", "f"}; !slices.Equal(got, want) {
			t.Errorf("with restart %v they fired as %v, want %v", restart, got, want)
		}
	}
}

func TestEndOfInputStopsATimerThatAlwaysSetsAnother(t *testing.T) {
	h := streamtest.New(t, func(s stream.Stream[string]) stream.Stream[int64] {
		return stream.Process(stream.KeyBy(s, itself), "beat", stream.Handlers[string, string, int64]{
			OnRecord: func(c *stream.Context[string, int64], _ string) { c.SetTimer("beat", c.Time()) },
			OnTimer: func(c *stream.Context[string, int64], name string) {
				c.Emit(c.Time().Unix())
				c.SetTimer(name, c.Time().Add(time.Second))
			},
		})
	})
	h.Send(1*time.Second, "a")
	h.Send(3*time.Second, "b")
	h.End()
	h.Want(1, 2, 3, 3)
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryFallsBackWhenWindowsCloseAndStateExpires(t *testing.T) {
	counts := func(windows windowing.Windows) func(stream.Keyed[int, int]) {
		return func(k stream.Keyed[int, int]) { stream.Aggregate(k.Window(windows), "count", agg.Count[int]()) }
	}
	for name, build := range map[string]func(stream.Keyed[int, int]){
		"fixed":     counts(windowing.Tumbling(time.Second)),
		"sessions":  counts(windowing.Session(time.Second)),
		"triggered": counts(windowing.Session(time.Second).EarlyEvery(time.Hour).AllowLateness(time.Second)),
		"ttl": func(k stream.Keyed[int, int]) {
			stream.FlatMapWithState(k, "keep", func(n int, _ *int) ([]int, *int) { return nil, &n }, stream.TTL(time.Second))
		},
	} {
		rig := streamtest.NewRig(t)
		in := streamtest.NewInput[int](rig, "keys")
		build(stream.KeyBy(in.Stream(), itself))
		before, keys := liveBytes(), make([]int, 1000)
		for n := range 200_000 { // More than the small slices that an operator keeps for reuse.
			if keys[n%len(keys)] = n; n%len(keys) == len(keys)-1 {
				in.Send(0, keys...)
			}
		}
		full := liveBytes() - before
		in.Advance(time.Minute)
		rig.AdvanceClock(time.Minute)
		if left, saved := liveBytes()-before, rig.Checkpoint(); left > full/4 || saved > 0 {
			t.Errorf("%s: %d of %d bytes are left in memory, and %d in the snapshot", name, left, full, saved)
		}
	}
}

func TestTwoInputsShareStateAndReadABroadcast(t *testing.T) {
	rig := streamtest.NewRig(t)
	credits, debits, bans := streamtest.NewInput[string](rig, "credits"), streamtest.NewInput[string](rig, "debits"), streamtest.NewInput[string](rig, "bans")
	banned := stream.Broadcast(bans.Stream(), "banned", func(all []string, name string) []string { return append(all, name) })
	balance, refused := stream.ValueState[int]("balance"), stream.SideOutput[string]("refused")
	balances := stream.CoProcess(stream.KeyBy(credits.Stream(), itself), stream.KeyBy(debits.Stream(), itself), "ledger",
		stream.CoHandlers[string, string, string, int]{
			Uses:   []stream.State{balance, banned},
			OnLeft: func(c *stream.Context[string, int], _ string) { balance.Set(c, balance.Get(c)+10) },
			OnRight: func(c *stream.Context[string, int], name string) {
				if slices.Contains(banned.Get(c), name) {
					refused.Emit(c, name)
					return
				}
				balance.Set(c, balance.Get(c)-1)
				c.Emit(balance.Get(c))
			},
		})
	out, side := streamtest.NewOutput(rig, balances), streamtest.NewOutput(rig, refused.Of(balances))
	credits.Send(0, "ann", "ann", "bob")
	bans.Send(0, "bob", "cy")
	rig.Checkpoint()
	bans.Send(0, "di")
	rig.Checkpoint()
	rig.Rescale(7)
	debits.Send(0, "ann", "bob", "cy", "di", "ed")
	out.Want(19, -1)
	side.Want("bob", "cy", "di")
}

func TestIntervalJoinIncludesBothBounds(t *testing.T) {
	rig := streamtest.NewRig(t)
	left, right := streamtest.NewInput[string](rig, "left"), streamtest.NewInput[[]int](rig, "right")
	out := streamtest.NewOutput(rig, stream.IntervalJoin(stream.KeyBy(left.Stream(), func(s string) int { return len(s) }),
		stream.KeyBy(right.Stream(), func(v []int) int { return v[0] }), "join", -time.Second, 2*time.Second,
		func(s string, v []int) string { return fmt.Sprint(s, v[1]) }))
	left.Send(10*time.Second, "a", "bb")
	rig.Rescale(3)
	for second := 8; second <= 13; second++ {
		right.Send(time.Duration(second)*time.Second, []int{1, second})
	}
	out.Want("a9", "a10", "a11", "a12")
}

func TestGroupsTimeOutOnEitherClock(t *testing.T) {
	h := streamtest.New(t, func(s stream.Stream[string]) stream.Stream[string] {
		return stream.MapGroupsWithState(stream.KeyBy(s, itself), "groups", func(g *stream.Group[string, int], values []string) string {
			switch g.State += len(values); {
			case g.TimedOut:
				g.Remove()
			case g.Key == "clock":
				g.TimeoutAfter(time.Second)
			default:
				g.TimeoutAt(time.Unix(1, 0))
			}
			return fmt.Sprint(g.Key, g.State, g.Exists, g.TimedOut)
		})
	})
	h.Send(0, "clock", "event", "event")
	h.Want("clock1 false false", "event1 false false", "event2 true false")
	h.AdvanceClock(time.Second)
	h.Want("clock1 true true")
	h.Advance(time.Second)
	h.Want("event2 true true")
	if size := h.Checkpoint(); size > 0 {
		t.Errorf("%d bytes are left", size)
	}
}

func TestMessagesAreValuesKeysAndState(t *testing.T) {
	type message = *wrapperspb.StringValue
	h := streamtest.New(t, func(s stream.Stream[message]) stream.Stream[message] {
		return stream.Reduce(stream.KeyBy(s, itself), "join", func(a, b message) message {
			a.Value += b.Value // In place, which must not change a result that has been emitted.
			return a
		})
	})
	h.Send(0, wrapperspb.String("a"), wrapperspb.String("a"), wrapperspb.String("b"))
	h.Rescale(3)
	h.Send(0, wrapperspb.String("a"))
	h.Want(wrapperspb.String("a"), wrapperspb.String("aa"), wrapperspb.String("aaa"), wrapperspb.String("b"))
}

func TestStepsShareNoMutableValue(t *testing.T) {
	rig := streamtest.NewRig(t)
	in, scratch := streamtest.NewInput[int](rig, "in"), []int{0}
	reused := stream.Map(in.Stream(), "reuse", func(n int) []int { scratch[0] = n; return scratch })
	negate := func(v []int) []int { v[0] = -v[0]; return v }
	a, b := streamtest.NewOutput(rig, stream.Map(reused, "a", negate)), streamtest.NewOutput(rig, stream.Map(reused, "b", negate).Union(reused))
	in.Send(0, 1, 2)
	a.Want([]int{-1}, []int{-2})
	b.Want([]int{-1}, []int{-2}, []int{1}, []int{2})
}

func TestStateThatIsWrittenOnceItsTTLIsTakenAwayStays(t *testing.T) {
	count := stream.ValueState[int]("count", stream.TTL(time.Minute))
	h := streamtest.New(t, func(s stream.Stream[int]) stream.Stream[int] {
		return stream.Process(stream.KeyBy(s, itself), "count", stream.Handlers[int, int, int]{OnRecord: func(c *stream.Context[int, int], _ int) {
			count.Set(c, count.Get(c)+1)
			c.Emit(count.Get(c))
		}})
	})
	h.Send(0, 7)
	count = stream.ValueState[int]("count")
	h.Restart()
	h.Send(0, 7)
	h.AdvanceClock(time.Hour)
	h.Send(0, 7)
	h.Want(1, 2, 3)
}
