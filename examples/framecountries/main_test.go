package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/connectors/parquet"
	"github.com/millrace-engine/millrace/frame"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/stream"
)

type total struct {
	Country string `millrace:"country"`
	Clicks  int    `millrace:"clicks"`
}

func totals(t *testing.T, dir string) string {
	t.Helper()
	if len(testkit.Published(dir)) == 0 {
		return ""
	}
	table := frame.Read(frame.NewSession(stream.NewJob("read"), frame.Batch()), "totals", file.Read[total](dir, parquet.Format()))
	rows, err := frame.Collect[total](t.Context(), table.OrderBy(frame.Col("country").Asc()))
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(rows)
}

func TestBatchAndStream(t *testing.T) {
	in, batch, streamed := t.TempDir(), t.TempDir(), t.TempDir()
	testkit.WriteFile(t, filepath.Join(in, "1.json"), `{"country":"DE"}`+"\n"+`{"country":"BR"}`+"\n"+`{"country":"DE"}`+"\n")
	if err := countCountries(t.Context(), file.Read[Click](in, json.Format()), batch); err != nil || totals(t, batch) != "[{BR 1} {DE 2}]" {
		t.Fatalf("got %s, %v", totals(t, batch), err)
	}

	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- countCountries(ctx, file.Watch[Click](in, json.Format(), 10*time.Millisecond), streamed)
	}()
	testkit.Eventually(t, "the same totals", func() bool { return totals(t, streamed) == totals(t, batch) })
	testkit.WriteFile(t, filepath.Join(in, "2.json"), `{"country":"BR"}`+"\n")
	testkit.Eventually(t, "the new click", func() bool { return totals(t, streamed) == "[{BR 2} {DE 2}]" })
	if stop(); !errors.Is(<-done, context.Canceled) {
		t.Error("the job did not stop cleanly")
	}
}
