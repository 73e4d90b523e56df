package cli

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// edit is a change to a script, made between two runs. The tables t and u have (ts, k, v), and c has changes by k.
type edit struct {
	name, script string
	changes      []string // Old and new text in turn.
	// want is what the folders a and b add up to in the end, or else refused is part of the refusal.
	want, refused string
}

const editedTables = `
CREATE TABLE t (ts TIMESTAMP(3), k STRING, v INT, WATERMARK FOR ts AS ts) WITH ('connector' = 'filesystem', 'path' = 't', 'format' = 'csv', 'csv.null-literal' = '-');
CREATE TABLE u (ts TIMESTAMP(3), k STRING, v INT, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND) WITH ('connector' = 'filesystem', 'path' = 'u', 'format' = 'csv');
CREATE TABLE c (k STRING, v INT) WITH ('connector' = 'filesystem', 'path' = 'c', 'format' = 'debezium-json');
`

// editedInput is what each table gets before an edit, and then after it.
var editedInput = [2]map[string]string{{
	"t": "2026-01-01 00:00:01,a,1\n2026-01-01 00:00:02,a,2\n2026-01-01 00:00:03,quiet,10\n2026-01-01 00:00:04,-,5\n",
	"c": `{"op":"c","after":{"k":"a","v":1}}` + "\n" + `{"op":"c","after":{"k":"quiet","v":10}}` + "\n",
}, {
	"t": "2026-01-01 00:00:05,a,4\n2026-01-01 00:02:00,z,100\n",
	"u": "2026-01-01 00:00:06,a,20\n2026-01-01 00:02:00,z,1\n",
	"c": `{"op":"u","before":{"k":"a","v":1},"after":{"k":"a","v":2}}` + "\n",
}}

// into declares a table in the folder a or b. A mode of "keyed" takes upserts by the first column.
func into(name, mode, columns string) string {
	if mode == "keyed" {
		mode, columns = "update", fmt.Sprintf("%s, PRIMARY KEY (%s) NOT ENFORCED", columns, strings.Fields(columns)[0])
	}
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH ('connector' = 'filesystem', 'path' = '%[1]s', 'format' = 'json', 'output-mode' = '%[3]s');\n", name, columns, mode)
}

func together(inserts ...string) string {
	return "EXECUTE STATEMENT SET BEGIN " + strings.Join(inserts, "; ") + "; END"
}

const (
	pair       = "k STRING, n INT"
	sumIntoA   = "INSERT INTO a SELECT k, SUM(v) FROM t WHERE k IS NOT NULL GROUP BY k"
	windowed   = "INSERT INTO a SELECT k, SUM(v) FROM TABLE(TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end, k"
	unchanged  = "a: a,7 quiet,10 z,100"
	totalsView = "CREATE VIEW totals AS SELECT k, SUM(v) AS n FROM t WHERE k IS NOT NULL GROUP BY k;\n"
)

