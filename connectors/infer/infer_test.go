package infer_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace-engine/millrace/cli"
	"github.com/millrace-engine/millrace/connectors/infer"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/internal/types"
)

type files map[string]string

// query runs a query among some files, and returns what it prints, with rows as CSV.
func (f files) query(t *testing.T, query string) (rows, messages string) {
	t.Chdir(t.TempDir())
	for name, text := range f {
		testkit.WriteFile(t, name, text)
	}
	script := filepath.Join(t.TempDir(), "job.sql")
	testkit.WriteFile(t, script, "SET 'table.local-time-zone' = 'UTC'; SET 'execution.runtime-mode' = 'batch';\n"+query)
	var stdout, stderr bytes.Buffer
	cli.Execute(context.Background(), []string{"run", script, "--format", "csv", "--parallelism", "1"}, &stdout, &stderr)
	return stdout.String(), stderr.String()
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func parquetOf[Row any](t *testing.T, rows ...Row) string {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func columnsOf(t *testing.T, path string) string {
	t.Helper()
	table, err := infer.Files(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(strings.TrimPrefix(types.Row(table.Columns...).String(), "ROW<"), ">")
}

func TestTypesLoseNothing(t *testing.T) {
	for values, want := range map[string]string{
		"1|-2|9223372036854775807":                 "BIGINT",
		"1|9223372036854775808":                    "DECIMAL(38, 0)",
		"1|" + strings.Repeat("9", 39):             "STRING",
		"1|2.5|1e300|0.30000000000000004":          "DOUBLE",
		"0.10000000000000001|5.960464477539063e-8": "DOUBLE",
		"0.5|1234567890123456789":                  "DECIMAL(38, 18)",
		"1234567890.123456789":                     "DECIMAL(38, 18)",
		"1e999":                                    "STRING",
		"1e-999":                                   "STRING",
		"12|007":                                   "STRING",
		"+4420|12":                                 "STRING",
		"12e|12":                                   "STRING",
		"true|FALSE":                               "BOOLEAN",
		"true|1":                                   "STRING",
		"2024-01-31":                               "DATE",
		"2024-02-30":                               "STRING",
		"01/02/2024":                               "STRING",
		"2024-01-31|2024-01-31 10:00:00.5":         "TIMESTAMP(3)",
		"2024-01-31T10:00:00.123456":               "TIMESTAMP(6)",
		"2024-01-31T10:00:00.123456789Z":           "TIMESTAMP_LTZ(9)",
		"2024-01-31T10:00:00Z|2024-01-31T10:00:00": "STRING",
	} {
		path := filepath.Join(t.TempDir(), "a.csv")
		testkit.WriteFile(t, path, "n,v\n1,\n2,"+strings.ReplaceAll(values, "|", "\n3,"))
		if got := columnsOf(t, path); got != "n BIGINT, v "+want {
			t.Errorf("%s: got %s, want %s", values, got, want)
		}
	}
}

func TestLayouts(t *testing.T) {
	type narrow struct {
		N int32 `parquet:"n"`
	}
	type wide struct {
		N    int64     `parquet:"n"`
		ID   uint64    `parquet:"id"`
		At   time.Time `parquet:"at,timestamp(microsecond)"`
		Tags []string  `parquet:"tags,list"`
	}
	for _, c := range []struct {
		name, path, columns, rows string
		files                     files
	}{
		{"lines", "a.json", "id BIGINT, zip STRING, at DATE, late DOUBLE", "1234567890123456789,007,2024-01-31,\n,12,,1.5\n",
			files{"a.json": `{"id":1234567890123456789,"zip":"007","at":"2024-01-31"}` + "\n" + `{"zip":"12","late":1.5,"id":null}`}},
		{"nested", "a", "r ROW<x BIGINT, y ARRAY<DOUBLE>>, mixed STRING, none STRING, m MAP<STRING, STRING>", "\"(1, NULL)\",1,,{}\n\"(NULL, [1.0, 2.5])\",[2],,\n",
			files{"a": "\ufeff" + `[{"r":{"x":1},"mixed":1,"none":null,"m":{}},` + "\n" + `{"r":{"y":[1,2.5]},"mixed":[2]}]`}},
		{"gzipped folder", "in", "a DOUBLE, b STRING", "1.0,\n2.5,x\n",
			files{"in/1.json.gz": gzipped(`{"a":1}`), "in/2.json": `{"a":2.5,"b":"x"}`, "in/3.json": "", "in/_SUCCESS": "done"}},
		{"partitions", "in", "n BIGINT, day DATE, shop STRING", "1,2024-01-01,007\n2,,a/b\n",
			files{"in/day=2024-01-01/shop=007/n=9/a.csv": "n\n1\n", "in/day=__HIVE_DEFAULT_PARTITION__/shop=a%2Fb/n=9/a.csv": "n\n2\n"}},
		{"no header", "a.csv", "column1 STRING, column2 BIGINT", "007,1\n8,2\n", files{"a.csv": "007,1\n8,2\n"}},
		{"no header, all text", "a.csv", "column1 STRING, column2 STRING", "ann,oslo\nbo,oslo\n", files{"a.csv": "ann,oslo\nbo,oslo\n"}},
		{"odd names", "a.csv", "column1 BIGINT, a BIGINT, a_2 STRING", "0,1,x\n", files{"a.csv": ",a,a\r\n0,1,x\r\n"}},
		{"semicolons", "a.csv", "city STRING, rain STRING, n BIGINT", "Oslo,\"1,5\",2\n", files{"a.csv": "city;rain;n\nOslo;1,5;2\n"}},
		{"padded", "a.csv", "a BIGINT, b STRING", "1,x\n", files{"a.csv": "a, b\n1, x\n"}},
		{"one column", "a.csv", "n BIGINT", "1\n2\n", files{"a.csv": "n\n1\n2"}},
		{"glob, in another order", "*.tsv*", "a BIGINT, b STRING", "1,\"x\ny\"\n2,z\n",
			files{"1.tsv": "a\tb\n1\t\"x\ny\"\n", "2.tsv.gz": gzipped("b\ta\nz\t2\n"), "other.json": "{}"}},
		{"parquet", "in", "n BIGINT, id DECIMAL(20, 0), at TIMESTAMP_LTZ(6), tags ARRAY<STRING>", "1,,,\n2,18446744073709551615,1970-01-01 00:00:01.000002,[a]\n",
			files{"in/1": parquetOf(t, narrow{1}), "in/2.gz.parquet": parquetOf(t, wide{2, 1<<64 - 1, time.UnixMicro(1000002), []string{"a"}})}},
	} {
		t.Run(c.name, func(t *testing.T) {
			printed, messages := c.files.query(t, "SELECT * FROM '"+c.path+"'")
			if _, rows, _ := strings.Cut(printed, "\n"); rows != c.rows {
				t.Errorf("got\n%s%swant\n%s", rows, messages, c.rows)
			}
			if got := strings.ReplaceAll(columnsOf(t, c.path), "`", ""); got != c.columns {
				t.Errorf("got %s, want %s", got, c.columns)
			}
		})
	}
}

func TestSaysWhatItCannotRead(t *testing.T) {
	// Of many files some are not looked at, and the second is one of those.
	unseen := func(name, usual, odd string) files {
		many := files{}
		for i := range 70 {
			many[fmt.Sprintf("in/%02d.%s", i, name)] = usual
		}
		many["in/01."+name] = odd
		return many
	}
	for want, f := range map[string]files{
		`01.csv:2: column "n": "007" does not fit BIGINT; the columns were inferred`: unseen("csv", "n\n1\n", "n\n007\n"),
		`"1.5" does not fit BIGINT`:                       unseen("json", `{"n":1}`, `{"n":1.5}`),
		`"1234567890123456789" does not fit DOUBLE`:       unseen("json", `{"n":0.5}`, `{"n":1234567890123456789}`),
		`does not fit DATE`:                               unseen("csv", "d\n2024-01-31\n", "d\n2024-01-31 10:00:00\n"),
		`does not fit TIMESTAMP(3)`:                       unseen("csv", "d\n2024-01-31 10:00:00\n", "d\n2024-01-31 10:00:00.0001\n"),
		`01.json:2: the key "extra" is new`:               unseen("json", `{"n":1}`, "{\"n\":1}\n{\"n\":1,\"extra\":2}\n"),
		`column "r": the key "y" is new`:                  unseen("json", `{"r":{"x":1}}`, "{\"r\":{\"y\":1}}\n"),
		`the header "n,m" does not have the same columns`: unseen("csv", "n\n1\n", "n,m\n1,2\n"),
		`the header "5" does not have the same columns`:   unseen("csv", "n\n1\n", "5\n6\n"),
		`a.csv:3: column "b": expected 2 fields`:          {"in/a.csv": "a,b\n1,2\n3\n"},
		`a.csv:3 looks like a header with a title`:        {"in/a.csv": "Takings;\n;\nshop;cents\nmill;250\n"},
		`a.csv:2 looks like a header with a title`:        {"in/a.csv": "# Exported on Monday\r\nshop,cents\r\nmill,250\r\n"},
		`is taken for a header`:                           {"in/a.csv": "name,city\nann,oslo\n"},
		`there is no file or folder 'in'`:                 {},
		`'in' has no files`:                               {"in/_SUCCESS": ""},
		`'in' is empty`:                                   {"in/a.csv": "\n"},
		`is csv and`:                                      {"in/a.csv": "a\n1\n", "in/b.json": "{}"},
		`its first record is not a JSON object`:           {"in/a.json": "[1, 2]"},
		`must have from 1 to`:                             {"in/a.json": "{}"},
		`is not JSON, CSV or Parquet`:                     {"in/a.csv": gzipped("a\n")},
		`decompress it first`:                             {"in/a.parquet.gz": gzipped(parquetOf(t, struct{ N int }{}))},
		`is STRING, and in an earlier file it is BIGINT`:  {"in/a": parquetOf(t, struct{ N int }{}), "in/b": parquetOf(t, struct{ N string }{})},
	} {
		t.Run(want, func(t *testing.T) {
			if _, messages := f.query(t, "SELECT * FROM 'in'"); !strings.Contains(messages, want) {
				t.Errorf("got %s", messages)
			}
		})
	}
}

func TestLongFileIsSampled(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.json")
	line := fmt.Sprintf("{\"n\":1,\"text\":%q}\n", strings.Repeat("x", 1000))
	if err := os.WriteFile(path, []byte(strings.Repeat(line, 5000)+`{"n":2,"extra":true}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := columnsOf(t, path); got != "n BIGINT, text STRING" {
		t.Errorf("got %s", got)
	}
	if rows, messages := (files{}).query(t, "SELECT SUM(n) AS n FROM '"+path+"'"); rows != "n\n5002\n" {
		t.Errorf("a key that the query could not miss gave %s%s", rows, messages)
	}
}
