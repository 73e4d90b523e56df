package postgres

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/postgrestest"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestCommittedEpochOutlastsTheTransactionTimeout(t *testing.T) {
	for _, failpoint := range []string{"before-publish", "after-marker", "in-transaction", "after-publish"} {
		t.Run(failpoint, func(t *testing.T) {
			r := newRig(t, "CREATE TABLE ids (id int)")
			const ids, timeout = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n", "options=-c%20idle_in_transaction_session_timeout%3D1s&"
			r.write("input/1.csv", ids)
			r.write(failpoint+".kill", "")
			script := watched("id INT") + strings.Replace(r.table("ids", "id INT"), "?", "?"+timeout, 1) + "INSERT INTO ids SELECT * FROM input;"
			if r.start(script).Expect(t, -1); failpoint != "after-publish" {
				r.want(r.Rows("TABLE ids"))
			}
			time.Sleep(1100 * time.Millisecond)
			r.run(script, "--once")
			r.want(r.Rows("TABLE ids"), strings.Fields(ids)...)
		})
	}
}

// An heir publishes an epoch that a paused writer has locked the marker for, and that writer then tries again.
func TestStaleWriterIsFenced(t *testing.T) {
	r := newRig(t, "CREATE TABLE ids (id int)")
	s, err := Connector().Sink(r.declared("ids", types.Field{Name: "id", Type: types.Int}))
	must(t, err)
	open := func(generation uint64, unpublished [][]byte) *writer {
		w, err := s.Open(t.Context(), connectors.WriteRequest{JobID: r.Name, Generation: generation, Unpublished: unpublished})
		must(t, err)
		t.Cleanup(func() { must(t, w.Close(false)) })
		return w.(*writer)
	}
	stale, rows := open(1, nil), column.NewBatch([]types.Type{types.Int})
	rows.Len, rows.Columns[0].Ints = 2, []int64{1, 2}
	must(t, stale.Write(rows))
	parts, err := stale.Stage(7)
	must(t, err)
	must(t, execute(t.Context(), stale.conn, "BEGIN"))
	_, err = stale.raiseMarker(label{Markers: stale.markerTable, Sink: stale.id, Epoch: 7})
	must(t, err)
	open(2, parts)
	must(t, stale.Publish(parts))
	r.want(r.Rows("TABLE ids"), "1", "2")
}

func (r *rig) declared(name string, columns ...types.Field) connectors.Table {
	return connectors.Table{Columns: columns, Zone: time.UTC, Options: connectors.NewOptions(map[string]string{"table-name": r.Name + "." + name,
		"url": fmt.Sprintf("jdbc:postgresql://%s/postgres?user=%s&password=%s", r.Address, postgrestest.User, postgrestest.Password)})}
}

// Each is a type here, a type in Postgres, and values as Postgres takes them.
var everyType = [][]string{
	{"BOOLEAN", "bool", "t", "f"},
	{"TINYINT", "int2", "-128", "127"},
	{"SMALLINT", "int2", "-32768", "32767"},
	{"INT", "int4", "-2147483648", "7"},
	{"BIGINT", "int8", "-9223372036854775808", "9223372036854775807"},
	{"FLOAT", "float4", "1.1754944e-38", "NaN", "0.1"},
	{"DOUBLE", "float8", "0.30000000000000004", "-Infinity", "1e308"},
	{"DECIMAL(38, 0)", "numeric(38)", "-99999999999999999999999999999999999999", "0", "10000"},
	{"DECIMAL(38, 38)", "numeric(38, 38)", "0.00000000000000000000000000000000000001", "-0.12345678901234567890123456789012345678"},
	{"DECIMAL(20, 5)", "numeric(20, 5)", "123456789012345.00001", "-0.5", "0"},
	{"STRING", "text", "", "naïve \\ \"x\"\n\t日本", "NULL"},
	{"VARCHAR(5)", "varchar(5)", "abcde"},
	{"CHAR(3)", "char(3)", "a"},
	{"BYTES", "bytea", `\x00ff5c`, ""},
	{"DATE", "date", "0001-01-01", "9999-12-31", "1999-12-31"},
	{"TIME(3)", "time", "23:59:59.999", "00:00"},
	{"TIMESTAMP(6)", "timestamp", "1969-12-31 23:59:59.999999", "9999-12-31 01:02:03"},
	{"TIMESTAMP(3)", "timestamptz", "2024-06-01 10:00:00.123+02"},
	{"TIMESTAMP_LTZ(6)", "timestamptz", "2024-03-31 02:30:00.000001+05:45"},
	{"TIMESTAMP_LTZ(3)", "timestamp", "2024-01-31 02:30:00.5"},
	{"INTERVAL DAY TO SECOND(3)", "interval", "-2 days -03:04:05.678", "00:00:00", "-00:00:00.5"},
	{"INTERVAL YEAR TO MONTH", "interval", "-1 year -2 months"},
	{"ARRAY<STRING>", "varchar[]", `{a,NULL,"NULL","","b \"c\\,}"}`, "{}"},
	{"ARRAY<ARRAY<INT>>", "int4[]", "{{1,2},{NULL,4},{5,6}}", "{}"},
	{"ARRAY<DECIMAL(4, 2)>", "numeric(4, 2)[]", "{1.25,-0.01}"},
	{"ARRAY<BYTES>", "bytea[]", `{"\\x01"}`},
}