func editsAfterAnAggregate(mode string) []edit {
	script := into("a", mode, pair) + sumIntoA
	edits := []edit{
		{name: "a formula", changes: []string{"SUM(v)", "SUM(v) * 2"}, want: "a: a,14 quiet,20 z,200"},
		{name: "a HAVING", changes: []string{"GROUP BY k", "GROUP BY k HAVING SUM(v) < 10"}, want: "a: a,7"},
		{name: "a HAVING on the key", changes: []string{"GROUP BY k", "GROUP BY k HAVING k <> 'quiet'"}, want: "a: a,7 z,100"},
		{name: "no HAVING", script: script + " HAVING SUM(v) < 5", changes: []string{" HAVING SUM(v) < 5", ""}, want: unchanged},
		{name: "another key for the rows", changes: []string{"SELECT k,", "SELECT UPPER(k),"}, want: "a: A,7 QUIET,10 Z,100"},
		{name: "a filter and the path", changes: []string{"NOT NULL GROUP", "NOT NULL AND v < 50 GROUP", "'path' = 'a'", "'path' = 'b'"},
			want: "a: a,3 quiet,10; b: a,7 quiet,10"},
		{name: "the table's name", changes: []string{"TABLE a", "TABLE renamed", "INTO a", "INTO renamed"}, want: unchanged},
		{name: "another sink", script: into("a", mode, pair) + into("b", mode, pair) + totalsView + together("INSERT INTO a SELECT * FROM totals"),
			changes: []string{"; END", "; INSERT INTO b SELECT k, -n FROM totals; END"}, want: unchanged + "; b: a,-7 quiet,-10 z,-100"},
		{name: "another sink after a union", script: into("a", mode, pair) + into("b", mode, pair) + totalsView +
			"CREATE VIEW twice AS SELECT * FROM totals UNION ALL SELECT UPPER(k), MAX(v) FROM t WHERE k = 'a' GROUP BY k;" + together("INSERT INTO a SELECT * FROM twice"),
			changes: []string{"; END", "; INSERT INTO b SELECT * FROM twice; END"}, want: "a: A,4 a,7 quiet,10 z,100; b: A,4 a,7 quiet,10 z,100"},
		{name: "a filter before a second aggregate", script: into("a", mode, pair) + totalsView + "INSERT INTO a SELECT 'all', SUM(n) FROM totals WHERE n > 5",
			changes: []string{"n > 5", "n < 9"}, want: "a: all,7"},
		{name: "a column", changes: []string{"n INT", "n INT, m INT", "SUM(v)", "SUM(v), -SUM(v)", "GROUP BY k", "GROUP BY k HAVING SUM(v) <> 10"}, want: "a: a,7,-7 z,100,-100"},
	}
	for i := range edits {
		edits[i].name, edits[i].script = mode+", "+edits[i].name, cmp.Or(edits[i].script, script)
	}
	if mode == "update" {
		edits[len(edits)-1].refused = "write the new result to another place"
	}
	return edits
}

