package postgres

import (
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestABackfillIsNotPublishedTwice(t *testing.T) {
	r := newRig(t, "CREATE TABLE live (id int); INSERT INTO live VALUES (0); CREATE TABLE rebuilt (id int); CREATE TABLE keyed (id int PRIMARY KEY)")
	r.write("input/1", "1,2024-01-01 12:00:00\n2,2024-01-02 12:00:00\n3,2024-01-03 12:00:00\n")
	script := watched("id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts") + r.table("live", "id INT") + "INSERT INTO live SELECT id FROM input"
	backfill := func(code int, message string, flags ...string) {
		t.Helper()
		command := r.command(script, flags...)
		command.Args[1] = "backfill"
		if said := testkit.StartCommand(t, command).Expect(t, code).Err.String(); !strings.Contains(said, message) {
			t.Fatalf("%v should say %q, and said:\n%s", flags, message, said)
		}
	}
	const killed, refused = -1, 3
	for _, flag := range []string{"--set=live.table-name=rebuilt", "--in-place"} {
		for _, point := range []string{"in-transaction", "after-publish"} {
			r.write(point+".kill", "")
			backfill(killed, "", flag, "--to=2024-01-03")
		}
		backfill(refused, "could be doubled", flag, "--to=2024-01-03")
		backfill(refused, "could be doubled", flag, "--from=2024-01-02")
	}
	backfill(refused, "leaves no marker", "--in-place", "--from=2024-01-03", "--set=live.sink.delivery-guarantee=at-least-once")
	backfill(0, "", "--in-place", "--from=2024-01-03")
	r.want(r.Rows("SELECT * FROM live"), "0", "1", "2", "3")
	r.want(r.Rows("SELECT * FROM rebuilt"), "1", "2")

	plain := script
	script = strings.Replace(plain, "'table-name' = 'live'", "'table-name' = '"+r.Name+".LIVE'", 1)
	backfill(refused, "could be doubled", "--in-place", "--from=2024-01-03")
	script = strings.Replace(plain, "'table-name' = 'live'", "'table-name' = 'rebuilt'", 1)
	backfill(0, "", "--in-place", "--from=2024-01-03")
	script = strings.Replace(plain, "live (id INT", "live (id INT PRIMARY KEY NOT ENFORCED", 1)
	for range 2 {
		backfill(0, "", "--set=live.table-name=keyed")
	}
	r.want(r.Rows("SELECT * FROM keyed"), "1", "2", "3")
}
