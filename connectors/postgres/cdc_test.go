package postgres

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/postgrestest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

// The reader crashes in the snapshot and inside transactions, while rows change and move between its ranges.
func TestChangelogHasNoGapOrOverlap(t *testing.T) {
	r := newRig(t, keyedTable)
	source, err := newCDC(connectors.Table{Columns: keyedColumns, Zone: time.UTC, Options: connectors.NewOptions(r.cdcOptions("t"))})
	must(t, err)
	table := map[string]string{}
	changes := resumable{t: t, source: source, take: func(change column.Change, row string) {
		key := row[:strings.LastIndex(row, "|")]
		if had := table[key]; change.Retracts() && had != row || !change.Retracts() && had != "" {
			t.Fatalf("%s %s comes when the table has %q", change, row, had)
		}
		if table[key] = row; change.Retracts() {
			delete(table, key)
		}
	}}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 14 {
		_, err := changes.read(2 + random.IntN(5))
		must(t, err)
		r.Exec(fmt.Sprintf(`UPDATE t SET n = n + 1 WHERE id %% 9 = %d; DELETE FROM t WHERE id %% 50 = %d;
			UPDATE t SET word = translate(word, 'aBcD', 'DcaB') WHERE id %% 20 = %d; INSERT INTO t VALUES ('a', %d, 0), ('D', -%[4]d, 0)`,
			random.IntN(9), random.IntN(50), random.IntN(20), 1000+round))
	}
	_, err = changes.read(1 << 30)
	must(t, err)
	r.want(slices.Collect(maps.Values(table)), r.Rows("TABLE t")...)
}

const (
	notesTable = `CREATE TABLE notes (id int PRIMARY KEY, n int, body text); ALTER TABLE notes ALTER body SET STORAGE EXTERNAL;
		INSERT INTO notes VALUES (1, 0, repeat('x', 9000)), (2, 0, 'short'); CREATE TABLE lengths (id int PRIMARY KEY, n int, length int);`
	wholeRows = "ALTER TABLE notes REPLICA IDENTITY FULL"
	upserts   = "'changelog-mode' = 'upsert'"
)

func (r *rig) measuring(length string, options ...string) string {
	return r.changes("notes", "id INT PRIMARY KEY NOT ENFORCED, n INT, body STRING", options...) +
		r.table("lengths", "id INT PRIMARY KEY NOT ENFORCED, n INT, length INT") + "INSERT INTO lengths SELECT id, n, " + length + " FROM notes;"
}

func (r *rig) slotReaches() string {
	return fmt.Sprintf("SELECT confirmed_flush_lsn >= '%s' FROM pg_replication_slots WHERE slot_name = '%s'", r.Rows("SELECT pg_current_wal_lsn()")[0], r.Name)
}

func TestRunningJobFollowsChangesAndAdvancesAQuietSlot(t *testing.T) {
	r := newRig(t, notesTable+wholeRows)
	p := r.start(r.measuring("CHAR_LENGTH(body)"))
	r.await(p, "TABLE lengths ORDER BY id", "1|0|9000", "2|0|5")
	r.Exec("SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = '" + r.Name + "'")
	r.Exec("ALTER TABLE notes ADD more int; UPDATE notes SET n = 1; UPDATE notes SET id = 3 WHERE id = 2")
	r.await(p, "TABLE lengths ORDER BY id", "1|1|9000", "3|1|5")
	r.Exec("CREATE TABLE other AS SELECT generate_series(1, 1000)")
	r.await(p, r.slotReaches(), "t")
}

func TestJobOutlivesItsOwnCrashesAndTheServers(t *testing.T) {
	r := newRig(t, "")
	var restart func()
	r.Schema, restart = postgrestest.Own(t, 15533)
	r.Exec(`CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY RANGE (id); CREATE TABLE totals (kind int PRIMARY KEY, rows int8, total int8);
		CREATE TABLE low PARTITION OF t FOR VALUES FROM (MINVALUE) TO (1000); CREATE TABLE high PARTITION OF t DEFAULT;
		ALTER TABLE t REPLICA IDENTITY FULL; ALTER TABLE low REPLICA IDENTITY FULL; INSERT INTO t SELECT i, i FROM generate_series(1, 200000) i`)
	script := r.changes("t", "id INT, n BIGINT") + r.table("totals", "kind INT PRIMARY KEY NOT ENFORCED, `rows` BIGINT, total BIGINT") +
		"INSERT INTO totals SELECT MOD(ABS(id), 3), COUNT(*), SUM(n) FROM t GROUP BY MOD(ABS(id), 3);"
	r.fails(script, "and the same for each partition")
	r.Exec("ALTER TABLE high REPLICA IDENTITY FULL")
	const change, totals = "UPDATE t SET id = -id, n = n + 1 WHERE id % 997 = 0", "SELECT abs(id) % 3, count(*), sum(n) FROM t GROUP BY 1 ORDER BY 1"
	r.write("after-publish.kill", "")
	r.start(script).Expect(t, -1)
	r.Exec(change)
	p := r.start(script)
	for range 2 {
		r.await(p, "TABLE totals ORDER BY 1", r.Rows(totals)...)
		r.Exec(change)
		restart()
	}
	r.await(p, "TABLE totals ORDER BY 1", r.Rows(totals)...)
}

