package kafka

import (
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/stream"
)

func TestAGoJobReadsOneTopicAndWritesAnother(t *testing.T) {
	type order struct {
		Shop  string `millrace:"shop"`
		Cents int64  `millrace:"cents"`
	}
	r := newRig(t)
	from, to := r.Topic(1), r.Topic(1)
	r.Write(from, 0, `{"shop":"mill","cents":250}`, `{"cents":4,"shop":"inn"}`)

	job := stream.NewJob("double", stream.DataDir(r.dir))
	orders := stream.From(job, "orders", Read[order](r.Address, from, json.Format()).With("scan.bounded.mode", "latest-offset"))
	stream.Map(orders, "double", func(o order) order { return order{o.Shop, 2 * o.Cents} }).To("doubled", Write[order](r.Address, to, json.Format()))
	r.Check(job.Run(t.Context()))

	if got, want := r.Values(to), []string{`{"shop":"mill","cents":500}`, `{"shop":"inn","cents":8}`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
