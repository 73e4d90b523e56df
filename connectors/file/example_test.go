package file_test

import (
	"context"
	"fmt"
	"log"

	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/stream"
)

func ExampleRead() {
	type order struct {
		Shop  string `millrace:"shop"`
		Cents int64  `millrace:"cents"`
	}
	input := file.Read[order]("testdata/orders.csv", csv.Format()).With("csv.field-delimiter", ";")
	for o, err := range stream.From(stream.NewJob("orders"), "orders", input).Results(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(o.Shop, o.Cents)
	}
	// Output:
	// mill 250
	// inn 40
}
