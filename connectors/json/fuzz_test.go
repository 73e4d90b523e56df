package json

import (
	stdjson "encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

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
		shapes.With("json.ignore-parse-errors", strconv.FormatBool(tolerant)).Read(t, input) // It compares several cuttings.
	})
}
