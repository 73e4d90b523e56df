package expr_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/binder"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/text"
)

// session is in a zone with summer time, at a fixed moment.
var session = func() expr.Session {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		panic(err)
	}
	return expr.Session{Zone: zone, Now: func() time.Time { return time.Date(2024, 3, 10, 2, 3, 4, 567e6, time.UTC) }}
}()

// bind returns the columns of a SELECT, as expressions over its FROM.
func bind(s expr.Session, query string) ([]*expr.Expr, error) {
	statements, err := parser.Parse("job.sql", query)
	if err != nil {
		return nil, err
	}
	b := binder.New(binder.Environment{})
	b.Session = s
	node, err := b.Query(statements[0].(*ast.Query))
	if err != nil {
		return nil, err
	}
	for len(node.Inputs[0].Inputs) > 0 && len(node.Columns) == len(node.Inputs[0].Columns) {
		if _, renames := node.Operator.(plan.Project).Exprs[0].ColumnIndex(); !renames {
			break
		}
		node = node.Inputs[0]
	}
	return node.Operator.(plan.Project).Exprs, nil
}

func show(v *column.Vector, row int) string {
	switch {
	case v.IsNull(row):
		return "NULL"
	case v.Type.IsBinary():
		return fmt.Sprintf("x'%x'", v.Bytes(row))
	}
	return "'" + strings.ReplaceAll(kernel.String(text.AppendValue(nil, v, row, session.Zone)), "\n", `\n`) + "'"
}

func answer(expression string) string {
	exprs, err := bind(session, "SELECT "+expression)
	if err != nil {
		return "refused: " + err.Error()
	}
	values, err := expr.Compile(exprs...).Eval(&column.Batch{Len: 2})
	if err != nil {
		return "fails: " + err.Error()
	}
	return show(values[0], 1) + " " + values[0].Type.String()
}

// TestFiles runs each line of testdata: an expression, "=>", and then its value and type, or else "refused:" or
// "fails:" and a part of the message from planning or from running.
func TestFiles(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		cases, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(cases)) {
			expression, want, isCase := strings.Cut(strings.TrimSpace(line), " => ")
			if !isCase {
				continue
			}
			got := answer(expression)
			stage, message, _ := strings.Cut(want, ": ")
			if got != want && (!strings.HasPrefix(got, stage+": ") || !strings.Contains(got, message)) {
				t.Errorf("%s: %s\n got %s\nwant %s", path, expression, got, want)
			}
		}
	}
}
