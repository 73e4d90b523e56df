package json

import (
	stdjson "encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/types"
)

func FuzzAgainstTheStandardLibrary(f *testing.F) {
	f.Add(`"s":"a\u00e9\n","n":[1.5e3,{"k":null}],"t":true`)
	f.Add(`"n":-0, "s":"\ud83d\ude00", "s":"twice"`)
	f.Add(`"n":12345678901,"s":"plain","m":0.5`)
	f.Fuzz(func(t *testing.T, members string) {
		if !utf8.ValidString(members) || strings.ContainsFunc(members, unicode.IsControl) || len(members) > maxDepth {
			return // Where the two differ on purpose.
		}
		line := "{" + members + "}"
		got := table("s", types.String).Read(t, `{"s":""}`+"\n"+line+"\n"+line+"\n")[1:]
		var object map[string]stdjson.RawMessage
		if stdjson.Unmarshal([]byte(line), &object) != nil {
			if len(got) == 2 && !strings.HasPrefix(got[0], "bad") {
				t.Fatalf("%s is malformed, and gave %q", line, got)
			}
			return
		}
		if len(got) != 2 || got[0] != got[1] || strings.HasPrefix(got[0], "bad") {
			t.Fatalf("%s gave %q", line, got)
		}
		var s *string
		if stdjson.Unmarshal(object["s"], &s) == nil && s != nil && got[0] != strconv.Quote(*s) {
			t.Fatalf("%s gave %s, want %q", line, got[0], *s)
		}
	})
}

func FuzzChunking(f *testing.F) {
	f.Add(`{"at":{"x":1},"path":[{"y":2}],"tags":{"a":1}}`+"\n"+`{"AT":null}`, false)
	f.Add("[{\n\"at\": {\"x\": \"\\\"\"}},\r\n{\"path\":[1,{}]} ]", true)
	f.Fuzz(func(t *testing.T, input string, tolerant bool) {
		shapes.With("json.ignore-parse-errors", strconv.FormatBool(tolerant)).Read(t, strings.Repeat(input, 3)) // It compares several cuttings.
	})
}

// Small chunks are read a record at a time and large ones by template, so comparing cuttings compares the two.
func TestTemplatesChangeNothing(t *testing.T) {
	const record = `{"id":12,"a_key_of_over_sixteen_bytes":"text","at":{"x":-3,"z":[1]},"path":[{"y":1}],"ts":"2024-01-31 23:59:59.123","name":null}`
	file := table("id name a_key_of_over_sixteen_bytes at path ts",
		types.Int, types.String, types.String, point, types.Array(point), types.Timestamp(3))
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 300 {
		var input strings.Builder
		ending := []string{"\n", "\r\n", ",\n "}[round%3]
		for range 12 {
			line := record
			if at := random.IntN(3 * len(line)); at < len(line) {
				line = line[:at] + formattest.RandomText(random, 1, "0", "7", ".5", "e", `"`, `\n`, " ", "é", "\xff", "}") + line[at+random.IntN(2):]
			}
			input.WriteString(line + ending)
		}
		if lines := file.With("json.ignore-parse-errors", strconv.FormatBool(round%2 == 0)).Read(t, record+ending+input.String()); len(lines) < 2 {
			t.Fatalf("%q gave only %q", input.String(), lines)
		}
	}
}
