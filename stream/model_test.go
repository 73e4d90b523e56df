package stream_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/stream/streamtest"
	"github.com/millrace-engine/millrace/windowing"
)

const ms, never = time.Millisecond, windowing.End

type reading struct {
	Sensor struct{ Site, Unit int }
	N      int64
	Gap    int64
}

type (
	sensor  = struct{ Site, Unit int }
	summary struct {
		Count, Distinct int64
		Sorted          []int64
	}
	pane = stream.Pane[sensor, summary]
)

func summarize(values []int64) summary {
	sorted := slices.Sorted(slices.Values(values))
	return summary{int64(len(values)), int64(len(slices.Compact(slices.Clone(sorted)))), sorted}
}

// rules is a window and its triggers, in the model's terms.
type rules struct {
	Shape                                       string
	Size, Step, Lateness                        int64
	EveryClock, EveryEvent, EveryRows           int64
	Discard, OnlyChanges, ByClock, Own, LateOut bool
}

func randomRules(r *rand.Rand) rules {
	maybe := func(n int64) int64 { return max(0, r.Int64N(4*n)-3*n+1) }
	c := rules{Shape: []string{"tumble", "slide", "cumulate", "session", "dynamic", "count", "global"}[r.IntN(7)],
		Size: 1 + r.Int64N(20), Step: 1 + r.Int64N(12), ByClock: r.IntN(5) == 0}
	if r.IntN(4) > 0 {
		c.Discard, c.OnlyChanges, c.Own, c.LateOut = r.IntN(3) == 0, r.IntN(3) == 0, r.IntN(5) == 0, r.IntN(3) == 0
		if !c.Own {
			c.EveryClock, c.EveryEvent, c.EveryRows = maybe(10), maybe(10), maybe(4)
		}
		if c.timed() && !c.ByClock && r.IntN(2) == 0 {
			c.Lateness = r.Int64N(20)
		}
	}
	switch c.Shape {
	case "tumble":
		c.Step = c.Size
	case "cumulate":
		c.Size = c.Step * (1 + c.Size%4)
	case "count":
		c.Size = 1 + c.Size%6
		c.Step = 1 + c.Step%c.Size
	}
	return c
}

func (c rules) timed() bool { return c.Shape != "count" && c.Shape != "global" }

func (c rules) policy() windowing.Policy {
	size, step := time.Duration(c.Size)*ms, time.Duration(c.Step)*ms
	p := map[string]windowing.Windows{"tumble": windowing.Tumbling(size), "slide": windowing.Sliding(size, step),
		"cumulate": windowing.Cumulating(size, step), "session": windowing.Session(size), "dynamic": windowing.Session(size),
		"count": windowing.SlidingCount(int(c.Size), int(c.Step)), "global": windowing.Global()}[c.Shape].Policy()
	for _, option := range []struct {
		wanted bool
		apply  func(windowing.Policy) windowing.Policy
	}{
		{c.EveryClock > 0, func(p windowing.Policy) windowing.Policy { return p.EarlyEvery(time.Duration(c.EveryClock) * ms) }},
		{c.EveryEvent > 0, func(p windowing.Policy) windowing.Policy {
			return p.EarlyEveryEventTime(time.Duration(c.EveryEvent) * ms)
		}},
		{c.EveryRows > 0, func(p windowing.Policy) windowing.Policy { return p.EarlyEveryRows(int(c.EveryRows)) }},
		{c.Discard, windowing.Policy.Discarding},
		{c.OnlyChanges, windowing.Policy.OnlyChanges},
		{c.ByClock, windowing.Policy.ByProcessingTime},
	} {
		if option.wanted {
			p = option.apply(p)
		}
	}
	return p.AllowLateness(time.Duration(c.Lateness) * ms)
}

// ownTrigger fires and purges when the values add up to 12, and 5 ms on the clock after a zero.
var ownTrigger = stream.Trigger[reading]{OnRecord: func(w *windowing.Window, at windowing.Moment, r reading) windowing.Action {
	if r.N == 0 {
		w.ClockTimerMillis = at.NowMillis + 5
	}
	if w.Memo += r.N; w.Memo < 12 {
		return windowing.Wait
	}
	w.Memo = 0
	return windowing.Fire | windowing.Purge
}}

var lateReadings = stream.SideOutput[reading]("late")