func otherEdits() []edit {
	sum, three := into("a", "update", pair)+sumIntoA, into("a", "update", "k STRING, n INT, m INT")
	twins := into("a", "update", pair) + into("b", "update", pair) +
		together("INSERT INTO a SELECT k, SUM(v) FROM t WHERE v < 5 GROUP BY k", "INSERT INTO b SELECT k, SUM(v) FROM t WHERE v > 5 GROUP BY k")
	windows := into("a", "append", pair) + "CREATE VIEW s AS SELECT * FROM t WHERE k IS NOT NULL;" + windowed
	const ttl = "SET 'table.exec.state.ttl' = '1 h';"
	return []edit{
		{name: "an added source", script: sum, changes: []string{"FROM t", "FROM (SELECT * FROM t UNION ALL SELECT * FROM u)"}, want: "a: a,27 quiet,10 z,101"},
		{name: "an added source that comes first", script: sum, changes: []string{"FROM t", "FROM (SELECT * FROM u UNION ALL SELECT * FROM t)"}, want: "a: a,27 quiet,10 z,101"},
		{name: "an added source under windows", script: windows, changes: []string{"NOT NULL;", "NOT NULL UNION ALL SELECT * FROM u;"}, want: "a: a,27 quiet,10"},
		{name: "a watermark's delay", script: windows, changes: []string{"ts AS ts)", "ts AS ts - INTERVAL '5' SECOND)"}, want: "a: a,7 quiet,10"},
		{name: "a filter and a formula round windows", script: windows, changes: []string{"NOT NULL", "NOT NULL AND v <> 4", "SUM(v)", "-SUM(v)"}, want: "a: a,-3 quiet,-10"},
		{name: "a window's size", script: windows, changes: []string{"'1' MINUTE", "'2' MINUTE"}, refused: "- aggregate (SUM(v)) by (k) in "},
		{name: "a source's name", script: sum, changes: []string{"TABLE t ", "TABLE events ", "FROM t", "FROM events"}, want: unchanged},
		{name: "a source's column and options", script: sum, changes: []string{"v INT, WATERMARK FOR ts AS ts)", "v INT, w AS v + 1, f STRING METADATA FROM 'file.name' VIRTUAL, WATERMARK FOR ts AS ts)",
			"'path' = 't',", "'path' = 't', 'source.monitor-interval' = '1 s', 'on-error' = 'dead-letter',", "NOT NULL", "NOT NULL AND f <> ''"}, want: unchanged},
		{name: "a source's path", script: sum, changes: []string{"'path' = 't'", "'path' = 'u'"}, refused: "- the position in t"},
		{name: "aliases", script: into("a", "update", pair) + "INSERT INTO a SELECT who, SUM(cost) AS spent FROM (SELECT k AS who, v AS cost FROM t) AS x WHERE who IS NOT NULL GROUP BY who",
			changes: []string{"who", "person", "cost", "price", "spent", "paid", "AS x", "AS y"}, want: unchanged},
		{name: "what an alias of the key stands for", script: into("a", "update", pair) + "INSERT INTO a SELECT who, SUM(v) FROM (SELECT UPPER(k) AS who, v FROM t) GROUP BY who",
			changes: []string{"UPPER", "LOWER"}, refused: "its key now stands for something else"},
		{name: "the formula under a sum", script: into("a", "update", pair) + "INSERT INTO a SELECT k, SUM(cost) FROM (SELECT k, v + 0 * v AS cost FROM t WHERE k < 'z') GROUP BY k",
			changes: []string{"0 * v", "1 * v"}, want: "a: a,11 quiet,10"},
		{name: "the order of aggregates", script: into("a", "complete", "k STRING, n INT, m INT") + "INSERT INTO a SELECT k, SUM(v), MAX(v) FROM t WHERE k < 'z' GROUP BY k, CHAR_LENGTH(k)",
			changes: []string{"SUM(v), MAX(v)", "MAX(v), SUM(v)", "k, CHAR_LENGTH(k)", "CHAR_LENGTH(k), k"}, want: "a: a,4,7 quiet,10,10"},
		{name: "an added aggregate", script: three + "INSERT INTO a SELECT k, SUM(v), 0 FROM t GROUP BY k", changes: []string{", 0 ", ", MAX(v) "}, refused: "+ aggregate (MAX(v), SUM(v)) by (k)"},
		{name: "what is summed", script: sum, changes: []string{"SUM(v)", "SUM(v * 2)"}, refused: "- aggregate (SUM(v)) by (k)"},
		{name: "the key", script: sum, changes: []string{"SELECT k", "SELECT UPPER(k)", "BY k", "BY UPPER(k)"}, refused: "- aggregate (SUM(v)) by (k)"},
		{name: "the filter of one twin", script: twins, changes: []string{"v < 5", "v < 500"}, want: "a: a,7 z,100; b: quiet,10 z,100"},
		{name: "the filters of both twins", script: twins, changes: []string{"v < 5", "v < 4", "v > 5", "v > 3"}, want: "a: a,3; b: a,4 quiet,10 z,100"},
		{name: "a twin that takes the other's filter", script: twins, changes: []string{"v < 5", "v > 5", "v > 5", "v > 6"}, refused: "- aggregate (SUM(v))"},
		{name: "an added twin", script: into("b", "update", pair) + into("a", "update", pair) + together(sumIntoA),
			changes: []string{"BEGIN", "BEGIN INSERT INTO b SELECT k, SUM(v) FROM t WHERE v < 5 GROUP BY k;"}, want: unchanged + "; b: a,4"},
		{name: "a formula after a Top-N", script: into("a", "update", pair) + "INSERT INTO a SELECT k, v + 0 * v FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY v DESC) AS r FROM t) WHERE r <= 2",
			changes: []string{"0 * v", "1 * v"}, want: "a: quiet,20 z,200"},
		{name: "a formula after an outer join", script: three + "INSERT INTO a SELECT t.k, t.v + 1, u.v FROM t LEFT JOIN u ON t.k = u.k",
			changes: []string{"+ 1", "+ 2"}, want: "a: a,3,20 a,4,20 a,6,20 null,7,null quiet,12,null z,102,1"},
		{name: "a filter between two aggregates and their join", script: three + totalsView +
			"INSERT INTO a SELECT x.k, n, m FROM totals AS x JOIN (SELECT k, MAX(v) AS m FROM t GROUP BY k) AS y ON x.k = y.k WHERE n < 10",
			changes: []string{"n < 10", "n < 11"}, want: "a: a,7,4 quiet,10,10"},
		{name: "a filter between an aggregate and its join with a stream", script: three + totalsView + "INSERT INTO a SELECT t.k, n, v FROM totals JOIN t ON t.k = totals.k WHERE n < 10",
			changes: []string{"n < 10", "n < 11"}, refused: "cannot be made again"},
		{name: "a filter on changes that are not kept", script: into("a", "complete", pair) + "INSERT INTO a SELECT k, SUM(v) FROM c WHERE v < 5 GROUP BY k",
			changes: []string{"v < 5", "v < 50"}, refused: "cannot be made again"},
		{name: "a formula after an aggregate of changes", script: into("a", "update", pair) + "INSERT INTO a SELECT k, SUM(v) FROM c GROUP BY k",
			changes: []string{"SUM(v)", "-SUM(v)"}, want: "a: a,-2 quiet,-10"},
		{name: "the path of upserts that come straight from changes", script: into("a", "keyed", pair) + "INSERT INTO a SELECT * FROM c",
			changes: []string{"'path' = 'a'", "'path' = 'b'"}, want: "a: a,1 quiet,10; b: a,2 quiet,10"},
		{name: "the name of a whole table of inserts", script: into("a", "complete", pair) + "INSERT INTO a SELECT k, v FROM t WHERE v > 3 AND k <> ''",
			changes: []string{"TABLE a", "TABLE b", "INTO a", "INTO b", "'path' = 'a'", "'path' = 'b'"}, want: "a: quiet,10; b: a,4 quiet,10 z,100"},
		{name: "the zone of a formula after an aggregate", script: "SET 'table.local-time-zone' = 'UTC';" + into("a", "update", pair) + totalsView +
			"INSERT INTO a SELECT FROM_UNIXTIME(n * 60, 'HH'), SUM(n) FROM totals GROUP BY FROM_UNIXTIME(n * 60, 'HH')",
			changes: []string{"'UTC'", "'GMT+02:00'"}, want: "a: 02,17 03,100"},
		{name: "an added time to live", script: sum, changes: []string{"INSERT", ttl + "INSERT"}, want: unchanged},
		{name: "a formula after state that expires", script: ttl + sum, changes: []string{"SUM(v)", "-SUM(v)"}, refused: "cannot be made again"},
	}
}

