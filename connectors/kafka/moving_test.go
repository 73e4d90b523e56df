package kafka

import (
	"path/filepath"
	"strings"
	"testing"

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
