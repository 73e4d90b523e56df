package sqltest

import (
	"fmt"
	"strings"
)

// relation is a random table or query. Its rows do not depend on the order in which its input comes.
type relation struct {
	text     string
	rows     int  // About how many it has, at most.
	distinct bool // No two of its times are the same.
}

func (r relation) isTable() bool { return !strings.Contains(r.text, "SELECT") }

// from returns it as something to put after FROM.
func (r relation) from(alias string) string {
	if r.isTable() {
		return r.text + " AS " + alias
	}
	return "(\n  " + strings.ReplaceAll(r.text, "\n", "\n  ") + ") AS " + alias
}

// untimed makes an ordinary column of an event time.
func untimed(time string) string { return "CAST(" + time + " AS TIMESTAMP(3))" }

// relation returns a query with at most so many steps above each table.
func (d dice) relation(depth int) relation {
	if depth <= 0 && d.chance(50) {
		return relation{text: "changing", rows: tableRows}
	}
	if depth <= 0 || d.chance(35) {
		return d.timed(depth)
	}
	steps := []func(int) relation{d.filter, d.group, d.group, d.groupingSets, d.join, d.join, d.subquery, d.subquery, d.scalarSubquery,
		d.setOperation, d.topN, d.topN, d.limit, d.deduplicate, d.unnest, d.shared, d.windowTopN, d.windowJoin, d.outerIntervalJoin,
		d.windowedRows, d.overChanges, d.lateral, d.threeWayJoin}
	return steps[d.IntN(len(steps))](depth - 1)
}

// pair returns two relations that are small enough to join.
func (d dice) pair(depth int, input func(int) relation) (l, r relation) {
	for {
		if l, r = input(depth), input(d.IntN(depth+1)); l.rows*r.rows <= 8*tableRows*tableRows {
			return l, r
		}
		depth = max(depth-1, 0)
	}
}

func (d dice) filter(depth int) relation { return d.filtered(d.relation(depth)) }

func (d dice) filtered(in relation) relation {
	in.text = fmt.Sprintf("SELECT %s\nFROM %s%s", d.list(d.passing(50, "t.ts"), "t"), in.from("t"), d.expand(d.oneOf("", "\nWHERE {bool}", "\nWHERE {bool} OR {bool}"), "t"))
	return in
}

// keyed replaces some of a selection's aggregates with keys, and returns those.
func (d dice) keyed(s *selection) (keys []string) {
	for i, key := range []string{d.oneOf("t.k", "t.k", "MOD(t.v, 3)"), "t.v", d.oneOf("t.s", "UPPER(t.s)"), "t.d", "t.f"} {
		if d.chance([]int{65, 10, 25, 10, 5}[i]) {
			s[i], keys = key, append(keys, key)
		}
	}
	return keys
}

// someRows keeps a batch from giving a row for no input, which a stream does not.
const someRows = "\nHAVING COUNT(*) > 0"

func (d dice) group(depth int) relation {
	in, s := d.relation(depth), aggregating(untimed("{extreme}(t.ts)"))
	clauses := someRows + d.expand(d.oneOf("", "", " AND {int of many} > 1"), "t")
	if keys := d.keyed(&s); keys != nil {
		clauses = "\nGROUP BY " + strings.Join(keys, ", ") + d.oneOf("", clauses)
	}
	return relation{text: fmt.Sprintf("SELECT %s\nFROM %s%s", d.list(s, "t"), in.from("t"), clauses), rows: min(in.rows, tableRows)}
}

func (d dice) groupingSets(depth int) relation {
	in, s := d.relation(depth), aggregating(untimed("{extreme}(t.ts)"))
	s[0], s[2], s[1] = "t.k", "t.s", d.oneOf(s[1], "GROUPING(t.k) + 2 * GROUPING(t.s)", "GROUPING(t.k, t.s)")
	sets := d.oneOf("ROLLUP (t.k, t.s)", "CUBE (t.k, t.s)", "GROUPING SETS ((t.k), (t.s))", "GROUPING SETS ((t.k, t.s), ())", "t.s, ROLLUP (t.k)")
	return relation{text: fmt.Sprintf("SELECT %s\nFROM %s\nGROUP BY %s%s", d.list(s, "t"), in.from("t"), sets, someRows), rows: 2 * tableRows}
}

func (d dice) equality() string {
	return d.oneOf("l.k = r.k", "l.k = r.k", "l.k = r.v", "l.s = r.s", "l.k = r.k AND l.s = r.s", "r.d = l.d", "l.k + 1 = r.k", "l.f = r.k",
		"(l.k IS NOT DISTINCT FROM r.k)")
}

func (d dice) residual() string {
	return d.expand(d.oneOf("", "", " AND {bool}", " AND l.v <= r.v"), "l", "r")
}