func TestEditsAreRightOrRefused(t *testing.T) {
	for _, e := range slices.Concat(editsAfterAnAggregate("complete"), editsAfterAnAggregate("update"), editsAfterAnAggregate("keyed"), otherEdits()) {
		t.Run(e.name, func(t *testing.T) {
			f, script := newFolder(t), editedTables+e.script
			feed := func(round int) {
				for _, table := range []string{"t", "u", "c"} {
					f.write(fmt.Sprint(table, "/", round), editedInput[round][table])
				}
			}
			f.write("job.sql", script)
			feed(0)
			f.run(0, "--once", "--parallelism", "2")
			f.write("job.sql", strings.NewReplacer(e.changes...).Replace(script))
			if e.refused != "" {
				wantText(t, &f.run(exitFailed, "--once").Err, "would lose saved state", e.refused)
				return
			}
			f.run(0, "--once", "--parallelism", "3")
			feed(1)
			f.run(0, "--once", "--parallelism", "1")
			var got []string
			for _, name := range []string{"a", "b"} {
				if rows := f.table(name, strings.Contains(script, "PRIMARY KEY")); len(rows) > 0 {
					got = append(got, name+": "+strings.Join(rows, " "))
				}
			}
			if strings.Join(got, "; ") != e.want {
				t.Errorf("the tables are\n%s, want\n%s", strings.Join(got, "; "), e.want)
			}
		})
	}
}

var (
	changeField = regexp.MustCompile(`"_op":"(..)",?`)
	punctuation = regexp.MustCompile(`"\w+":|["{}]|,}`)
)

// table returns the rows that the changes in a folder leave, in order. No change may retract a row that is not there.
func (f folder) table(name string, keyed bool) (rows []string) {
	byKey := map[string]string{}
	for _, path := range testkit.Published(filepath.Join(f.dir, name)) {
		for line := range strings.FieldsSeq(testkit.ReadFile(f, path)) {
			row, retracts := punctuation.ReplaceAllString(changeField.ReplaceAllString(line, ""), ""), strings.Contains(line, `"_op":"-`)
			switch key, _, _ := strings.Cut(row, ","); {
			case keyed && retracts:
				delete(byKey, key)
			case keyed:
				byKey[key] = row
			case !retracts:
				rows = append(rows, row)
			case !slices.Contains(rows, row):
				f.Fatalf("%s retracts a row that is not there", line)
			default:
				rows = slices.Delete(rows, slices.Index(rows, row), slices.Index(rows, row)+1)
			}
		}
	}
	return slices.Sorted(slices.Values(slices.AppendSeq(rows, maps.Values(byKey))))
}