func TestSlotIsAdvancedOnlyAtACommit(t *testing.T) {
	r := newRig(t, notesTable+wholeRows)
	script := r.measuring("0")
	r.run(script, "--once")
	r.Exec("DELETE FROM notes WHERE id = 1")
	reaches := r.slotReaches()
	r.write("before-commit.kill", "")
	r.start(script, "--once").Expect(t, -1)
	r.want(r.Rows(reaches), "f")
	r.run(script, "--once")
	r.want(r.Rows("TABLE lengths"), "2|0|0")
}

func TestUpsertsNeedOnlyTheKeyInTheLog(t *testing.T) {
	r := newRig(t, notesTable)
	script := r.measuring("0", upserts)
	r.run(script, "--once")
	r.Exec("UPDATE notes SET n = 1; UPDATE notes SET id = 3 WHERE id = 2")
	r.run(script, "--once")
	r.want(r.Rows("TABLE lengths"), "1|1|0", "3|1|0")
}

func TestLatestOffsetSkipsTheSnapshot(t *testing.T) {
	r := newRig(t, notesTable)
	script := r.changes("notes", "id INT PRIMARY KEY NOT ENFORCED, t STRING METADATA FROM 'table_name' VIRTUAL, op_ts TIMESTAMP_LTZ(3) METADATA VIRTUAL",
		upserts, "'scan.startup.mode' = 'latest-offset'") + "SELECT id, t, YEAR(op_ts) > 2000 FROM notes;"
	r.want(r.run(script, "--once"))
	r.Exec("INSERT INTO notes VALUES (3)")
	r.want(r.run(script, "--once"), "+I,3,notes,true")
}

func TestWhatTheLogCannotSayStopsTheJob(t *testing.T) {
	const drop = "SELECT pg_drop_replication_slot(current_schema());"
	for message, harm := range map[string]string{
		`value of column "body" unchanged`: "UPDATE notes SET n = 1",
		"was truncated":                    "TRUNCATE notes",
		"has been dropped, so the changes": drop,
		"the slot was made anew":           drop + "SELECT pg_create_logical_replication_slot(current_schema(), 'pgoutput')",
		"is not the table that the job":    "ALTER TABLE notes RENAME TO old; CREATE TABLE notes (LIKE old INCLUDING ALL)",
		"REPLICA IDENTITY of":              "ALTER TABLE notes REPLICA IDENTITY NOTHING; INSERT INTO notes VALUES (3); ALTER TABLE notes REPLICA IDENTITY DEFAULT",
	} {
		t.Run(message, func(t *testing.T) {
			r := newRig(t, notesTable)
			script := r.measuring("CHAR_LENGTH(body)", upserts)
			r.run(script, "--once")
			testkit.Eventually(t, "the slot to be free", func() bool {
				return r.Rows("SELECT active FROM pg_replication_slots WHERE slot_name = current_schema()")[0] == "f"
			})
			r.Exec("CREATE TABLE moves_the_log ()")
			r.Exec(harm)
			if r.fails(script, message, "--once"); message == "was truncated" {
				r.run(r.measuring("CHAR_LENGTH(body)", upserts, "'debezium.skipped.operations' = 't'"), "--once")
			}
		})
	}
}

func TestCaptureFaultsAreNamedAtSubmit(t *testing.T) {
	r := newRig(t, notesTable+"CREATE TABLE keyless (id int)")
	r.fails(r.measuring("0"), "REPLICA IDENTITY FULL, or set 'changelog-mode' = 'upsert'")
	r.fails(r.changes("keyless", "id INT")+"SELECT * FROM keyless;", "needs a primary key")
	r.fails(r.changes("notes", "n INT PRIMARY KEY NOT ENFORCED", upserts)+"SELECT * FROM notes;", "which is (id)")
	r.Schema, _ = postgrestest.Own(t, 15532, "POSTGRES_WAL_LEVEL=replica")
	r.Exec(notesTable + wholeRows)
	r.fails(r.measuring("0"), "wal_level is replica")
}
