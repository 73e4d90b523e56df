package csv

import (
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/types"
)

func table(names string, of ...types.Type) formattest.Table {
	return formattest.Table{Format: Format(), Columns: formattest.Fields(names, of...)}
}

var (
	people = table("user_id name", types.Int, types.String)
	words  = table("word meaning", types.String, types.String)
	lists  = table("tags spot", types.Array(types.Int), types.Row(formattest.Fields("x label", types.Int, types.String)...))
)

func TestFields(t *testing.T) {
	for input, want := range map[string]string{
		`1,plain`:              `1|"plain"`,
		`"1","a, ""b"""`:       `1|"a, \"b\""`,
		"1,\"two\r\nlines\"":   `1|"two\r\nlines"`,
		`1,5" nail`:            `1|"5\" nail"`,
		` 1 , kept `:           `1|" kept "`,
		`1,`:                   `1|""`,
		`,back\slash`:          `NULL|"back\\slash"`,
		`1,"closed" ,`:         `1|"closed"`,
		"1,tab\there\x00":      `1|"tab\there\x00"`,
		`1,` + longText + `é"`: `1|"` + longText + `é\""`,
	} {
		people.Check(t, input, want)
		people.Check(t, input+"\n"+input+"\r\n"+input+"\r", want, want, want)
	}
	lists.Check(t, "1;;3,10;home\n,\"1;a,b\"\n4,\n1;x,\n1,2\n", "[1, NULL, 3]|(10, home)", "[]|(1, a,b)", "[4]|NULL",
		`bad 1;x,: column "tags": "x" is not a whole number`, `bad 1,2: column "spot": expected 2 parts...`)
}

var longText = strings.Repeat("long ", 40)

func TestBadRecordsLeaveNoTrace(t *testing.T) {
	for input, want := range map[string]string{
		`1`:            `column "name": expected 2 fields separated by ",", and found 1; ...'csv.field-delimiter'`,
		`1,a,b`:        `expected 2 fields separated by ",", and found 3; ...needs quotes`,
		`# note`:       `...set 'csv.allow-comments' = 'true'`,
		`1.5,a`:        `column "user_id": "1.5" is not a whole number`,
		`2147483648,a`: `column "user_id": "2147483648" is out of range for INT`,
		`N/A,a`:        `column "user_id": ...set 'csv.null-literal' = 'N/A'`,
		`1,"a"b`:       `column "name": text follows its closing quote...`,
		`1,"open`:      `column "name": its opening quote is never closed...`,
		"1,caf\xe9":    `column "name": "caf\xe9" is not valid UTF-8...`,
	} {
		people.Check(t, "2,Bo\n"+input+"\n3,Cy\n", `2|"Bo"`, "bad "+strings.ToValidUTF8(input, "...")+": "+want, `3|"Cy"`)
	}
}

