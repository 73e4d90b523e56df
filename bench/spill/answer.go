package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/millrace-engine/millrace/connectors/file"
)

type result struct {
	ID    int64 `json:"id"`
	Total int64 `json:"total"`
}

// answer is the table that a changelog leaves, by key.
type answer []struct{ rows, total int64 }

func (a answer) apply(changelog io.Reader) error {
	lines := bufio.NewScanner(changelog)
	for lines.Scan() {
		var change struct {
			result
			Op string `json:"_op"`
		}
		if err := json.Unmarshal(lines.Bytes(), &change); err != nil || change.ID < 0 || change.ID >= int64(len(a)) {
			return fmt.Errorf("unexpected output: %s", lines.Bytes())
		}
		sign := int64(1)
		if change.Op == "-U" || change.Op == "-D" {
			sign = -1
		}
		a[change.ID].rows += sign
		a[change.ID].total += sign * change.Total
	}
	return lines.Err()
}

// check applies the files in a folder, and compares the table with what was generated.
func (a answer) check(dir string) error {
	paths, err := file.List(dir)
	if err != nil {
		return err
	}
	for _, path := range paths {
		changelog, err := os.Open(path)
		if err != nil {
			return err
		}
		err = a.apply(changelog)
		if _ = changelog.Close(); err != nil {
			return err
		}
	}
	for id, got := range a {
		if want := amounts(id); got.rows != 1 || got.total != int64(want[0]+want[1]) {
			return fmt.Errorf("wrong answer: key %d has %d rows with a total of %d, not 1 with %d", id, got.rows, got.total, want[0]+want[1])
		}
	}
	return nil
}
