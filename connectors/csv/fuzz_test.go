package csv

import (
	stdcsv "encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
)

func FuzzAgainstTheStandardLibrary(f *testing.F) {
	f.Add("a,b\n\"c,\"\"d\"\"\",\"e\nf\"\n\ng,\n")
	f.Fuzz(func(t *testing.T, input string) {
		reader := stdcsv.NewReader(strings.NewReader("first,row\n" + input))
		records, err := reader.ReadAll()
		if err != nil || !utf8.ValidString(input) || strings.Contains(input, "\r") {
			return // Where the two differ on purpose.
		}
		var want []string
		for _, record := range records {
			want = append(want, fmt.Sprintf("%q|%q", record[0], record[1]))
		}
		blank := func(line string) bool { return strings.Trim(strings.ReplaceAll(line, `\t`, ""), `"| `) == "" }
		got := words.Read(t, "first,row\n"+input)
		if !slices.Equal(slices.DeleteFunc(got, blank), slices.DeleteFunc(want, blank)) {
			t.Fatalf("%q gave %q, want %q", input, got, want)
		}
	})
}

var dialects = []formattest.Table{
	people, words, lists, words.With("csv.escape-character", `\`), words.With("csv.allow-comments", "true"),
	words.With("csv.field-delimiter", ", "), words.With("csv.field-delimiter", "§"), people.With("csv.header", "true"),
	people.With("csv.null-literal", "").With("csv.ignore-parse-errors", "true"),
}

func FuzzChunking(f *testing.F) {
	f.Add("sep=;\nTitle\nuser_id;name\r\n1;\"a\n\"\"\"\n2;5\" \\\n#\"\n", uint8(0))
	f.Fuzz(func(t *testing.T, input string, dialect uint8) {
		dialects[int(dialect)%len(dialects)].Read(t, input) // It compares several cuttings.
	})
}

func TestFrameAgreesWithSplittingEveryRecord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, file := range dialects {
		begun, _, _, err := file.Begin(nil, true)
		if err != nil {
			t.Fatal(err)
		}
		d := begun.(*decoder)
		for range 300 {
			data := []byte(formattest.RandomText(random, 1500, `"`, `"`, ",", ",", "\n", "\r", "text", "text", " ", `\`, "#", "§", "¨"))
			s, want := splitter{dialect: d.dialect}, 0
			s.load(data)
			for r := s.split(0); r.terminated; r = s.split(want) {
				want = r.next
			}
			if got := d.Frame(data); got != want {
				t.Fatalf("%v: framed %d bytes of %q, want %d", file.Options, got, data, want)
			}
		}
	}
}
