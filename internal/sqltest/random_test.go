package sqltest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/millrace-engine/millrace/actors"
)

var (
	queries = flag.Int("queries", 0, "how many random queries to run (default: 300, or 2,000 against DuckDB)")
	python  = flag.String("duckdb", "", "a Python that has duckdb, whose answers to the random queries must then be the same")
)

// randomCase is a random query with its data. A failure shows it as a file for testdata.
type randomCase struct {
	*dataset
	query string
}

func newRandomCase(number int) randomCase {
	steps := 1 + number%3
	d := newDice(rand.New(rand.NewPCG(*seed, uint64(number))), steps)
	return randomCase{d.dataset(), d.relation(steps).text}
}

func (c randomCase) script() string { return spell(c.declared+c.query, forMillrace) + ";\n" }

func (c randomCase) String() string {
	archive := txtar.Archive{Files: []txtar.File{{Name: "job.sql", Data: []byte(c.script())}}}
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		if table, _, _ := strings.Cut(name, "/"); strings.Contains(c.query, table) {
			archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(c.files[name])})
		}
	}
	return string(txtar.Format(&archive))
}

// TestRandomQueries finds that batch mode, a stream and a stream with restores leave the same table.
func TestRandomQueries(t *testing.T) {
	count := 300
	if *python != "" {
		count = 2000
	}
	cases := make([]randomCase, cmp.Or(*queries, count))
	for number := range cases {
		cases[number] = newRandomCase(number)
	}
	var theirs []duckAnswer
	if *python != "" {
		theirs = askDuckDB(t, cases)
	}
	for number, c := range cases {
		t.Run(strconv.Itoa(number), func(t *testing.T) {
			t.Parallel()
			defer func() {
				if t.Failed() {
					t.Logf("the case, of -seed %d:\n%s", *seed, c)
				}
			}()
			want := c.check(t, number)
			if theirs == nil {
				return
			}
			if theirs[number].Error != "" {
				t.Fatalf("DuckDB: %s\n%s", theirs[number].Error, spell(c.query, forDuckDB))
			}
			compare(t, "rows in batch mode, against DuckDB", want, expectation{}.apply(t, theirs[number].Rows))
		})
	}
}

const batchMode = "SET 'execution.runtime-mode' = 'batch';"

// check returns the table that every way of running the case leaves.
func (c randomCase) check(t *testing.T, number int) []string {
	table := func(w way, settings string) []string {
		r := newRun(t, w, c.files, *seed+uint64(number))
		if err := r.execute(settings + c.script()); err != nil {
			t.Fatalf("%s: %v", w.name, err)
		}
		compare(t, "dead letters in "+w.name, deadLetters(t, r), nil)
		return expectation{appendOnly: settings != ""}.apply(t, r.changelog.String())
	}
	want := table(way{name: "batch mode", parallelism: 1 + number%2}, batchMode)
	if number%4 == 0 {
		w := way{name: "on disk", parallelism: 2, tuning: onDisk(number, 100), stops: number / 4 % 2}
		compare(t, "rows of a stream on disk", table(w, ""), want)
		compare(t, "rows in batch mode on disk", table(w, batchMode), want)
	}
	for _, w := range []way{
		{name: "a stream", parallelism: 1 + number%4, tuning: []actors.Tuning{{}, {ChunkBytes: 5, BatchRows: 1}, {ChunkBytes: 300, BatchRows: 3}, {ChunkBytes: 5}, {BatchRows: 7}}[number%5]},
		{name: "a stream with restores", parallelism: 2, tuning: actors.Tuning{ChunkBytes: 200}, stops: 2},
	} {
		compare(t, "rows in "+w.name+", against batch mode", table(w, ""), want)
	}
	return want
}

type duckAnswer struct{ Rows, Error string }

const duckProgram = `
import duckdb, json, sys
db = duckdb.connect(config={"threads": 1, "default_null_order": "nulls_first_on_asc_last_on_desc",
    "disabled_optimizers": "top_n_window_elimination"}) # It fails on some of these queries.
def answer(script):
    try:
        return {"Rows": "\n".join(row for row, in db.execute(script).fetchall())}
    except duckdb.Error as error:
        return {"Error": str(error)}
json.dump([answer(script) for script in json.load(sys.stdin)], sys.stdout)
`

func askDuckDB(t *testing.T, cases []randomCase) (answers []duckAnswer) {
	scripts := make([]string, len(cases))
	for i, c := range cases {
		scripts[i] = fmt.Sprintf("%sSELECT to_json(answer) FROM (%s) AS answer", c.loaded, spell(c.query, forDuckDB))
	}
	asked, _ := json.Marshal(scripts) // It cannot fail.
	command := exec.Command(*python, "-c", duckProgram)
	command.Stdin, command.Stderr = bytes.NewReader(asked), os.Stderr
	printed, err := command.Output()
	if err == nil {
		err = json.Unmarshal(printed, &answers)
	}
	if err != nil {
		t.Fatal(err)
	}
	return answers
}
