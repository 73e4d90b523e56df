//go:build linux

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// shape is how large a job's inputs are, in each way that they can grow.
type shape struct {
	rows    int
	keys    int // Distinct users in views; by default a twentieth of the rows.
	files   int // By default 2.
	columns int // Of wide; by default 100.
}

// input is a table that jobs can read. Its rows are a millisecond apart, and up to a second out of order.
type input struct {
	columns, options string
	sparseness       int // It has one row in so many, to keep its bytes near those of the others.
	line             func(r row) string
	copies           string // Instead of line: the input that Millrace converts to this one.
	suffix           string // Of a converted file's options, for writing only.
}

// row is what a generator makes one line from.
type row struct {
	shape
	*rand.Rand
	number int
	time   string
}

func (r row) oneOf(choices ...string) string { return choices[r.IntN(len(choices))] }

const (
	csv         = "'format' = 'csv'"
	json        = "'format' = 'json'"
	parquet     = "'format' = 'parquet'"
	viewColumns = "ts TIMESTAMP(3), url STRING, user_id BIGINT, country STRING, device STRING, size INT"
)

func inputs(s shape) map[string]input {
	converted := func(options, suffix string) input {
		return input{columns: viewColumns, options: options, copies: "views", suffix: suffix}
	}
	return map[string]input{
		"views": {columns: viewColumns, options: csv, line: func(r row) string {
			return fmt.Sprintf("%s,/articles/%d,%d,%c%c,device-%d,%d", r.time, r.IntN(1+r.IntN(1000)), r.IntN(cmp.Or(r.keys, r.rows/20)),
				'A'+r.IntN(14), 'A'+r.IntN(14), r.IntN(r.rows), r.IntN(100_000))
		}},
		"views_json":     converted(json, ""),
		"views_gzip":     converted(json, ", 'compression' = 'gzip'"),
		"views_zstd":     converted(json, ", 'compression' = 'zstd'"),
		"views_parquet":  converted(parquet, ""),
		"views_avro":     converted("'format' = 'avro'", ""),
		"views_debezium": converted("'format' = 'debezium-json'", ""),
		"views_canal":    converted("'format' = 'canal-json'", ""),
		"users": {columns: "ts TIMESTAMP(3), id BIGINT, plan STRING, PRIMARY KEY (id) NOT ENFORCED", options: csv, sparseness: 20, line: func(r row) string {
			return fmt.Sprintf("%s,%d,%s", r.time, r.number, r.oneOf("free", "basic", "team"))
		}},
		"sentences": {columns: "ts TIMESTAMP(3), line STRING", options: csv, sparseness: 4, line: func(r row) string {
			return r.time + "," + repeat(8, " ", func(int) string { return fmt.Sprint(r.oneOf("Go", "go", "flow"), r.IntN(1+r.IntN(500))) })
		}},
		"lines": {columns: "line STRING", options: "'format' = 'raw'", line: func(r row) string { return fmt.Sprint(r.time, " GET /articles/", r.IntN(1000)) }},
		"quoted": {columns: "ts TIMESTAMP(3), product STRING, address STRING, price DECIMAL(10, 2)", options: csv, line: func(r row) string {
			return fmt.Sprintf(`"%s","Monitor %d"" wide","%d Mill Lane,%sFlat 2","%d.%02d"`, r.time, r.IntN(40), r.IntN(900), r.oneOf(" ", "\n"), r.IntN(1000), r.IntN(100))
		}},
		"nested": {columns: "ts TIMESTAMP(3), device ROW<os STRING, screen ROW<width INT>>, note STRING, tags ARRAY<STRING>, extra MAP<STRING, INT>",
			options: json, sparseness: 2, line: func(r row) string {
				members := []string{`"ts":"` + r.time + `"`, fmt.Sprintf(`"device":{"os":"os %d","screen":{"width":%d}}`, r.IntN(12), r.IntN(2000)),
					`"note":"said \"caf\u00e9\"\nand left"`, `"tags":["a",` + r.oneOf(`"b"`, `"c","d"`) + "]", fmt.Sprintf(`"extra":{"k%d":1}`, r.IntN(9))}
				r.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
				return "{" + strings.Join(members, ",") + "}"
			}},
		"gaps": {columns: "ts TIMESTAMP(3), shop INT, coupon STRING, price DOUBLE", options: json, line: func(r row) string {
			return fmt.Sprintf(`{"ts":"%s","shop":%s,"coupon":%s%s}`, r.time, r.oneOf("null", fmt.Sprint(r.IntN(100))),
				r.oneOf("null", `"spring"`, `"winter"`), r.oneOf("", fmt.Sprintf(`,"price":%.2f`, 100*r.Float64())))
		}},
		"logs": {columns: "ts TIMESTAMP(3), message STRING", options: json, sparseness: 20, line: func(r row) string {
			trace := strings.Repeat(fmt.Sprintf("at shop.Handler.call(Handler.java:%d) ", r.IntN(900)), 10+r.IntN(40))
			return fmt.Sprintf(`{"ts":"%s","message":"%s%s status=%d"}`, r.time, trace, r.oneOf("Timeout", "done"), 200+r.IntN(300))
		}},
		"wide": {columns: "ts TIMESTAMP(3), " + repeat(cmp.Or(s.columns, 100), ", ", func(i int) string { return fmt.Sprint("c", i, " INT") }),
			options: json, sparseness: 40, line: func(r row) string {
				return `{"ts":"` + r.time + `",` + repeat(cmp.Or(r.columns, 100), ",", func(i int) string { return fmt.Sprintf(`"c%d":%d`, i, r.IntN(1000)) }) + "}"
			}},
	}
}

