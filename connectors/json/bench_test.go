package json

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/types"
)

var orders = table("id customer cents channel url ts", types.BigInt, types.BigInt, types.BigInt, types.String, types.String, types.Timestamp(3))

func orderMembers(random *rand.Rand) []string {
	return []string{
		fmt.Sprintf(`"id":%d`, random.IntN(1e6)), fmt.Sprintf(`"customer":%d`, random.IntN(2e5)), fmt.Sprintf(`"cents":%d`, random.IntN(1e7)),
		fmt.Sprintf(`"channel":%q`, []string{"web", "phone", "marketplace"}[random.IntN(3)]),
		fmt.Sprintf(`"url":"https://store.example/products/%d?from=%d"`, random.IntN(1e6), random.IntN(100)),
		fmt.Sprintf(`"ts":"2024-01-31 12:%02d:%02d.%03d"`, random.IntN(2), random.IntN(60), random.IntN(1000)),
	}
}

func order(random *rand.Rand) string { return "{" + strings.Join(orderMembers(random), ",") + "}" }

func BenchmarkDecode(b *testing.B) {
	plain := formattest.Repeat(order)
	shuffled := formattest.Repeat(func(random *rand.Rand) string {
		members := orderMembers(random)
		random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		return "{" + strings.Join(members, ",") + "}"
	})
	two := orders
	two.Wanted = []int{0, 5}
	wrapped := formattest.Repeat(func(random *rand.Rand) string { return `{"order":` + order(random) + `,"n":1}` })
	for _, c := range []struct {
		name  string
		table formattest.Table
		input string
	}{
		{"plain", orders, plain},
		{"two-columns", two, plain},
		{"spaces", orders, strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(plain)},
		{"escapes", orders, strings.ReplaceAll(plain, "/", `\/`)},
		{"accents", orders, strings.ReplaceAll(plain, "store", "café")},
		{"shuffled", orders, shuffled},
		{"nested", table("order", types.Row(orders.Columns...)), wrapped},
		{"nested-skipped", table("n", types.Int), wrapped},
		{"array", orders, "[" + strings.ReplaceAll(plain, "\n", ",")},
	} {
		b.Run(c.name, func(b *testing.B) { c.table.BenchmarkDecode(b, c.input) })
	}
}

func BenchmarkEncode(b *testing.B) { orders.BenchmarkEncode(b, formattest.Repeat(order)) }