// joined selects from a join, and sometimes filters it.
func (d dice) joined(l, r relation, kind, condition, time string) relation {
	return relation{rows: max(l.rows*r.rows/5, l.rows+r.rows), text: fmt.Sprintf("SELECT %s\nFROM %s\n%s JOIN %s ON %s%s",
		d.list(d.passing(20, time), "l", "r"), l.from("l"), kind, r.from("r"), condition, d.expand(d.oneOf("", "", "", "\nWHERE {bool}"), "l", "r"))}
}

func (d dice) join(depth int) relation {
	l, r := d.pair(depth, d.relation)
	return d.joined(l, r, d.oneOf("INNER", "LEFT", "RIGHT", "FULL"), d.oneOf(d.equality(), d.equality(), d.equality(), "l.v < r.k - 2")+d.residual(), untimed("@.ts"))
}

func (d dice) subquery(depth int) relation {
	l, r := d.pair(depth, d.relation)
	var test string
	if not := d.oneOf("", "NOT "); d.chance(50) {
		test = fmt.Sprintf("%sEXISTS (SELECT 1 FROM %s WHERE %s%s)", not, r.from("r"), d.equality(), d.residual())
	} else {
		test = fmt.Sprintf("%s %sIN (SELECT %s FROM %s%s)", d.oneOf("l.k", "l.v"), not, d.oneOf("r.k", "r.v"), r.from("r"),
			d.expand(d.oneOf("", " WHERE {bool}", " WHERE r.k > 1 AND r.v > 3", " WHERE l.s = r.s"), "r"))
	}
	if d.chance(15) {
		s := d.passing(10, untimed("l.ts"))
		s[1] = "CASE (" + test + ") WHEN TRUE THEN 1 WHEN FALSE THEN 0 END"
		return relation{rows: l.rows, text: fmt.Sprintf("SELECT %s\nFROM %s", d.list(s, "l"), l.from("l"))}
	}
	return relation{rows: l.rows, text: fmt.Sprintf("SELECT %s\nFROM %s\nWHERE %s%s",
		d.list(d.passing(10, untimed("l.ts")), "l"), l.from("l"), d.expand(d.oneOf("", "", "", "{bool} AND ", "{bool} OR "), "l"), test)}
}

func (d dice) scalarSubquery(depth int) relation {
	l, r := d.pair(depth, d.relation)
	value := fmt.Sprintf("(SELECT %s FROM %s%s)", d.oneOf("MAX(r.v)", "MIN(r.k)", "SUM(r.k)", "COUNT(*)", "COUNT(r.v) + 1"), r.from("r"),
		d.oneOf("", " WHERE r.k = l.k", " WHERE r.s = l.s AND r.v > 0", " WHERE r.v < l.v", " WHERE r.k = l.k OR r.s = l.s"))
	s, where := d.passing(10, untimed("l.ts")), ""
	if d.chance(50) {
		s[1] = value
	} else {
		where = d.expand("\nWHERE l.v {order} ") + value
	}
	return relation{rows: l.rows, text: fmt.Sprintf("SELECT %s\nFROM %s%s", d.list(s, "l"), l.from("l"), where)}
}

func (d dice) setOperation(depth int) relation {
	// Few columns vary, so that the sides have rows in common.
	s := selection{"t.k", d.oneOf("1", "MOD(t.v, 2)"), d.oneOf("t.s", "NULL"), "0", "NULL", "TIMESTAMP '2024-01-01 00:00:00.123'"}
	l, r := d.relation(depth), d.relation(d.IntN(depth+1))
	return relation{rows: l.rows + r.rows, text: fmt.Sprintf("SELECT %s%s FROM %s\n%s%s\nSELECT %[2]s FROM %[6]s",
		d.oneOf("", "", "DISTINCT "), d.list(s, "t"), l.from("t"), d.oneOf("UNION", "INTERSECT", "EXCEPT"), d.oneOf("", " ALL"), r.from("t"))}
}

// ordering returns sort keys, and a selection that is the same for any rows that tie in them and in k.
func (d dice) ordering() (keys string, s selection) {
	var sorted []string
	s = selection{"t.k", "0", "NULL", "0", "0", "CAST(NULL AS TIMESTAMP(3))"}
	for _, i := range d.Perm(len(s))[:[]int{1, 2, len(s)}[d.IntN(3)]] {
		s[i] = "t." + columnNames[i]
		sorted = append(sorted, s[i]+d.oneOf("", " DESC", " DESC", " NULLS LAST", " DESC NULLS FIRST"))
	}
	s[len(s)-1] = untimed(s[len(s)-1])
	return strings.Join(sorted, ", "), s
}

func (d dice) topN(depth int) relation {
	in := d.relation(depth)
	return d.ranked(in.from("t"), "", min(in.rows, 2*tableRows))
}

