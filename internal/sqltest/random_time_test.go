package sqltest

import (
	"fmt"
	"strings"
)

// timed returns a relation that only appends, and has an event time.
func (d dice) timed(depth int) relation {
	if depth <= 0 {
		name := d.oneOf("solo", "tied")
		return relation{text: name, rows: tableRows, distinct: name == "solo"}
	}
	filter := func(depth int) relation { return d.filtered(d.timed(depth)) }
	steps := []func(int) relation{filter, d.unionAll, d.windowGroup, d.windowGroup, d.windowGroup, d.intervalJoin, d.intervalJoin, d.temporalJoin,
		d.lookupJoin, d.over, d.over, d.pattern}
	return steps[d.IntN(len(steps))](depth - 1)
}

func (d dice) unionAll(depth int) relation {
	l, r := d.timed(depth), d.timed(d.IntN(depth+1))
	return relation{text: fmt.Sprintf("SELECT * FROM %s\nUNION ALL\nSELECT * FROM %s", l.from("t"), r.from("t")), rows: l.rows + r.rows}
}

// windowing is a call of a window function, and DuckDB's way to add the same bounds. Each has a %s for the input.
type windowing struct {
	call, bounded string
	copies        int  // How many windows a row can be in.
	byKey         bool // It is a session for each k.
}

func (w windowing) over(in relation) relation {
	input := "TABLE " + in.text
	if !in.isTable() {
		input = strings.TrimSuffix(in.from("t"), " AS t")
	}
	const bounds = "SELECT k, v, s, d, f, ts, epoch_ms(opens) AS window_start, epoch_ms(closes) AS window_end, epoch_ms(closes - 1) AS window_time"
	return relation{rows: in.rows * w.copies, text: fmt.Sprintf("«SELECT * FROM TABLE(%s)¦%s FROM (%s)»", fmt.Sprintf(w.call, input), bounds,
		fmt.Sprintf(w.bounded, "(SELECT *, epoch_ms(ts) AS ms FROM "+in.from("t")+")"))}
}

func (d dice) fixedWindow() windowing {
	step, copies, offset := 2+d.IntN(8), 2+d.IntN(2), d.IntN(2)
	arguments := fmt.Sprintf("(%%s, DESCRIPTOR(ts), %s, %s%s)", lasting(step), lasting(copies*step), strings.Repeat(", "+lasting(offset), offset))
	floor := func(ticks int) string {
		return fmt.Sprintf("(ms - MOD(ms - %d, %d))", offset*tickMillis, ticks*tickMillis)
	}
	stepMillis := step * tickMillis
	switch d.IntN(3) {
	case 0:
		return windowing{call: "HOP" + arguments, copies: copies, bounded: fmt.Sprintf(
			"SELECT *, %s - n * %d AS opens, opens + %d AS closes FROM %%s, range(%d) AS hops (n)", floor(step), stepMillis, copies*stepMillis, copies)}
	case 1:
		return windowing{call: "CUMULATE" + arguments, copies: copies, bounded: fmt.Sprintf(
			"SELECT *, %s AS opens, opens + (n + 1) * %d AS closes FROM %%s, range(%d) AS steps (n) WHERE ms < closes", floor(copies*step), stepMillis, copies)}
	}
	return windowing{call: "TUMBLE" + strings.Replace(arguments, ", "+lasting(copies*step), "", 1), copies: 1, bounded: fmt.Sprintf(
		"SELECT *, %s AS opens, opens + %d AS closes FROM %%s", floor(step), stepMillis)}
}

func (d dice) sessionWindow() windowing {
	gap, partition := 1+d.IntN(8), d.oneOf("PARTITION BY k", "PARTITION BY k", "")
	return windowing{call: fmt.Sprintf("SESSION(%%s %s, DESCRIPTOR(ts), %s)", partition, lasting(gap)), copies: 1, byKey: partition != "", bounded: fmt.Sprintf(`
		SELECT *, MIN(ms) OVER run AS opens, MAX(ms) OVER run + %[1]d AS closes FROM (
			SELECT *, COUNT(*) FILTER (WHERE pause > %[1]d) OVER (%[2]s ORDER BY ms) AS number FROM (
				SELECT *, ms - LAG(ms) OVER (%[2]s ORDER BY ms) AS pause FROM %%s))
		WINDOW run AS (PARTITION BY number%[3]s)`, gap*tickMillis, partition, strings.Replace(partition, "PARTITION BY", ",", 1))}
}

