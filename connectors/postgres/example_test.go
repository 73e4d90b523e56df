package postgres_test

import (
	"context"
	"log"

	"github.com/millrace-engine/millrace/connectors/postgres"
	"github.com/millrace-engine/millrace/stream"
)

// This adds rows to a table, exactly once. It needs a server.
func ExampleWrite() {
	type order struct {
		Shop  string `millrace:"shop"`
		Cents int64  `millrace:"cents"`
	}
	table := postgres.Write[order]("jdbc:postgresql://127.0.0.1:5432/shops", "orders").
		With("username", "millrace").With("password", "${env:SHOPS_PASSWORD}")
	job := stream.NewJob("orders", stream.DataDir("data"))
	stream.From(job, "orders", stream.Values(order{"mill", 250}, order{"inn", 40})).To("table", table)
	if err := job.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