// ranked keeps the first rows of each k, or of them all, and that within any windows.
func (d dice) ranked(from, windows string, rows int) relation {
	order, s := d.ordering()
	partition := windows + "t.k"
	if d.chance(25) {
		partition, order = strings.TrimSuffix(windows, ", "), order+", t.k"
	}
	if partition != "" {
		partition = "PARTITION BY " + partition + " "
	}
	if d.chance(50) {
		s[4] = "t.place"
	}
	if windows != "" {
		s[5] = "t.window_end"
	}
	return relation{rows: rows, text: fmt.Sprintf("SELECT %s\nFROM (SELECT t.*, %s() OVER (%sORDER BY %s) AS place FROM %s) AS t\nWHERE %s",
		d.list(s, "t"), d.oneOf("ROW_NUMBER", "ROW_NUMBER", "ROW_NUMBER", "RANK", "DENSE_RANK"), partition, order, from,
		d.oneOf("t.place = 1", "t.place <= 2", "t.place < 5", "t.place = 2", "t.place BETWEEN 2 AND 3"))}
}

func (d dice) limit(depth int) relation {
	order, s := d.ordering()
	return relation{rows: 8, text: fmt.Sprintf("SELECT %s FROM (SELECT * FROM %s\nORDER BY %s, t.k LIMIT %d%s) AS t",
		d.list(s, "t"), d.relation(depth).from("t"), order, 1+d.IntN(8), d.oneOf("", "", " OFFSET 2"))}
}

func (d dice) unnest(depth int) relation {
	in, s := d.relation(depth), d.passing(10, "t.ts")
	s[1] = "u.item"
	in.text = fmt.Sprintf("SELECT %s\nFROM %s CROSS JOIN UNNEST(ARRAY[t.v, CAST(%s AS BIGINT)]) AS u (item)", d.list(s, "t"), in.from("t"), d.expand("{int}", "t"))
	in.rows, in.distinct = 2*in.rows, false
	return in
}

// shared joins a query with itself, so that one step feeds two.
func (d dice) shared(depth int) relation {
	in, _ := d.pair(depth, d.relation)
	name := relation{text: fmt.Sprint("both", depth), rows: in.rows}
	out := d.joined(name, d.filtered(name), d.oneOf("INNER", "LEFT", "FULL"), "l.k = r.k AND l.v = r.v", untimed("@.ts"))
	out.text = fmt.Sprintf("WITH %s AS (SELECT * FROM %s)\n%s", name.text, in.from("t"), out.text)
	return out
}

// overChanges has an OVER that is not ordered by time.
func (d dice) overChanges(depth int) relation {
	in, _ := d.pair(depth, d.relation)
	s := d.passing(10, untimed("t.ts"))
	s[1] = d.oneOf("COUNT(*)", "COUNT({distinct}{int})", "SUM({int})", "{extreme}({int})") +
		fmt.Sprintf(" OVER (%s%s)", d.oneOf("PARTITION BY t.k", "PARTITION BY t.s", ""), d.oneOf("", " ORDER BY t.v", " ORDER BY t.d DESC"))
	return relation{rows: in.rows, text: fmt.Sprintf("SELECT %s\nFROM %s", d.list(s, "t"), in.from("t"))}
}

// lateral joins each row with a query that depends on it.
func (d dice) lateral(depth int) relation {
	l, r := d.pair(depth, d.relation)
	from := fmt.Sprintf("FROM %s WHERE %s", r.from("t"), d.oneOf("t.k = l.k", "t.v > l.v", "t.s = l.s AND t.v <> l.k"))
	if d.chance(50) {
		r.text = fmt.Sprintf("SELECT %s %s", d.list(aggregating(untimed("MAX(t.ts)")), "t"), from)
	} else {
		r.text = fmt.Sprintf("SELECT * %s ORDER BY t.v DESC, t.k, t.s, t.d, t.f, t.ts LIMIT 2", from)
	}
	out := d.joined(l, r, d.oneOf("INNER", "LEFT"), "TRUE", untimed("@.ts"))
	return relation{rows: 2 * l.rows, text: strings.Replace(out.text, " JOIN "+r.from("r"), " JOIN LATERAL "+r.from("r"), 1)}
}

// threeWayJoin gives the optimizer conditions to move past joins of several kinds.
func (d dice) threeWayJoin(int) relation {
	kind := func() string { return d.oneOf("INNER", "LEFT", "RIGHT", "FULL") }
	return relation{rows: 3 * tableRows, text: fmt.Sprintf("SELECT %s\nFROM %s %s JOIN %s ON l.k = r.k%s\n%s JOIN %s ON %s",
		d.list(d.passing(10, untimed("@.ts")), "l", "r", "t"), d.relation(0).from("l"), kind(), d.relation(0).from("r"), d.residual(), kind(),
		d.relation(0).from("t"), d.expand("t.v = "+d.oneOf("l.v", "r.v")+" AND {bool}\nWHERE {bool}", "l", "r", "t"))}
}
