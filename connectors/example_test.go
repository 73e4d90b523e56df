package connectors_test

import (
	"context"
	"log"

	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/connectors/print"
	"github.com/millrace-engine/millrace/connectors/stdio"
	"github.com/millrace-engine/millrace/stream"
)

// Each connector's package makes its outputs, and With sets the options that it has in SQL.
func ExampleOutput() {
	type order struct {
		Shop  string `millrace:"shop"`
		Cents int64  `millrace:"cents"`
	}
	for _, output := range []stream.Sink[order]{stdio.Write[order](json.Format()), print.Rows[order]().With("print-identifier", "orders")} {
		job := stream.NewJob("orders")
		stream.From(job, "orders", stream.Values(order{"mill", 250})).To("screen", output)
		if err := job.Run(context.Background()); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// {"shop":"mill","cents":250}
	// orders> +I[mill, 250]
}
