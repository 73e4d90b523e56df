package frame_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/frame"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestIfMinAndAFunctionOfThreeArguments(t *testing.T) {
	f := newFixture(t, frame.Batch())
	f.Register(frame.Func3("price", func(shop string, cents int64, size string) string { return fmt.Sprintf("%s:%d:%s", shop, cents, size) }))
	least := frame.Col("least")
	prices := f.sales.GroupBy(shopName).Agg(frame.Min(cents).As("least")).
		Select(frame.Call("price", shopName, least, frame.If(least.Gt(frame.Lit(30)), frame.Lit("dear"), frame.Lit("fair"))).As("price"))
	if got := text(t, prices); got != "forge:40:dear; mill:25:fair" {
		t.Errorf("got %s", got)
	}
}

func TestTimesAreWrittenInTheSessionsZone(t *testing.T) {
	f := newFixture(t, frame.Zone(time.FixedZone("east", 2*60*60)))
	if got := text(t, f.SQL("SELECT FROM_UNIXTIME(60) AS clock")); got != "1970-01-01 02:01:00" {
		t.Errorf("got %s", got)
	}
}

func TestUpdatesAreWrittenByKey(t *testing.T) {
	f := newFixture(t)
	out := filepath.Join(f.dir, "out")
	frame.Write(f.sales.GroupBy(shopName).Count(), "counts", file.Write[frame.Row](out, json.Format()), frame.Update(), frame.Key("shop"))
	if err := f.job.Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	type change struct {
		Op    string `json:"_op"`
		Shop  string
		Count int
	}
	changes, latest := testkit.PublishedRows[change](t, out), map[string]int{}
	for _, c := range changes {
		latest[c.Shop] = c.Count
	}
	if fmt.Sprint(latest) != "map[forge:1 mill:3]" || slices.ContainsFunc(changes, func(c change) bool { return c.Op[0] != '+' }) {
		t.Errorf("got %v", changes)
	}
}