func (d dice) windowGroup(depth int) relation {
	w, s, keys := d.fixedWindow(), aggregating("t.window_time"), []string(nil)
	if d.chance(70) {
		keys = d.keyed(&s)
	} else if w = d.sessionWindow(); w.byKey {
		s[0], keys = "t.k", []string{"t.k"}
	}
	if d.chance(30) {
		s[3] = "EXTRACT(SECOND FROM t.window_start)"
	}
	in := w.over(d.timed(depth))
	return relation{rows: min(in.rows, 3*tableRows), text: fmt.Sprintf("SELECT %s\nFROM %s\nGROUP BY %s",
		d.list(s, "t"), in.from("t"), strings.Join(append(keys, "t.window_start, t.window_end, t.window_time"), ", "))}
}

func (d dice) windowTopN(depth int) relation {
	in := d.fixedWindow().over(d.timed(depth))
	return d.ranked(in.from("t"), "t.window_start, t.window_end, ", in.rows)
}

func (d dice) windowJoin(depth int) relation {
	const sameWindow = "l.window_start = r.window_start AND l.window_end = r.window_end AND "
	w := d.fixedWindow()
	l, r := d.pair(depth, d.timed)
	rows, condition := l.rows*r.rows/8, sameWindow+d.equality()+d.residual()
	if l, r = w.over(l), w.over(r); d.chance(30) {
		return relation{rows: l.rows, text: fmt.Sprintf("SELECT %s\nFROM %s\nWHERE %sEXISTS (SELECT 1 FROM %s WHERE %s)",
			d.list(d.passing(10, "l.window_end"), "l"), l.from("l"), d.oneOf("", "NOT "), r.from("r"), condition)}
	}
	return relation{rows: rows, text: d.joined(l, r, d.oneOf("INNER", "LEFT", "RIGHT", "FULL"), condition, "@.window_end").text}
}

func (d dice) nearInTime() string {
	before, after := lasting(d.IntN(8)), lasting(1+d.IntN(8))
	return d.equality() + d.residual() + " AND " + d.oneOf(fmt.Sprintf("r.ts BETWEEN l.ts - %s AND l.ts + %s", before, after),
		fmt.Sprintf("l.ts > r.ts - %s AND l.ts < r.ts + %s", before, after), fmt.Sprintf("r.ts >= l.ts + %s AND r.ts - %s <= l.ts", lasting(1), after))
}

func (d dice) intervalJoin(depth int) relation {
	l, r := d.pair(depth, d.timed)
	kind, time := "INNER", "@.ts"
	if d.chance(40) {
		kind, time = "LEFT", "l.ts"
	}
	return relation{text: d.joined(l, r, kind, d.nearInTime(), time).text, rows: l.rows + l.rows*r.rows/tableRows}
}

func (d dice) outerIntervalJoin(depth int) relation {
	l, r := d.pair(depth, d.timed)
	return d.joined(l, r, d.oneOf("RIGHT", "FULL"), d.nearInTime(), untimed("@.ts"))
}

func (d dice) temporalJoin(depth int) relation {
	in := d.timed(depth)
	in.text = fmt.Sprintf("SELECT %s\nFROM %s\n«¦ASOF »%sJOIN versions «FOR SYSTEM_TIME AS OF l.ts ¦»AS r ON l.k = r.k«¦ AND l.ts >= r.ts»%s",
		d.list(d.passing(20, "l.ts"), "l", "r"), in.from("l"), d.oneOf("", "LEFT "), d.expand(d.oneOf("", "\nWHERE {bool}"), "l", "r"))
	return in
}

func (d dice) lookupJoin(depth int) relation {
	in, _ := d.pair(depth, d.timed)
	table := relation{text: "tied« FOR SYSTEM_TIME AS OF PROCTIME()¦»", rows: tableRows}
	return d.joined(in, table, d.oneOf("INNER", "LEFT"), d.oneOf("l.k = r.k", "l.s = r.s AND r.v = l.k")+d.residual(), "l.ts")
}

