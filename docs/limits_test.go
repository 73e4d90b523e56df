package docs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-engine/millrace/cli"
	"github.com/millrace-engine/millrace/internal/testkit"
)

const mib = 1 << 20

// input is a script, and a file that it reads.
type input struct{ script, file, content string }

// query reads a file as table t. Its name gives its format and compression.
func query(file, columns, content, selection string) input {
	return input{fmt.Sprintf("CREATE TABLE t (%s) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = '%s');\n%s",
		columns, file, strings.Split(file, ".")[1], selection), file, content}
}

// series joins n texts, in which {i} counts from 0 and {j} from 1.
func series(n int, text, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("{i}", fmt.Sprint(i), "{j}", fmt.Sprint(i+1)).Replace(text)
	}
	return strings.Join(parts, separator)
}

func nest(n int, open, inner, end string) string {
	return strings.Repeat(open, n) + inner + strings.Repeat(end, n)
}

// doubled applies an expression of x to its own result, by way of n views, starting from one of s, which is 1 MiB long.
func doubled(first, again, last string) func(int) input {
	return func(n int) input {
		return query("in.raw", "s STRING", strings.Repeat("x", mib), "CREATE VIEW v0 AS SELECT "+first+" AS x FROM t;"+
			series(n, "CREATE VIEW v{j} AS SELECT "+again+" AS x FROM v{i};", "")+fmt.Sprintf("SELECT %s FROM v%d", last, n))
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // To memory.
	_ = w.Close()
	return packed.String()
}

func zstdOf(text string) string { return string(zstd.EncodeTo(nil, []byte(text))) }

func avroNumber(n int) string     { return string(binary.AppendVarint(nil, int64(n))) }
func avroText(text string) string { return avroNumber(len(text)) + text }

// avroFile has one block, of one record with one field.
func avroFile(fieldType, codec, block string) string {
	const marker = "0123456789abcdef"
	return "Obj\x01\x04" + avroText("avro.schema") + avroText(`{"type":"record","name":"R","fields":[{"name":"f","type":`+fieldType+`}]}`) +
		avroText("avro.codec") + avroText(codec) + "\x00" + marker + "\x02" + avroText(block) + marker
}

// parquetFile has no rows, and a column that is inside n groups.
func parquetFile(n int) string {
	const group, leaf = "\x35\x00\x18\x01g\x15\x02\x00", "\x15\x02\x25\x00\x18\x01n\x00"
	footer := "\x15\x02\x19\xfc" + string(binary.AppendUvarint(nil, uint64(n+3))) + "\x48\x01r\x15\x04\x00" + leaf + strings.Repeat(group, n) + leaf +
		"\x16\x00\x19\x0c\x00"
	return "PAR1" + footer + string(binary.LittleEndian.AppendUint32(nil, uint32(len(footer)))) + "PAR1"
}

const count = "SELECT COUNT(*) FROM t"

// Limits of limits.md, each with a size that works and a far larger one that is refused. All that either run allocates,
// kept or not, is bounded. The limits on requests and on Kafka's batches are tested beside their servers.
var limits = []struct {
	name         string
	of           func(size int) input
	works, fails int // 0 for none.
	refusal      string
	allocatesMiB uint64
}{
	{"gzip record", func(n int) input {
		return query("in.raw.gz", "s STRING", strings.Repeat(gzipped(strings.Repeat("x", mib)), n), count)
	}, 64, 4096, "a record is longer than the limit of 64 MiB", 1500},
	{"zstd record", func(n int) input {
		return query("in.raw.zst", "s STRING", strings.Repeat(zstdOf(strings.Repeat("x", mib)), n), count)
	}, 0, 4096, "a record is longer than the limit of 64 MiB", 1500},
	{"JSON nesting", func(n int) input { return query("in.json", "n INT", `{"a":`+nest(n, "[", "", "]")+"}", count) }, 999, mib, "1000 deep", 100},
	{"CSV fields", func(n int) input { return query("in.csv", "n INT", "1\n"+strings.Repeat("1,", n), count) }, 0, 4 * mib, "65,536 fields", 100},
	{"Avro nesting", func(n int) input {
		return query("in.avro", "n INT", avroFile(`["null","R"]`, "null", strings.Repeat("\x02", n)+"\x00"), count)
	}, 999, mib, "the limit is 1000 records", 50},
	{"Avro values", func(n int) input {
		items := avroNumber(n) + "\x00"
		return query("in.avro", "n INT", avroFile(`{"type":"record","name":"S","fields":[{"name":"a","type":{"type":"array","items":"null"}},`+
			`{"name":"b","type":"bytes"}]}`, "zstandard", zstdOf(items+avroText(strings.Repeat("x", 2*mib)))), count)
	}, 16_000_000, 1 << 40, "the limit of 16777216 values", 50},
	{"Avro block", func(n int) input {
		return query("in.avro", "n INT", avroFile(`"int"`, "snappy", string(binary.AppendUvarint(nil, uint64(n)))+"\x00\x00\x00\x00"), count)
	}, 0, 2 << 30, "unpacks to more than the limit of 256 MiB", 50},
	{"Avro schema that doubles", func(n int) input {
		schema := `{"type":"record","name":"T0","fields":[{"name":"a","type":"null"}]}`
		for i := range n {
			schema = fmt.Sprintf(`{"type":"record","name":"T%d","fields":[{"name":"a","type":%s},{"name":"b","type":"T%d"}]}`, i+1, schema, i)
		}
		return query("in.avro", "n INT", avroFile(schema, "null", ""), count)
	}, 5, 60, "too many empty items", 50},
	{"Parquet nesting", func(n int) input { return query("in.parquet", "n INT", parquetFile(n), count) }, 198, 100_000, "nested", 100},

	{"script", func(n int) input { return input{script: "SELECT 1" + strings.Repeat(" ", n)} }, mib - 8, 8 * mib, "the limit is 1048576", 50},
	{"parentheses", func(n int) input { return input{script: "SELECT " + nest(n, "(", "1", ")")} }, 195, 100_000, "200", 100},
	{"types", func(n int) input { return input{script: "SELECT CAST(NULL AS " + nest(n, "ARRAY<", "INT", ">") + ")"} }, 190, 100_000, "200 levels", 250},
	{"operators", func(n int) input { return query("in.csv", "n INT", "1", "SELECT n"+strings.Repeat("+n", n)+" FROM t") }, 495, 100_000, "500", 200},
	{"columns", func(n int) input { return query("in.json", series(n, "c{i} INT", ","), "{}", "SELECT * FROM t") }, 4096, 50_000, "4096 columns", 300},
	{"views", func(n int) input {
		return input{script: "CREATE VIEW v0 AS SELECT 1 AS n;" + series(n, "CREATE VIEW v{j} AS SELECT n FROM v{i} UNION ALL SELECT n FROM v{i};", "") +
			fmt.Sprintf("SELECT SUM(n) FROM v%d", n)}
	}, 7, 60, "over 1000 SELECTs and tables", 50},
	{"types that double", doubled("1", "ROW(x, x)", "x IS NULL"), 8, 60, "over 2000000 columns and terms", 50},
	{"grouping sets", func(n int) input {
		return query("in.json", series(n, "c{i} INT", ","), "{}", count+" GROUP BY CUBE("+series(n, "c{i}", ",")+")")
	}, 8, 60, "4096", 100},
	{"windows of a row", func(days int) input {
		return query("in.csv", "ts TIMESTAMP(3), WATERMARK FOR ts AS ts", "", fmt.Sprintf("SELECT COUNT(*) FROM TABLE(HOP(TABLE t, DESCRIPTOR(ts), "+
			"INTERVAL '1' MILLISECOND, INTERVAL '%d' DAY)) GROUP BY window_start, window_end", days))
	}, 1, 2, "the limit is 86400000", 50},

	{"REPEAT", func(n int) input {
		return query("in.csv", "n INT", fmt.Sprint(n), "SELECT ASCII(REPEAT('x', n)) FROM t")
	}, 16 * mib, 1<<31 - 1, "16 MiB", 250},
	{"LPAD", func(n int) input {
		return query("in.csv", "n INT", fmt.Sprint(n), "SELECT ASCII(LPAD('x', n, 'y')) FROM t")
	}, 16 * mib, 1<<31 - 1, "16 MiB", 250},
	{"text that doubles", doubled("s", "x || x", "ASCII(x)"), 5, 60, "limit of 64 MiB for any value", 500},
	{"arrays that double", doubled("ARRAY[s]", "ARRAY[x, x]", "CARDINALITY(x)"), 4, 60, "limit of 64 MiB for any value", 500},
	{"many arguments", func(n int) input { return doubled("s", "CONCAT(x"+strings.Repeat(", x", n)+")", "ASCII(x)")(1) }, 10, 10_000, "128 MiB", 150},
	{"regular expression", func(n int) input {
		return query("in.raw", "s STRING", "a", "SELECT REGEXP(s, '"+strings.Repeat("a{1000}", n)+"') FROM t")
	}, 99, 9000, "100,000 steps", 500},
	{"JSON path", func(n int) input {
		return query("in.raw", "s STRING", nest(n, "[", "1", "]"), "SELECT JSON_EXISTS(s, '$"+strings.Repeat("[0,0]", n)+"') FROM t")
	}, 16, 60, "the limit of 4194304 values", 600},
	{"JSON path's text", func(n int) input {
		return query("in.raw", "s STRING", nest(n, "[", `"`+strings.Repeat("x", mib)+`"`, "]"), "SELECT ASCII(JSON_QUERY(s, '$"+strings.Repeat("[0,0]", n)+"')) FROM t")
	}, 3, 16, "128 MiB", 150},
	{"JSON in a function", func(n int) input {
		return query("in.raw", "s STRING", nest(n, "[", "", "]"), "SELECT JSON_EXISTS(s, '$') FROM t")
	}, 299, mib, "300 deep", 100},
}

// run returns the exit code, what was printed and logged, and how many MiB were allocated.
func (in input) run(t *testing.T) (code int, out, log string, allocatedMiB uint64) {
	t.Chdir(t.TempDir())
	if testkit.WriteFile(t, "job.sql", in.script); in.file != "" {
		testkit.WriteFile(t, in.file, in.content)
	}
	var stdout, stderr testkit.Output
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	code = cli.Execute(t.Context(), []string{"run", "job.sql", "--format", "csv", "--parallelism", "2"}, &stdout, &stderr)
	runtime.ReadMemStats(&after)
	return code, stdout.String(), stderr.String(), (after.TotalAlloc - before.TotalAlloc) / mib
}

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	for _, limit := range limits {
		t.Run(limit.name, func(t *testing.T) {
			if limit.works > 0 {
				if code, _, log, allocated := limit.of(limit.works).run(t); code != 0 || allocated > limit.allocatesMiB {
					t.Errorf("within the limit, it exited with %d after allocating %d MiB: %.500s", code, allocated, log)
				}
			}
			code, _, log, allocated := limit.of(limit.fails).run(t)
			if code == 0 || !strings.Contains(log, limit.refusal) || strings.Contains(log, "panic") || len(log) > 2000 || allocated > limit.allocatesMiB {
				t.Errorf("past the limit, it exited with %d after allocating %d MiB: %.500s", code, allocated, log)
			}
		})
	}
}

