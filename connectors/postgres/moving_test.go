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

	r.write("input/2", "a,2\n")
	r.start(strings.ReplaceAll(script, r.Name, other.Name), "--once").Expect(t, 0)
	r.want(other.Rows(all), "a|3", "quiet|10")
	r.want(r.Rows(all), "a|1", "quiet|10")

	r.start(script+" HAVING SUM(v) < 10", "--once").Expect(t, 0)
	r.want(r.Rows(all), "a|3")
}

// lastEpoch is that of a job that has stopped.
func (r *rig) lastEpoch() string {
	epochs := testkit.Run(r.t, r.dir, "epochs", "job", "--data-dir", ".millrace", "--format", "json").Out.String()
	return strconv.Itoa(testkit.Rows[struct{ Epoch int }](r.t, epochs)[0].Epoch)
}

func TestARollbackMendsTheKeysThatGetNoMoreInput(t *testing.T) {
	r := newRig(t, "CREATE TABLE totals (k text PRIMARY KEY, n int)")
	script := watched("k STRING, v INT") + r.table("totals", "k STRING PRIMARY KEY NOT ENFORCED, n INT") +
		"INSERT INTO totals SELECT k, SUM(v) FROM input GROUP BY k"
	r.write("input/1", "a,1\nb,10\n")
	r.start(script, "--once").Expect(t, 0)
	for _, mended := range []struct {
		having string
		want   []string
	}{{"", []string{"a|1", "b|10"}}, {" HAVING SUM(v) < 10", []string{"a|1"}}} {
		good := r.lastEpoch()
		r.start(strings.Replace(script, "SUM", "-SUM", 1), "--once").Expect(t, 0)
		r.want(r.Rows("SELECT * FROM totals"), "a|-1", "b|-10")
		testkit.Run(t, r.dir, "rollback", "job", good, "--data-dir", ".millrace")
		r.start(script+mended.having, "--once").Expect(t, 0)
		r.want(r.Rows("SELECT * FROM totals"), mended.want...)
	}
}

func TestAJobThatReadsASlotIsNotRolledBack(t *testing.T) {
	r := newRig(t, "CREATE TABLE items (id int PRIMARY KEY); ALTER TABLE items REPLICA IDENTITY FULL;"+
		"CREATE TABLE copy (id int PRIMARY KEY); INSERT INTO items VALUES (1)")
	const id = "id INT PRIMARY KEY NOT ENFORCED"
	script := r.changes("items", id) + r.table("copy", id) + "INSERT INTO copy SELECT * FROM items"
	r.start(script, "--once").Expect(t, 0)
	first := r.lastEpoch()
	r.Exec("INSERT INTO items VALUES (2)")
	r.start(script, "--once").Expect(t, 0)
	said := testkit.Start(t, r.dir, "rollback", "job", first, "--data-dir", ".millrace").Expect(t, 1).Err.String()
	if !strings.Contains(said, "cannot be read again") {
		t.Errorf("the rollback said: %s", said)
	}
	r.start(script, "--once").Expect(t, 0)
}