func (c rules) build(readings stream.Stream[reading]) stream.Stream[pane] {
	windows := stream.KeyBy(readings, func(r reading) sensor { return r.Sensor }).Window(c.policy())
	if c.Shape == "dynamic" {
		windows = windows.GapBy(func(r reading) time.Duration { return time.Duration(r.Gap) * ms })
	}
	if c.Own {
		windows = windows.Trigger(ownTrigger)
	}
	if c.LateOut {
		windows = windows.LateTo(lateReadings)
	}
	return stream.Aggregate(windows, "summary", agg.Combine3(agg.Count[reading](), agg.Distinct(func(r reading) int64 { return r.N }),
		agg.Custom(agg.Accumulator[reading, []int64, []int64]{
			Add:    func(all []int64, r reading) []int64 { return append(all, r.N) },
			Merge:  func(a, b []int64) []int64 { return append(a, b...) },
			Result: func(all []int64) []int64 { return slices.Sorted(slices.Values(all)) },
		}), func(count, distinct int64, sorted []int64) summary { return summary{count, distinct, sorted} }))
}

// model keeps every window's values in a list, and looks at every window at every turn.
type model struct {
	rules
	watermark, now int64
	seen           map[sensor]int64
	windows        []*modelWindow
	panes          []pane
	late           []reading
}

type modelWindow struct {
	key                       sensor
	start, end, lastRow       int64
	values                    []int64
	fresh, memo, event, clock int64
	closed                    bool
	last                      string
}

func (m *model) window(key sensor, start, end, lastRow int64) *modelWindow {
	for _, w := range m.windows {
		if w.key == key && w.lastRow == lastRow && (!m.timed() || w.start == start && w.end == end) {
			w.start, w.end = min(w.start, start), max(w.end, end)
			return w
		}
	}
	m.windows = append(m.windows, &modelWindow{key: key, start: start, end: end, lastRow: lastRow, event: never, clock: never})
	return m.windows[len(m.windows)-1]
}

func (m *model) drop(w *modelWindow) {
	m.windows = slices.DeleteFunc(slices.Clone(m.windows), func(other *modelWindow) bool { return other == w })
}

func (m *model) expired(end int64) bool { return end-1+m.Lateness <= m.watermark }

func (m *model) assign(r reading, at int64) (windows []*modelWindow, late bool) {
	switch m.Shape {
	case "global":
		return []*modelWindow{m.window(r.Sensor, at, at+1, 0)}, false
	case "count":
		m.seen[r.Sensor]++
		for last := m.seen[r.Sensor]; last < m.seen[r.Sensor]+m.Size; last++ {
			if last%m.Step == 0 {
				windows = append(windows, m.window(r.Sensor, at, at+1, last))
			}
		}
		return windows, false
	case "session", "dynamic":
		return m.session(r, at)
	}
	for start := at - m.Size + 1; start <= at; start++ {
		for end := at + 1; end <= start+m.Size; end++ {
			cumulates := m.Shape == "cumulate" && start%m.Size == 0 && end%m.Step == 0
			if cumulates || m.Shape != "cumulate" && start%m.Step == 0 && end == start+m.Size {
				if late = true; !m.expired(end) {
					windows = append(windows, m.window(r.Sensor, start, end, 0))
				}
			}
		}
	}
	return windows, late && len(windows) == 0
}

func (m *model) session(r reading, at int64) (windows []*modelWindow, late bool) {
	end := at + m.Size
	if m.Shape == "dynamic" && r.Gap > 0 {
		end = at + r.Gap
	}
	merged := &modelWindow{key: r.Sensor, start: at, end: end, event: never, clock: never}
	first := never
	for _, w := range m.windows {
		if w.key == r.Sensor && w.start <= end && at <= w.end {
			merged.start, merged.end, merged.values = min(merged.start, w.start), max(merged.end, w.end), append(merged.values, w.values...)
			merged.fresh, merged.memo, merged.event, merged.clock = merged.fresh+w.fresh, merged.memo+w.memo, min(merged.event, w.event), min(merged.clock, w.clock)
			if w.start < first {
				first, merged.last = w.start, w.last
			}
			m.drop(w)
		}
	}
	if m.expired(merged.end) {
		return nil, true
	}
	m.windows = append(m.windows, merged)
	return []*modelWindow{merged}, false
}

func nextMultiple(after, of int64) int64 {
	for after++; after%of != 0; {
		after++
	}
	return after
}

func (m *model) send(r reading, at int64) {
	if m.ByClock {
		at = m.now
	}
	windows, late := m.assign(r, at)
	if late {
		m.late = append(m.late, r)
	}
	for _, w := range windows {
		w.values, w.fresh, w.closed = append(w.values, r.N), w.fresh+1, m.timed() && w.end-1 <= m.watermark
		switch {
		case w.closed:
			m.fire(w, true, true)
		case m.Shape == "count" && w.lastRow == m.seen[r.Sensor]:
			m.fire(w, true, false)
			m.drop(w)
		default:
			m.trigger(w, r, at)
		}
	}
}

