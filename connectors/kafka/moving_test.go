package kafka

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestChangesGoToBrokersWithOtherAddressesOnlyOnceItIsKnownWhatTheyHave(t *testing.T) {
	r := newRig(t)
	topic, alias := r.Topic(1), strings.Replace(r.Address, "127.0.0.1", "localhost", 1)
	testkit.WriteFile(t, filepath.Join(r.dir, "in.csv"), "a\n")
	at := func(brokers string) string {
		return "CREATE TABLE input (k STRING) WITH ('connector' = 'filesystem', 'path' = 'in.csv', 'format' = 'csv');" +
			r.table("counts", "k STRING, n BIGINT", topic, `'format' = 'debezium-json'`, `'properties.bootstrap.servers' = '`+brokers+`'`) +
			"INSERT INTO counts SELECT k, COUNT(*) FROM input GROUP BY k"
	}
	wantRecords := func(want int) {
		t.Helper()
		if got := r.Values(topic); len(got) != want {
			t.Fatalf("the topic has %v, want %d records", got, want)
		}
	}
	r.run(at(r.Address), "--once")
	r.failed(r.start(at(alias), "--once"), "none of its old addresses")
	r.run(at(r.Address+","+alias), "--once")
	r.run(at(alias), "--once")
	wantRecords(1)
	r.run(at(r.Address), "--once", "--drop-state")
	wantRecords(2)
}

func TestARollbackNeedsTheRecordsThatItWouldReadAgain(t *testing.T) {
	r := newRig(t)
	from, to := r.Topic(1), r.Topic(1)
	stopped := func(code int, args ...string) *testkit.Process {
		return testkit.Start(t, r.dir, append(args, "--data-dir", ".millrace")...).Expect(t, code)
	}
	var epochs []string
	for id := range 3 {
		r.Write(from, 0, ids(id, id)...)
		r.run(r.copying(from, to, fromStart), "--once")
		epochs = append(epochs, strconv.Itoa(testkit.Rows[struct{ Epoch int }](t, stopped(0, "epochs", "job", "--format", "json").Out.String())[0].Epoch))
	}
	var first kadm.Offsets
	first.AddOffset(from, 0, 2, -1)
	_, err := r.Admin.DeleteRecords(t.Context(), first)
	r.Check(err)
	r.failed(stopped(1, "rollback", "job", epochs[0]), "offsets 1 to 1 have been deleted")
	stopped(0, "rollback", "job", epochs[1])
}
