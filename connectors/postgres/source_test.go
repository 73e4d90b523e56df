package postgres

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

var keyedColumns = []types.Field{{Name: "word", Type: types.String}, {Name: "id", Type: types.Int}, {Name: "n", Type: types.Int}}

// keyedTable has a key whose order is not that of its bytes, nor of its numbers' text.
const keyedTable = `CREATE TABLE t (word text COLLATE "en-x-icu", id int, n int, PRIMARY KEY (word, id)); ALTER TABLE t REPLICA IDENTITY FULL;
	INSERT INTO t SELECT (ARRAY['a', 'B', 'c', 'D'])[i % 4 + 1], i, 0 FROM generate_series(1, 400) i`

// resumable reads a source of keyedColumns a little at a time, as a job does that keeps crashing.
type resumable struct {
	t        *testing.T
	source   connectors.Source
	position []byte
	take     func(change column.Change, row string)
}

// read takes at most so many small chunks, commits them, and drops whatever was read ahead.
func (r *resumable) read(chunks int) (ended bool, err error) {
	reader, err := r.source.Open(r.t.Context(), connectors.ReadRequest{Columns: []int{0, 1, 2}, ChunkBytes: 200, Once: true,
		Positions: map[string][]byte{splitID: r.position}, Owns: func(string) bool { return true }, Log: slog.New(slog.DiscardHandler)})
	must(r.t, err)
	for chunks > 0 && err == nil {
		var listing connectors.Listing
		if listing, err = reader.Poll(); err == nil {
			chunks -= r.drain(listing.Ready[0], chunks)
		}
		if chunks > 0 && err == nil {
			err = reader.Wait(r.t.Context())
		}
	}
	if committer, commits := reader.(connectors.Committer); commits {
		must(r.t, committer.Commit(map[string][]byte{splitID: r.position}))
	}
	if must(r.t, reader.Close()); errors.Is(err, io.EOF) {
		return true, nil
	}
	return false, err
}

func (r *resumable) drain(split connectors.Split, most int) (chunks int) {
	for chunks < most {
		fetch, err := split.Read()
		if must(r.t, err); fetch.Then != connectors.More {
			break
		}
		if r.position = fetch.Position; fetch.Chunk == nil {
			continue
		}
		rows := column.NewBatch(types.Of(keyedColumns))
		if bad, err := fetch.Chunk.Decode(rows); err != nil || len(bad) > 0 {
			r.t.Fatal(bad, err)
		}
		for row := range rows.Len {
			r.take(rows.Change(row), joined(rows.Columns, "|", func(_ int, v *column.Vector) string { return string(text.AppendValue(nil, v, row, time.UTC)) }))
		}
		chunks++
	}
	return chunks
}

func TestScanResumesByItsKey(t *testing.T) {
	r := newRig(t, keyedTable)
	source, err := Connector().Source(r.declared("t", keyedColumns...))
	must(t, err)
	var got []string
	scan := resumable{t: t, source: source, take: func(_ column.Change, row string) { got = append(got, row) }}
	for ended := false; !ended; {
		ended, err = scan.read(3)
		must(t, err)
		r.Exec("UPDATE t SET n = n WHERE id % 3 = 0") // This moves rows about on the disk.
	}
	r.want(got, r.Rows("TABLE t")...)

	r.Exec("ALTER TABLE t DROP CONSTRAINT t_pkey")
	scan.position = nil
	_, err = scan.read(1)
	must(t, err)
	if _, err = scan.read(1); !strings.Contains(fmt.Sprint(err), "cannot replay") {
		t.Errorf("a scan with no key resumed with %v", err)
	}
}

func TestScanNamesAValueThatDoesNotFit(t *testing.T) {
	r := newRig(t, "CREATE TABLE t (id int8, ids int[]); INSERT INTO t VALUES (1, '{{1}}'), (5000000000, '{1}')")
	r.want(r.run(r.table("t", "id INT")+"SELECT COUNT(*) FROM t;"), "+I,2")
	r.fails(r.table("t", "id INT")+"SELECT * FROM t;", `Postgres table t, row 2: column "id"`)
	r.fails(r.table("t", "ids ARRAY<INT>")+"SELECT * FROM t;", "declared number of dimensions")
}

func TestLookupsSeeChangesUnlessCached(t *testing.T) {
	for name, c := range map[string]struct{ options, first, third string }{
		"none":       {"'lookup.cache' = 'NONE'", "new", "new"},
		"partial":    {"'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.max-rows' = '10'", "old", "NULL"},
		"no missing": {"'lookup.cache.max-rows' = '10', 'lookup.cache.ttl' = '1 h', 'lookup.cache.caching-missing-key' = 'false'", "old", "new"},
		"expired":    {"'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.expire-after-write' = '1 ms'", "new", "new"},
		"full":       {"'lookup.cache' = 'FULL'", "old", "NULL"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "CREATE TABLE names (id int, name text); INSERT INTO names VALUES (1, 'old'), (2, 'x'), (2, 'y'), (2, 'hidden');"+
				"CREATE TABLE named (n int, name text)")
			r.write("input/1.csv", "1,1\n2,2\n3,3\n4,\n5,5000000000\n6,1\n")
			p := r.start(watched("n INT, id BIGINT, proc AS PROCTIME()") + r.table("names", "id INT, name STRING", c.options) + r.table("named", "n INT, name STRING") +
				"INSERT INTO named SELECT n, name FROM input i LEFT JOIN names FOR SYSTEM_TIME AS OF proc AS d ON d.id = i.id AND name <> 'hidden';")
			r.await(p, "TABLE named ORDER BY 1, 2", "1|old", "2|x", "2|y", "3|NULL", "4|NULL", "5|NULL", "6|old")
			r.Exec("UPDATE names SET name = 'new'; INSERT INTO names VALUES (3, 'new')")
			r.write("input/2.csv", "7,1\n8,3\n")
			r.await(p, "SELECT name FROM named WHERE n > 6 ORDER BY n", c.first, c.third)
		})
	}
}

func TestLookupByTextMatchesOnlyTheSameText(t *testing.T) {
	const id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	r := newRig(t, "CREATE TABLE t (id uuid, word varchar(4), day date, n int); INSERT INTO t VALUES ('"+id+"', 'mill', '2024-01-31', 7)")
	r.write("input/1.csv", fmt.Sprintf("%s,mill,2024-01-31\n%s,mill,2024-01-31\nnonsense,mill,2024-01-31\n%[1]s,millrace,2024-01-31\n", id, strings.ToUpper(id)))
	r.want(r.run(watched("id STRING, word STRING, d DATE, proc AS PROCTIME()")+r.table("t", "id STRING, word VARCHAR(4), `day` DATE, n INT")+
		"SELECT n FROM input i JOIN t FOR SYSTEM_TIME AS OF proc ON t.id = i.id AND t.word = i.word AND t.`day` = i.d;", "--once"), "7")
}