// Each of these passes no limit, and would allocate 2 GB or more if its rows were one batch.
func TestWhatALittleInputStandsForIsNotHeldAtOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // Each core has buffers of its own.
	wide := `{"k":1,"ts":"2024-01-01 00:00:00","s":"` + strings.Repeat("x", 2*mib) + `","a":[` + series(1000, "{j}", ",") + "]}\n"
	over := func(more, selection string) input {
		return query("in.json", "k INT, s STRING, a ARRAY<INT>, ts TIMESTAMP(3), WATERMARK FOR ts AS ts", wide+more, "SET 'execution.runtime-mode' = 'batch';"+selection)
	}
	others := strings.Repeat(`{"k":1,"ts":"2024-01-01 00:00:00"}`+"\n", 999)
	for name, in := range map[string]input{
		"UNNEST": over("", "SELECT COUNT(SUBSTRING(s, n, 1)) FROM t CROSS JOIN UNNEST(a) AS u(n)"),
		"HOP": over("", "SELECT COUNT(SUBSTRING(s, CAST(SECOND(window_end) AS INT), 1)) "+
			"FROM TABLE(HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '1000' SECOND))"),
		"join":           over(others, "SELECT COUNT(SUBSTRING(l.s, r.k, 1)) FROM t l JOIN t r ON l.k = r.k WHERE l.s IS NOT NULL"),
		"join condition": over(others, "SELECT COUNT(*) FROM t l JOIN t r ON l.k = r.k AND SUBSTRING(l.s, r.k, 1) = 'x' WHERE l.s IS NOT NULL"),
		"REPEAT":         over(others, "SELECT COUNT(SUBSTRING(REPEAT('xxxxxxxx', k * 65536), 1, 1)) FROM t"),
		"NULLs": query("in.json", series(1000, "c{i} BIGINT", ","), strings.Repeat("{}\n", 100_000)+strings.Repeat(`{"c0":1}`+"\n", 1000),
			"SET 'execution.runtime-mode' = 'batch'; SELECT COUNT(ARRAY["+series(1000, "c{i}", ",")+"][CAST(c0 AS INT)]) FROM t WHERE c0 = 1"),
	} {
		t.Run(name, func(t *testing.T) {
			if code, out, log, allocated := in.run(t); code != 0 || !strings.HasSuffix(out, "\n1000\n") || allocated > 1500 {
				t.Errorf("it exited with %d after allocating %d MiB: %.100s%.500s", code, allocated, out, log)
			}
		})
	}
}
