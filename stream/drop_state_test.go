package stream_test

import (
	"context"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/stream"
)

func TestAJobThatWouldLoseStateRunsOnlyWithDropState(t *testing.T) {
	dir := t.TempDir()
	run := func(step string, options ...stream.Option) error {
		job := stream.NewJob("sums", append(options, stream.DataDir(dir))...)
		numbers := stream.KeyBy(stream.From(job, "numbers", stream.Values(1, 2, 3)), func(n int) int { return n % 2 })
		sums := stream.Reduce(numbers, step, func(sum, n int) int { return sum + n })
		sums.To("nowhere", stream.Each(stream.AtOnce, func(context.Context, int) error { return nil }))
		return job.Run(t.Context())
	}
	if err := run("old sum"); err != nil {
		t.Fatal(err)
	}
	if err := run("new sum"); err == nil || !strings.Contains(err.Error(), "old sum") {
		t.Errorf("without DropState, got %v", err)
	}
	if err := run("new sum", stream.DropState()); err != nil {
		t.Error(err)
	}
}
