package sqltest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/snapshot"
)

// shop is a changelog of orders, and a table of products' labels that is rewritten between runs.
type shop struct {
	random *rand.Rand
	labels map[int][]string // By product.
	orders map[int]order    // By id.
}

type order struct {
	product, units int
	labels         []string // Those that its product had when it was last written.
}

const products = 4

func (s *shop) relabel(round int) (table string) {
	s.labels = map[int][]string{}
	for product := range products {
		for range s.random.IntN(4) {
			label := fmt.Sprint("l", round, s.random.IntN(2))
			s.labels[product] = append(s.labels[product], label)
			table += fmt.Sprintf("%d,%s\n", product, label)
		}
	}
	return table
}

func (s *shop) change(id int) string {
	text := func(o order) string { return fmt.Sprintf(`{"id":%d,"product":%d,"units":%d}`, id, o.product, o.units) }
	old, exists := s.orders[id]
	if exists && s.random.IntN(3) == 0 {
		delete(s.orders, id)
		return fmt.Sprintf(`{"op":"d","before":%s}`, text(old))
	}
	fresh := order{product: s.random.IntN(products), units: 1 + old.units%3} // So that no update leaves its row as it was.
	fresh.labels = s.labels[fresh.product]
	if s.orders[id] = fresh; exists {
		return fmt.Sprintf(`{"op":"u","before":%s,"after":%s}`, text(old), text(fresh))
	}
	return fmt.Sprintf(`{"op":"c","after":%s}`, text(fresh))
}

// totals returns the units under each label.
func (s *shop) totals(outer bool) (rows string) {
	totals := map[string]int{}
	for _, o := range s.orders {
		for _, label := range o.labels {
			totals[`"`+label+`"`] += o.units
		}
		if outer && len(o.labels) == 0 {
			totals["null"] += o.units
		}
	}
	for _, label := range slices.Sorted(maps.Keys(totals)) {
		rows += fmt.Sprintf(`{"label":%s,"units":%d}`+"\n", label, totals[label])
	}
	return rows
}

// The queries do not read an order's id, which alone tells apart those that matched differently.
func TestARetractionWithdrawsWhatItsRowMatched(t *testing.T) {
	const key = ", PRIMARY KEY (id) NOT ENFORCED"
	for name, c := range map[string]struct{ settings, key, options, from, join string }{
		"with no key":    {from: "orders", join: "JOIN"},
		"left":           {key: key, from: "orders", join: "LEFT JOIN"},
		"upserts":        {key: key, options: ", 'debezium-json.changelog-mode' = 'upsert'", from: "orders", join: "JOIN"},
		"a time to live": {settings: "SET 'table.exec.state.ttl' = '1 h';", from: "orders", join: "LEFT JOIN"},
		"after a re-key": {key: key, from: "(SELECT o.* FROM orders AS o JOIN (VALUES (1), (2), (3)) AS u (n) ON n = units)", join: "LEFT JOIN"},
	} {
		script := fmt.Sprintf(`%s
			CREATE TABLE orders (id INT, product INT, units INT%s) WITH ('connector' = 'filesystem', 'path' = 'orders', 'format' = 'debezium-json'%s);
			CREATE TABLE labels (product INT, label STRING) WITH ('connector' = 'filesystem', 'path' = 'labels.csv', 'format' = 'csv');
			SELECT label, SUM(units) AS units FROM %s AS o %s labels FOR SYSTEM_TIME AS OF PROCTIME() AS l ON l.product = o.product GROUP BY label`,
			c.settings, c.key, c.options, c.from, c.join)
		for _, w := range ways {
			if w.stops == 0 {
				t.Run(name+"/"+w.name, func(t *testing.T) { checkChangingLabels(t, w, script, c.join != "JOIN") })
			}
		}
	}
}

func checkChangingLabels(t *testing.T, w way, script string, outer bool) {
	t.Parallel()
	r := newRun(t, w, nil, *seed)
	store, err := snapshot.Open(filepath.Join(r.dir, ".state"))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close() //nolint:errcheck // The folder is thrown away.
	s := shop{random: r.random, orders: map[int]order{}}
	for round, parallelism := range []int{2, 3, 1, 4} {
		testkit.WriteFile(t, filepath.Join(r.dir, "labels.csv"), s.relabel(round))
		var changes strings.Builder
		for _, id := range r.random.Perm(60)[:40] { // Once each, since a join nets changes that undo one another.
			fmt.Fprintln(&changes, s.change(id))
		}
		testkit.WriteFile(t, filepath.Join(r.dir, "orders", fmt.Sprint(round)), changes.String())
		_, err := r.attempt(script, engine.Options{Parallelism: parallelism, Tuning: w.tuning, DeadLetterDir: r.deadLetterDir(), Store: store}, false)
		expectation{want: s.totals(outer)}.check(t, r, err)
	}
}
