package file_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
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

func ExampleWrite() {
	type order struct {
		Shop  string `json:"shop"`
		Cents int64  `json:"cents"`
	}
	folder, err := os.MkdirTemp("", "orders")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder) //nolint:errcheck // It is only an example's.

	job := stream.NewJob("orders")
	stream.From(job, "orders", stream.Values(order{"mill", 250})).To("archive", file.Write[order](folder, json.Format()))
	fmt.Println(job.Run(context.Background()))

	parts, _ := filepath.Glob(filepath.Join(folder, "part-*.json"))
	for _, part := range parts {
		text, _ := os.ReadFile(part)
		fmt.Print(string(text))
	}
	// Output:
	// <nil>
	// {"shop":"mill","cents":250}
}
