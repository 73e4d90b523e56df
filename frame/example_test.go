package frame_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/millrace-engine/millrace/frame"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
)

type Sale struct {
	Town  string
	Cents int64
}

func readSales(session *frame.Session) frame.Frame {
	return frame.Read(session, "sales", stream.Values(Sale{"Ely", 250}, Sale{"Hay", 40}, Sale{"Ely", 100}))
}

func ExampleSession_SQL() {
	session := frame.NewSession(stream.NewJob("totals"), frame.Batch())
	readSales(session)
	totals := session.SQL("SELECT Town, SUM(Cents) AS Cents FROM sales GROUP BY Town ORDER BY Town")
	fmt.Println(frame.Collect[Sale](context.Background(), totals))
	// Output: [{Ely 350} {Hay 40}] <nil>
}

func ExampleFunc() {
	session := frame.NewSession(stream.NewJob("loud"), frame.Batch())
	session.Register(frame.Func("shout", func(text string) string { return strings.ToUpper(text) + "!" }))
	fmt.Println(frame.Collect[string](context.Background(), session.SQL("SELECT shout('mill')")))
	// Output: [MILL!] <nil>
}

func ExampleAggregateFunc() {
	session := frame.NewSession(stream.NewJob("squares"), frame.Batch())
	session.Register(frame.AggregateFunc("sum_of_squares", agg.Accumulator[int64, int64, int64]{
		Add:    func(sum, n int64) int64 { return sum + n*n },
		Merge:  func(a, b int64) int64 { return a + b },
		Result: func(sum int64) int64 { return sum },
	}))
	readSales(session)
	fmt.Println(frame.Collect[int64](context.Background(), session.SQL("SELECT sum_of_squares(Cents) FROM sales")))
	// Output: [74100] <nil>
}

func ExampleToStream() {
	large := readSales(frame.NewSession(stream.NewJob("large"))).Filter(frame.Col("Cents").Ge(frame.Lit(100)))
	for sale, err := range frame.ToStream[Sale](large, "large sales").Results(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(sale.Town, sale.Cents)
	}
	// Output:
	// Ely 250
	// Ely 100
}