// Each of these needs a cast.
var castTypes = [][]string{
	{"STRING", "uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	{"STRING", "jsonb", `{"a": [1, 12345678901234567890.5]}`},
	{"STRING", "mood", "glad"},
	{"STRING", "interval", "1 year -2 days 00:00:01.000001"},
	{"BIGINT", "numeric(19)", "9223372036854775807"},
	{"ARRAY<STRING>", "inet[]", "{10.0.0.0/8}"},
}

func TestEveryTypeIsReadAndWrittenWhole(t *testing.T) {
	for name, all := range map[string][][]string{"copied": everyType, "cast": append(castTypes, everyType...)} {
		t.Run(name, func(t *testing.T) {
			list := func(part int) string {
				return joined(all, ", ", func(i int, c []string) string { return fmt.Sprint("c", i, " ", c[part]) })
			}
			r := newRig(t, "CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE a (id int PRIMARY KEY, "+list(1)+");"+
				"CREATE TABLE b (LIKE a); CREATE TABLE c (LIKE a INCLUDING ALL); ALTER TABLE a REPLICA IDENTITY FULL")
			const zone = "SET 'table.local-time-zone' = 'Europe/Berlin';"
			columns := "id INT, " + list(0)
			following := zone + r.changes("a", columns) + r.table("c", columns+", PRIMARY KEY (id) NOT ENFORCED") + "INSERT INTO c SELECT * FROM a;"
			r.run(following, "--once")
			for row := range 4 {
				r.Exec(fmt.Sprintf("INSERT INTO a VALUES (%d, %s)", row, joined(all, ", ", func(_ int, c []string) string {
					if 2+row >= len(c) {
						return "NULL"
					}
					return literal(c[2+row])
				})))
			}
			r.run(following, "--once")
			r.want(r.Rows("TABLE c"), r.Rows("TABLE a")...)
			r.run(zone + r.table("a", columns) + r.table("b", columns) + "INSERT INTO b SELECT * FROM a;")
			r.want(r.Rows("TABLE b"), r.Rows("TABLE a")...)
		})
	}
}

func TestUpsertsAndDeletesWithAwkwardNames(t *testing.T) {
	for _, guarantee := range []string{"exactly-once", "at-least-once"} {
		t.Run(guarantee, func(t *testing.T) {
			const table = `"Odd.""; --"`
			r := newRig(t, `CREATE TABLE `+table+` ("a "" b" text PRIMARY KEY, total int8, place serial); CREATE TABLE log (word text)`)
			option := "'sink.delivery-guarantee' = '" + guarantee + "'"
			script := watched("word STRING") + r.table("log", "word STRING", option) +
				declare("rare", "`a \" b` STRING PRIMARY KEY NOT ENFORCED, Total BIGINT", postgrestest.Options(r.Address, r.Name, table), option) +
				`EXECUTE STATEMENT SET BEGIN INSERT INTO log SELECT * FROM input;
					INSERT INTO rare SELECT word, COUNT(*) FROM input GROUP BY word HAVING COUNT(*) < 3; END;`
			r.write("input/1.csv", "mill\nrace\nrace\n")
			r.run(script, "--once")
			r.write("input/2.csv", "mill\nrace\nweir\n")
			r.run(script, "--once")
			r.want(r.Rows(`SELECT "a "" b", total FROM `+table), "mill|2", "weir|1")
			r.want(r.Rows("SELECT count(*) FROM log"), "6")
		})
	}
}

func TestRefusedEpochIsWrittenOnceTheTableIsMended(t *testing.T) {
	r := newRig(t, "CREATE TABLE words (word varchar(3))")
	r.write("input/1.csv", "ab\nmillrace\n")
	script := watched("word STRING") + r.table("words", "word STRING") + "INSERT INTO words SELECT * FROM input;"
	r.fails(script, "value too long", "--once")
	r.Exec("ALTER TABLE words ALTER word TYPE text")
	r.run(script, "--once")
	r.want(r.Rows("TABLE words"), "ab", "millrace")
}

func TestSinkFaultsAreNamed(t *testing.T) {
	r := newRig(t, "CREATE TABLE t (id int2 NOT NULL, price numeric(9, 1), word text); CREATE TABLE k (id int PRIMARY KEY, n int)")
	insert := func(table, columns, values string, options ...string) string {
		return r.table(table, columns, options...) + "INSERT INTO " + table + " VALUES (" + values + ");"
	}
	r.fails(insert("absent", "id INT", "1"), `has no table "absent"`)
	r.fails(insert("t", "id INT, prise INT", "1, 1"), `no column "prise"; did you mean "price"?`)
	r.fails(insert("t", "id INT, price DECIMAL(9, 2)", "1, 1"), "numeric(9,1) in Postgres, which would not keep")
	r.fails(insert("t", "price INT", "1"), `column "id" of "`+r.Name+`"."t" is NOT NULL`)
	r.fails(insert("t", "id INT PRIMARY KEY NOT ENFORCED", "1"), "upserts need a primary key or a unique index")
	r.fails(insert("t", "id INT", "40000"), "40000 is out of range")
	r.fails(insert("t", "id INT, word STRING", "1, CHR(0)"), "zero byte")
	r.fails(insert("t", "id MAP<INT, INT>", "MAP[1, 1]"), "has no type for column")
	r.fails(strings.Replace(insert("t", "id INT", "1"), postgrestest.Password, "wrong-secret", 1), "password authentication failed")
	r.fails(strings.Replace(insert("t", "id INT", "1"), "?", "?password=url-secret&pasword=url-secret&", 1), "has a parameter that is not one of")

	r.Exec(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'; GRANT USAGE ON SCHEMA %[1]s TO %[1]s; DROP TABLE _millrace_markers", r.Name, postgrestest.Password))
	t.Cleanup(func() { r.Exec("DROP OWNED BY " + r.Name + "; DROP ROLE " + r.Name) })
	guest := strings.Replace(insert("k", "id INT PRIMARY KEY NOT ENFORCED, n INT", "1, 2", "'sink.marker-table' = 'marks'"), "'admin'", "'"+r.Name+"'", 1)
	for _, privilege := range []string{"INSERT", "SELECT", "UPDATE"} {
		r.fails(guest, "lacks the "+privilege+" privilege")
		r.Exec("GRANT " + privilege + " ON k TO " + r.Name)
	}
	r.fails(guest, "keeps its markers in")
	r.Exec("CREATE TABLE marks " + markerColumns + "; GRANT SELECT, INSERT, UPDATE ON marks TO " + r.Name)
	r.run(guest)
	r.want(r.Rows("TABLE k; TABLE t"), "1|2")
}

func TestPlansHaveNoPassword(t *testing.T) {
	r := newRig(t, "")
	tables := strings.Replace(r.table("a", "id INT"), "?", "?password=url-secret&", 1) + r.changes("b", "id INT") + r.table("c", "id INT PRIMARY KEY NOT ENFORCED")
	plan := r.start(tables+"EXPLAIN INSERT INTO c SELECT * FROM a UNION ALL SELECT * FROM b;").Expect(t, 0).Out.String()
	if strings.Contains(plan, "secret") || !strings.Contains(plan, "Postgres table a") || !strings.Contains(plan, "cannot replay") {
		t.Errorf("the plan is:\n%s", plan)
	}
}
