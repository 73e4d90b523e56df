package sqltest

import (
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// expectation is what a case says of a script's outcome.
type expectation struct {
	want, deadLetters, failure       string
	appendOnly, ordered, approximate bool
}

func (e expectation) check(t *testing.T, r *run, err error) {
	t.Helper()
	if e.failure != "" {
		for _, part := range lines(e.failure) {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("got error %v\nwant one with %q", err, part)
			}
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	compare(t, "rows", e.apply(t, r.changelog.String()), e.apply(t, e.want))
	compare(t, "dead letters", deadLetters(t, r), slices.Sorted(slices.Values(lines(e.deadLetters))))
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func compare(t *testing.T, what string, got, want []string) {
	t.Helper()
	if slices.Equal(got, want) {
		return
	}
	const shown = 8
	missing, extra := without(want, got), without(got, want)
	t.Errorf("got %d %s, want %d (if none is listed, their order differs)\nmissing:\n%s\nextra:\n%s", len(got), what, len(want),
		strings.Join(missing[:min(shown, len(missing))], "\n"), strings.Join(extra[:min(shown, len(extra))], "\n"))
}

func without(rows, others []string) (left []string) {
	counts := map[string]int{}
	for _, row := range others {
		counts[row]++
	}
	for _, row := range rows {
		if counts[row]--; counts[row] < 0 {
			left = append(left, row)
		}
	}
	return left
}

// apply returns the table that a changelog leaves.
func (e expectation) apply(t *testing.T, changelog string) []string {
	t.Helper()
	var added, retracted []string
	counts := map[string]int{}
	for _, line := range lines(changelog) {
		var fields map[string]any
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		if err := decoder.Decode(&fields); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		op, _ := fields["_op"].(string)
		delete(fields, "_op")
		row := fmt.Sprint(e.canonical(fields))
		if op != "" && e.appendOnly {
			t.Fatalf("an append-only result has %s", line)
		}
		if !strings.HasPrefix(op, "-") {
			added, counts[row] = append(added, row), counts[row]+1
		} else if retracted, counts[row] = append(retracted, row), counts[row]-1; counts[row] < 0 {
			t.Fatalf("%s retracts a row that is not there", line)
		}
	}
	table := without(added, retracted)
	if !e.ordered {
		slices.Sort(table)
	}
	return table
}

var clockReading = regexp.MustCompile(`^(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d\.\d+$`)

// canonical drops the trailing zeros of numbers and times.
func (e expectation) canonical(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = e.canonical(item)
		}
	case []any:
		for i, item := range value {
			value[i] = e.canonical(item)
		}
	case json.Number:
		number, _, _ := big.ParseFloat(string(value), 10, 256, big.ToNearestEven)
		if e.approximate && !number.IsInt() {
			return number.Text('g', 9)
		}
		return number.Text('g', 50)
	case string:
		if clockReading.MatchString(value) {
			value = strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
		}
		return fmt.Sprintf("%q", value)
	}
	return value
}

func deadLetters(t *testing.T, r *run) (letters []string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(r.deadLetterDir(), "part-*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range lines(string(text)) {
			var letter struct {
				Reason, Source, Record string
				Line                   int
			}
			if err := json.Unmarshal([]byte(line), &letter); err != nil || letter.Record == "" {
				t.Fatalf("the dead letter %s has no record: %v", line, err)
			}
			source := strings.TrimPrefix(letter.Source, r.dir+string(filepath.Separator))
			letters = append(letters, fmt.Sprintf("%s %s:%d", letter.Reason, filepath.ToSlash(source), letter.Line))
		}
	}
	slices.Sort(letters)
	return letters
}