// over uses frames that count rows only where no times tie.
func (d dice) over(depth int) relation {
	in := d.timed(depth)
	frames := []string{"", " RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW", " RANGE BETWEEN " + lasting(1+d.IntN(12)) + " PRECEDING AND CURRENT ROW"}
	if in.distinct {
		frames = append(frames, " ROWS UNBOUNDED PRECEDING", d.expand(" ROWS BETWEEN {digit} PRECEDING AND "+d.oneOf("CURRENT ROW", "1 PRECEDING", "2 FOLLOWING")))
	}
	frame, s := d.oneOf(frames...), d.passing(0, "t.ts")
	over := fmt.Sprintf(" OVER (%sORDER BY t.ts%s)", d.oneOf("PARTITION BY t.k ", "PARTITION BY t.k ", "PARTITION BY t.s, t.k ", ""), frame)
	s[1] = d.oneOf("COUNT(*)", "COUNT({distinct}{int})", "SUM({distinct}{int})", "{extreme}({int})") + over
	s[2] = d.oneOf(s[2], "{extreme}({text})"+over)
	s[3] = d.oneOf(s[3], "SUM({decimal})"+over)
	if in.distinct && frame == "" {
		s[4] = d.oneOf("LAG({double})", "LAG(t.v, 2)", "LAG(t.v, 1, 7)", "LEAD(t.k)", "LEAD(t.v, 2, t.k)", "ROW_NUMBER()") + over
	} else if frame == "" {
		s[4] = d.oneOf("RANK()", "DENSE_RANK()") + over
	}
	in.text = fmt.Sprintf("SELECT %s\nFROM %s", d.list(s, "t"), in.from("t"))
	return in
}

// deduplicate keeps each key's first or last row. Where times can tie, only the key and the time are selected.
func (d dice) deduplicate(depth int) relation {
	in, s := d.timed(depth), selection{"t.k", "1", "NULL", "0", "0", untimed("t.ts")}
	if in.distinct {
		s = d.passing(10, untimed("t.ts"))
	}
	return relation{rows: tableRows, text: fmt.Sprintf("SELECT %s\nFROM (SELECT t.*, ROW_NUMBER() OVER (PARTITION BY t.k%s ORDER BY t.ts%s) AS place FROM %s) AS t\nWHERE t.place = 1",
		d.list(s, "t"), d.oneOf("", ", t.s"), d.oneOf("", " DESC"), in.from("t"))}
}

// pattern finds a row and the next of its key, which DuckDB can do with LAG.
func (d dice) pattern(int) relation {
	within, order := lasting(4+d.IntN(40)), d.expand("{order}")
	return relation{rows: tableRows, distinct: true, text: fmt.Sprintf(`«SELECT * FROM solo MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts
MEASURES B.v AS v, A.s AS s, B.d AS d, B.f AS f, MATCH_ROWTIME() AS ts
PATTERN (A B) WITHIN %[1]s DEFINE B AS B.v %[2]s A.v)¦SELECT k, v, LAG(s) OVER w AS s, d, f, ts FROM solo
WINDOW w AS (PARTITION BY k ORDER BY ts) QUALIFY v %[2]s LAG(v) OVER w AND ts < LAG(ts) OVER w + %[1]s»`, within, order)}
}

// windowedRows reads the bounds of windows as ordinary columns, which later steps can group or join by.
func (d dice) windowedRows(depth int) relation {
	w := d.fixedWindow()
	if d.chance(30) {
		w = d.sessionWindow()
	}
	in := w.over(d.timed(depth))
	if d.chance(50) {
		return relation{rows: in.rows, text: fmt.Sprintf("SELECT %s\nFROM %s\nGROUP BY t.window_start", d.list(aggregating(untimed("t.window_start")), "t"), in.from("t"))}
	}
	return relation{rows: in.rows, text: fmt.Sprintf("SELECT %s\nFROM %s", d.list(d.passing(20, d.oneOf("t.window_start", "t.window_end")), "t"), in.from("t"))}
}
