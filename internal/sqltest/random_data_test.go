package sqltest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// Every random table, and every random query over them, has these columns, so that any can stand in for any other.
var (
	columnNames = []string{"k", "v", "s", "d", "f", "ts"}
	columnTypes = []string{"INT", "BIGINT", "STRING", "DECIMAL(18, 2)", "DOUBLE", "TIMESTAMP(3)"}
)

const (
	tableRows      = 24
	tickMillis     = 250 // Times are whole ticks, so that many lie on the edges of windows and intervals.
	disorderTicks  = 8
	firstRowMillis = 1_700_000_000_000
)

// dice make the choices for one query and its data.
type dice struct {
	*rand.Rand
	rows        int // About how many each table has.
	keys        int // How many values k has.
	nullPercent int
}

// newDice now and then chooses long tables, for a query of one step.
func newDice(random *rand.Rand, steps int) dice {
	d := dice{Rand: random, rows: tableRows, keys: 5, nullPercent: []int{0, 12, 12, 35}[random.IntN(4)]}
	if steps == 1 && d.chance(15) {
		d.rows, d.keys = 8*tableRows, 5+d.IntN(60)
	}
	return d
}

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d dice) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

// dataset is the same tables for Millrace and for DuckDB.
type dataset struct {
	files            map[string]string
	declared, loaded string
}

type record map[string]any

// dataset makes the tables: solo, whose times all differ; tied, whose times do not; changing, which is a changelog;
// and versions, which has the history of each key. Rows are out of order, and never late.
func (d dice) dataset() *dataset {
	set := &dataset{files: map[string]string{}}
	solo, tied := d.records(1), d.records(0)
	set.add("solo", "json", true, "", solo, d.deal(solo))
	set.add("tied", "json", true, "", tied, d.deal(tied))
	left, changes := d.changelog()
	set.add("changing", "debezium-json", false, "", left, [][]record{changes})
	versions := slices.DeleteFunc(d.records(1), func(r record) bool { return r["k"] == nil })
	slices.SortFunc(versions, func(a, b record) int { return strings.Compare(a["ts"].(string), b["ts"].(string)) })
	set.add("versions", "json", true, ", PRIMARY KEY (k) NOT ENFORCED", versions, [][]record{versions})
	return set
}

func (d dice) record(tick int) record {
	r := record{"k": d.IntN(d.keys), "v": d.IntN(12) - 3, "s": d.oneOf("", "a", "ab", "B", "b ", "é"), "d": float64(d.IntN(9)*35-70) / 100, "f": float64(d.IntN(8)) / 4}
	for _, name := range columnNames[:len(r)] {
		if d.chance(d.nullPercent) {
			r[name] = nil
		}
	}
	r["ts"] = clock(firstRowMillis + int64(tick)*tickMillis)
	return r
}

func (d dice) records(leastStep int) []record {
	count := d.rows/2 + d.IntN(d.rows/2)
	if d.chance(4) {
		count = d.IntN(2)
	}
	records, ticks := make([]record, count), make([]int, count)
	for i, tick := 0, d.IntN(4); i < count; i++ {
		if tick += leastStep + d.IntN(3); d.chance(6) {
			tick += 20
		}
		records[i], ticks[i] = d.record(tick), tick
	}
	for i := 0; i+2 < count; i += 3 {
		if ticks[i+2]-ticks[i] < disorderTicks {
			d.Shuffle(3, func(a, b int) { records[i+a], records[i+b] = records[i+b], records[i+a] })
		}
	}
	return records
}

func (d dice) deal(records []record) [][]record {
	files := make([][]record, 1+d.IntN(2))
	for _, r := range records {
		file := d.IntN(len(files))
		files[file] = append(files[file], r)
	}
	return files
}

// changelog returns Debezium's events, and the rows that they leave. Some rows are twins.
func (d dice) changelog() (left, events []record) {
	for tick := range d.rows + d.IntN(d.rows/2) {
		fresh := d.record(tick)
		if len(left) == 0 || d.chance(45) {
			left, events = append(left, fresh), append(events, record{"op": "c", "after": fresh})
			continue
		}
		at := d.IntN(len(left))
		switch old := left[at]; d.IntN(5) {
		case 0:
			left, events = append(left, old), append(events, record{"op": "c", "after": old})
		case 1, 2:
			left, events = slices.Delete(left, at, at+1), append(events, record{"op": "d", "before": old})
		default:
			changed := d.oneOf(columnNames...)
			left[at] = maps.Clone(old)
			left[at][changed] = fresh[changed]
			events = append(events, record{"op": "u", "before": old, "after": left[at]})
		}
	}
	return left, events
}

func (set *dataset) add(name, format string, timed bool, key string, rows []record, files [][]record) {
	var columns []string
	for i, column := range columnNames {
		columns = append(columns, column+" "+columnTypes[i])
	}
	schema, watermark := strings.Join(columns, ", "), ""
	if timed {
		watermark = ", WATERMARK FOR ts AS ts - " + lasting(disorderTicks)
	}
	set.declared += fmt.Sprintf("CREATE TABLE %s (%s%s%s)\nWITH ('connector' = 'filesystem', 'path' = '%[1]s', 'format' = '%[5]s');\n",
		name, schema, watermark, key, format)
	for i, records := range files {
		var text strings.Builder
		for _, r := range records {
			_ = json.NewEncoder(&text).Encode(r) // It cannot fail.
		}
		set.files[fmt.Sprintf("%s/%d.json", name, i)] = text.String()
	}
	set.loaded += fmt.Sprintf("CREATE OR REPLACE TABLE %s (%s);\n", name, schema)
	var tuples []string
	for _, r := range rows {
		var values []string
		for _, column := range columnNames {
			value, _ := json.Marshal(r[column])
			values = append(values, strings.ReplaceAll(string(value), `"`, "'"))
		}
		tuples = append(tuples, "("+strings.Join(values, ", ")+")")
	}
	if tuples != nil {
		set.loaded += fmt.Sprintf("INSERT INTO %s VALUES %s;\n", name, strings.Join(tuples, ", "))
	}
}