func TestOptions(t *testing.T) {
	people.With("csv.field-delimiter", `\t`).With("csv.allow-comments", "true").Check(t, "# \"open\n1\ta,#b\n  #\t\"\n", `1|"a,#b"`)
	people.With("csv.field-delimiter", "§").Check(t, "1§¨\n2§\"§\"\n", `1|"¨"`, `2|"§"`)
	people.With("csv.field-delimiter", ", ").Check(t, "1, \"a, b\"\n2,c\n", `1|"a, b"`, `2|"c"`)
	people.With("csv.quote-character", "'").Check(t, "1,'it''s\n\"'\n2,\"\n", `1|"it's\n\""`, `2|"\""`)
	people.With("csv.disable-quote-character", "true").Check(t, "1,\"a\n2,b\"\n", `1|"\"a"`, `2|"b\""`)
	people.With("csv.escape-character", `\`).Check(t, "1,a\\,b\\n\\\nc\n2,\"\\\"\\\\\"\n", `1|"a,b\n\nc"`, `2|"\"\\"`)
	people.With("csv.null-literal", "NULL").Check(t, "NULL,NULL\n1,\"NULL\"\n2,\n", "NULL|NULL", "1|NULL", `2|""`)
	people.With("csv.null-literal", "").Check(t, "1,\n,\n\n", "1|NULL", "NULL|NULL")
	table("s", types.String).With("csv.null-literal", "").Check(t, "a\r\n\r\nb\r\n", `"a"`, "NULL", `"b"`)
	people.With("csv.ignore-parse-errors", "true").Check(t, "x,a\n2\n3,c,extra\n", `NULL|"a"`, "2|NULL", "skipped 3,c,extra: ...")

	people.With("csv.field-delimiter", "||").Check(t, "", "error: option 'csv.field-delimiter'...must be one character...")
	people.With("csv.quote-character", "").Check(t, "", "error: option 'csv.quote-character'...")
	table("m", types.Map(types.String, types.Int)).Check(t, "", `error: column "m" is MAP<STRING, INT>, but csv...`)
}

func TestOnlyWantedColumnsAreConverted(t *testing.T) {
	names := people
	names.Wanted = []int{1}
	names.Check(t, "name,user_id\nAnn,x\nBo\n", `"Ann"`, "bad Bo: ...")
	names.Wanted = []int{}
	names.Check(t, "1,a\n\n2,b\n", "", "")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, input := range []string{
		"\ufeff1,Ann\r\n\r\n,\r\n2,Bo\r\n,\r\n",
		"1;Ann\r2;Bo",
		"1\tAnn\n2\tBo\n",
		"sep=:\n1:Ann\n2:Bo\n",
		"user_id,name\n1,Ann\n2,Bo\n",
		"Name ;Notes;\"User ID\";\nAnn;a,b;1;\nBo;;2\n",
		"user_id, name\n1, Ann\n2, \"Bo\"\n",
		"People,\n,\n# Exported today\nname,someone\nuser_id,name\n1,Ann\n2,Bo\n",
		"People;\n;\nuser_id;name\n1;Ann\n2;Bo\n",
	} {
		people.Check(t, input, `1|"Ann"`, `2|"Bo"`)
	}
	words.Check(t, "Glossary,\nword,meaning\nrace,channel\n", `"race"|"channel"`)
	words.Check(t, "race,\nmill,\n", `"race"|""`, `"mill"|""`)
	table("name", types.String).Check(t, "id;name\n1;Ann\n", `"Ann"`)

	cities := table("city rain", types.String, types.Double)
	cities.Check(t, "Oslo;1,5\n", "bad ...set 'csv.decimal-separator'...")
	cities.With("csv.decimal-separator", ",").Check(t, "Oslo;1,5\n", `"Oslo"|1.5`)
	cities.Check(t, "Oslo;Bergen,5\n", `"Oslo;Bergen"|5.0`)
}

func TestDoubtfulHeaders(t *testing.T) {
	people.Check(t, "user_id,nam\n1,Ann\n", `error: the header "user_id,nam" has no column "name", though it has "nam"...`)
	people.Check(t, "name\nAnn\n", `error: the header "name" has no column "user_id"...`)
	people.Check(t, "name,user_id,name\n", `error: ...names column "name" twice...`)
	people.Check(t, "user_id,name\n")
	people.Check(t, "1,name\n", `1|"name"`)
	words.Check(t, "word,menaing\nrace,channel\n", `error: ...set 'csv.header' = 'false' if this line is data`)
	words.With("csv.header", "false").Check(t, "word,meaning\n", `"word"|"meaning"`)
	people.Check(t, "a,b\n1,Ann\n", "bad a,b: ...set 'csv.header' = 'true'", `1|"Ann"`)
	people.With("csv.header", "true").Check(t, "a;b\n1;Ann\n", `1|"Ann"`)
	people.With("csv.header", "true").Check(t, "a,b,c\n", "error: ...names none of the table's columns...")
	table("a A", types.Int, types.Int).Check(t, "A,a\n1,2\n", "2|1")
}

func TestOneRecordIsEnoughToBegin(t *testing.T) {
	for _, head := range []string{"1,Ann\n", "1;Ann\r\n", "user_id,name\n", "1,a;\"b\n", "1,\n"} {
		if _, _, _, err := people.Begin([]byte(head), false); err != nil {
			t.Errorf("%q: %v", head, err)
		}
	}
}
