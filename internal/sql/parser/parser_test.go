package parser

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

// TestFiles runs the cases in testdata, and rewrites their answers under -rewrite. A "script" case is one script;
// each line of a "scripts" case is one, and each line of an "expressions" case is what a SELECT selects.
func TestFiles(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(_ *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "script" {
				return show(d.Input)
			}
			var answers strings.Builder
			for line := range strings.SplitSeq(d.Input, "\n") {
				if d.Cmd == "scripts" {
					answers.WriteString(show(line))
					continue
				}
				answer := strings.TrimPrefix(show("SELECT "+line), "Query{Body:Select{Items:[SelectItem{Expr:")
				answers.WriteString(strings.Replace(answer, "}]}}\n", "\n", 1))
			}
			return answers.String()
		})
	})
}

func show(script string) string {
	statements, err := Parse("job.sql", script)
	if err != nil {
		return err.Error() + "\n"
	}
	return joined(reflect.ValueOf(statements), "\n") + "\n"
}

// dump prints a tree without its positions and zero fields.
func dump(v reflect.Value) string {
	switch node := v.Interface().(type) {
	case ast.Name:
		return node.Text
	case ast.Reference:
		return joined(reflect.ValueOf(node.Parts), ".")
	case ast.Literal:
		return fmt.Sprintf([]string{"NULL%s", "%s", "%s", "'%s'", "X'%x'", "DATE'%s'", "TIME'%s'", "TS'%s'", "LTZ'%s'"}[node.Kind], node.Text)
	case ast.Call:
		if !node.Distinct && !node.IgnoreNulls && node.Filter == nil && node.Over == nil {
			return node.Name + "(" + joined(reflect.ValueOf(node.Args), ", ") + ")"
		}
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return dump(v.Elem())
	case reflect.Slice:
		return "[" + joined(v, ", ") + "]"
	case reflect.Map:
		entries := map[string]string{}
		for key, value := range v.Seq2() {
			entries[key.String()] = dump(value)
		}
		return fmt.Sprint(entries)
	case reflect.Struct:
		if strings.HasSuffix(v.Type().PkgPath(), "ast") {
			return dumpFields(v)
		}
	}
	return fmt.Sprint(v)
}

func dumpFields(v reflect.Value) string {
	var fields []string
	for field, value := range v.Fields() {
		if field.Name != "Pos" && !value.IsZero() {
			fields = append(fields, field.Name+":"+dump(value))
		}
	}
	return v.Type().Name() + "{" + strings.Join(fields, " ") + "}"
}

func joined(items reflect.Value, separator string) string {
	var parts []string
	for _, item := range items.Seq2() {
		parts = append(parts, dump(item))
	}
	return strings.Join(parts, separator)
}

func TestByteOrderMarkAndCRLF(t *testing.T) {
	got := show("\uFEFFSELECT 1; -- one\r\nSELECT\t'é' +;\r\n")
	want := "job.sql:2:13: expected an expression, found \";\"\n    SELECT 'é' +;\n                ^\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestLimits(t *testing.T) {
	deep := func(open, middle, end string) string {
		return strings.Repeat(open, 5000) + middle + strings.Repeat(end, 5000)
	}
	for _, script := range []string{
		"SELECT " + deep("(", "1", ")"),
		"SELECT " + deep("NOT ", "TRUE", ""),
		"SELECT " + deep("- ", "x", ""),
		"SELECT " + deep("ARRAY[", "1", "]"),
		"SELECT " + deep("CASE WHEN a THEN ", "1", " END"),
		"SELECT CAST(x AS " + deep("ARRAY<", "INT", ">") + ")",
		"SELECT CAST(x AS " + deep("", "INT", " ARRAY") + ")",
		deep("SELECT * FROM (", "SELECT 1", ")"),
	} {
		if got := show(script); !strings.Contains(got, "nested more than 200 levels") || len(got) > 500 {
			t.Errorf("%.40s: got %.600s", script, got)
		}
	}
	if got := show(strings.Repeat(" ", MaxScriptBytes+1)); !strings.Contains(got, "the limit is") {
		t.Errorf("a script over the limit gave %q", got)
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]int64{
		"1 hour": 3_600_000, "INTERVAL 1 Day 30 minutes": 88_200_000, "1.5 seconds": 1500, "-2 minutes": -120_000,
		"1 week": 604_800_000, "250 milliseconds": 250,
		"": 0, "5": 0, "1 month": 0, "1.5 hours": 0, "1 fortnight": 0, "99999999999999999 days": 0,
	} {
		if got, ok := Duration(text); got != want || ok != (want != 0) {
			t.Errorf("Duration(%q) = %d, %t; want %d", text, got, ok, want)
		}
	}
}
