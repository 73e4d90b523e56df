package postgres

import (
	"testing"

	"github.com/millrace-engine/millrace/internal/postgrestest"
	"github.com/millrace-engine/millrace/stream"
)

func TestAGoJobReadsOneTableAndWritesAnother(t *testing.T) {
	type order struct {
		Shop  string `millrace:"shop"`
		Cents int64  `millrace:"cents"`
	}
	r := newRig(t, `CREATE TABLE orders (shop text PRIMARY KEY, cents bigint); INSERT INTO orders VALUES ('mill', 250), ('inn', 4);
		CREATE TABLE doubled (cents bigint, shop text)`)
	url := "jdbc:postgresql://" + r.Address + "/postgres?currentSchema=" + r.Name
	input := Read[order](url, "orders").With("username", postgrestest.User).With("password", postgrestest.Password)
	output := Write[order](url, "doubled").With("username", postgrestest.User).With("password", postgrestest.Password)

	job := stream.NewJob("double", stream.DataDir(r.dir))
	stream.Map(stream.From(job, "orders", input), "double", func(o order) order { return order{o.Shop, 2 * o.Cents} }).To("doubled", output)
	must(t, job.Run(t.Context()))

	r.want(r.Rows("SELECT shop, cents FROM doubled"), "mill|500", "inn|8")
}
