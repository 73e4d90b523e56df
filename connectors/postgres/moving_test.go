package postgres

import (
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/postgrestest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestATableOfTheSameNameElsewhereGetsTheCurrentResult(t *testing.T) {
	const create, all = "CREATE TABLE totals (k text PRIMARY KEY, n int)", "SELECT * FROM totals"
	r, other := newRig(t, create), postgrestest.Connect(t)
	other.Exec(create)
	script := watched("k STRING, v INT") + r.table("totals", "k STRING PRIMARY KEY NOT ENFORCED, n INT") +
		"INSERT INTO totals SELECT k, SUM(v) FROM input GROUP BY k"
	r.write("input/1", "a,1\nquiet,10\n")
	r.start(script, "--once").Expect(t, 0)

	moved := strings.ReplaceAll(script, r.Name, other.Name)
	r.fails(moved+" HAVING SUM(v) < 10", "none of its old addresses", "--once") // Nobody knows whether to delete a key there.
	r.write("input/2", "a,2\n")
	r.start(moved, "--once").Expect(t, 0)
	r.want(other.Rows(all), "a|3", "quiet|10")
	r.want(r.Rows(all), "a|1", "quiet|10")
}

func TestAJobThatReadsASlotIsNotRolledBack(t *testing.T) {
	r := newRig(t, "CREATE TABLE items (id int PRIMARY KEY); ALTER TABLE items REPLICA IDENTITY FULL;"+
		"CREATE TABLE copy (id int PRIMARY KEY); INSERT INTO items VALUES (1)")
	const id = "id INT PRIMARY KEY NOT ENFORCED"
	script := r.changes("items", id) + r.table("copy", id) + "INSERT INTO copy SELECT * FROM items"
	r.start(script, "--once").Expect(t, 0)
	first := testkit.Rows[struct{ Epoch int }](t, testkit.Run(t, r.dir, "epochs", "job", "--data-dir", ".millrace", "--format", "json").Out.String())[0]
	r.Exec("INSERT INTO items VALUES (2)")
	r.start(script, "--once").Expect(t, 0)
	said := testkit.Start(t, r.dir, "rollback", "job", strconv.Itoa(first.Epoch), "--data-dir", ".millrace").Expect(t, 1).Err.String()
	if !strings.Contains(said, "cannot be read again") {
		t.Errorf("the rollback said: %s", said)
	}
	r.start(script, "--once").Expect(t, 0)
}