func repeat(n int, separator string, part func(i int) string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = part(i)
	}
	return strings.Join(parts, separator)
}

func (in input) rows(s shape) int { return s.rows / cmp.Or(in.sparseness, 1) }

// declare returns the statement for a table that reads the input by the given connector's options.
func (in input) declare(name, connector string) string {
	columns := in.columns
	if strings.HasPrefix(columns, "ts ") {
		columns += ", proc AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '2' SECOND"
	}
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s, %s);\n", name, columns, connector, in.options)
}

func files(path string) string { return fmt.Sprintf("'connector' = 'filesystem', 'path' = '%s'", path) }

// folder returns where an input's files are, having written them if they were not.
func (b *bench) folder(name string, s shape) (string, error) {
	in, path := inputs(s)[name], filepath.Join(b.inputDir, fmt.Sprintf("%s-%d-%d-%d-%d", name, s.rows, s.keys, s.files, s.columns))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	partial, err := os.MkdirTemp(b.inputDir, "partial")
	if err != nil {
		return "", err
	}
	if in.copies != "" {
		_, err = b.run(job{query: "SELECT " + stored + " FROM " + in.copies, sink: files(partial) + ", " + in.options + in.suffix}, s)
	} else {
		for file := 0; file < cmp.Or(s.files, 2) && err == nil; file++ {
			err = in.write(filepath.Join(partial, fmt.Sprintf("part-%05d", file)), file, s)
		}
	}
	if err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

// write makes one file. Files come in pairs, like two partitions, and each pair follows the one before in time.
func (in input) write(path string, file int, s shape) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	text, start := bufio.NewWriterSize(out, 1<<16), time.Date(2026, 1, 1, 0, 0, 1, 0, time.UTC)
	r := row{shape: s, Rand: rand.New(rand.NewPCG(1, uint64(file)))}
	abreast := min(cmp.Or(s.files, 2), 2)
	turn, turns := file/abreast, cmp.Or(s.files, 2)/abreast
	for r.number = in.rows(s)*turn/turns + file%abreast; r.number < in.rows(s)*(turn+1)/turns; r.number += abreast {
		millis := r.number*cmp.Or(in.sparseness, 1) - r.IntN(1000)
		r.time = start.Add(time.Duration(millis) * time.Millisecond).Format("2006-01-02 15:04:05.000")
		_, _ = text.WriteString(in.line(r) + "\n") // Flush has any error.
	}
	return errors.Join(text.Flush(), out.Close())
}
