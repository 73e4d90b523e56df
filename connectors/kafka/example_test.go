package kafka_test

import (
	"context"
	"log"

	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/connectors/kafka"
	"github.com/millrace-engine/millrace/stream"
)

// This copies large orders from one topic to another, exactly once. It needs a broker.
func Example() {
	type order struct {
		Shop  string `millrace:"shop"`
		Cents int64  `millrace:"cents"`
	}
	job := stream.NewJob("large-orders", stream.DataDir("data"))
	orders := stream.From(job, "orders", kafka.Read[order]("127.0.0.1:9092", "orders", json.Format()))
	large := orders.Filter("large", func(o order) bool { return o.Cents >= 10_000 })
	large.To("large orders", kafka.Write[order]("127.0.0.1:9092", "large-orders", json.Format()))
	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
