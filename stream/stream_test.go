package stream_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/stream"
)

func ExampleFlatMap() {
	job := stream.NewJob("words")
	lines := stream.From(job, "lines", stream.Values("the mill", "the race"), stream.EventTime(func(string) time.Time { return time.Unix(1, 0) }, 0))
	for word, err := range stream.FlatMap(lines, "split", strings.FieldsSeq).Results(context.Background()) {
		fmt.Println(word, err)
	}
	// Output:
	// the <nil>
	// mill <nil>
	// the <nil>
	// race <nil>
}