func (m *model) trigger(w *modelWindow, r reading, at int64) {
	if m.EveryClock > 0 {
		w.clock = min(w.clock, nextMultiple(m.now, m.EveryClock))
	}
	if m.EveryEvent > 0 {
		w.event = min(w.event, nextMultiple(max(at, m.watermark+1), m.EveryEvent)-1)
	}
	if m.EveryRows > 0 && w.fresh >= m.EveryRows {
		m.fire(w, false, false)
	}
	if m.Own && r.N == 0 {
		w.clock = m.now + 5
	}
	if w.memo += r.N; m.Own && w.memo >= 12 {
		m.fire(w, false, false)
		w.memo, w.values = 0, nil
	}
}

func (m *model) fire(w *modelWindow, final, late bool) {
	if len(w.values) == 0 || w.fresh == 0 && !final {
		return
	}
	p := pane{Span: windowing.Span{StartMillis: w.start, EndMillis: w.end}, Key: w.key, Value: summarize(w.values), Final: final, Late: late}
	text := fmt.Sprint(p.Value)
	if m.timed() {
		text += fmt.Sprint(p.Span)
	}
	if !m.OnlyChanges || text != w.last {
		m.panes = append(m.panes, p)
	}
	if w.fresh, w.last = 0, text; m.Discard {
		w.values = nil
	}
}

func (m *model) tick() {
	for _, w := range m.windows {
		if w.clock <= m.now {
			w.clock = never
			m.fire(w, false, false)
		}
		if w.event <= m.watermark && m.watermark != never && (!m.timed() || w.event < w.end-1) {
			w.event = never
			m.fire(w, false, false)
		}
		over := m.timed() && w.end-1 <= m.watermark || m.Shape == "global" && m.watermark == never
		if over && !w.closed {
			m.fire(w, true, false)
			w.closed, w.event, w.clock = true, never, never
		}
		if over && m.expired(w.end) {
			m.drop(w)
		}
	}
}

func TestWindowsMatchANaiveModel(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 4))
		c := randomRules(r)
		t.Run(fmt.Sprintf("%d %+v", seed, c), func(t *testing.T) { compareWithModel(t, c, r) })
	}
}

func compareWithModel(t *testing.T, c rules, r *rand.Rand) {
	rig := streamtest.NewRig(t)
	in := streamtest.NewInput[reading](rig, "readings")
	panes := c.build(in.Stream())
	out := streamtest.NewOutput(rig, panes)
	var lateOut *streamtest.Output[reading]
	if c.LateOut {
		lateOut = streamtest.NewOutput(rig, lateReadings.Of(panes))
	}
	m, eventTime := &model{rules: c, watermark: -1 << 40, seen: map[sensor]int64{}}, int64(-30)
	for range 80 {
		switch r.IntN(12) {
		case 0, 1:
			eventTime += r.Int64N(12)
			in.Advance(time.Duration(eventTime) * ms)
			m.watermark = eventTime
		case 2, 3:
			m.now += r.Int64N(12)
			rig.AdvanceClock(time.Duration(m.now) * ms)
		case 4:
			rig.Checkpoint()
		case 5:
			rig.Rescale(1 + r.IntN(3))
		default:
			at, batch := eventTime+r.Int64N(40)-18, make([]reading, 1+r.IntN(4))
			for i := range batch {
				batch[i] = reading{sensor{r.IntN(2), r.IntN(2)}, r.Int64N(7), r.Int64N(15)}
				if c.ByClock {
					m.watermark = m.now - 1
				}
				m.send(batch[i], at)
			}
			in.Send(time.Duration(at)*ms, batch...)
		}
		if c.ByClock {
			m.watermark = m.now - 1
		}
		m.tick()
		out.Want(m.panes...)
		m.panes = nil
	}
	rig.End()
	m.watermark = never
	m.tick()
	out.Want(m.panes...)
	if c.LateOut {
		lateOut.Want(m.late...)
	} else if rig.DeadLetters() != len(m.late) {
		t.Errorf("%d dead letters, want %d", rig.DeadLetters(), len(m.late))
	}
	if size := rig.Checkpoint(); size > 0 && len(m.windows) == 0 {
		t.Errorf("every window has closed, and the snapshot has %d bytes", size)
	}
}
