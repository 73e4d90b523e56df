package main

import (
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	serveAsMillrace()
	m.Run()
}

func TestAProcessSpillsRestoresAndGivesTheRightAnswer(t *testing.T) {
	*memory, *times, *keyBytes, *only, *ample, *restore = "32MiB", 1, 1000, "join,go", "none", true
	if err := run(); err != nil {
		t.Fatal(err)
	}
}

func TestAWrongAnswerIsFound(t *testing.T) {
	for _, changelog := range []string{``, `{"id":0,"total":5}`, `{"id":0,"total":-1}` + "\n" + `{"id":0,"total":0}`} {
		table := make(answer, 1)
		if table.apply(strings.NewReader(changelog)) == nil && table.check(t.TempDir()) == nil {
			t.Errorf("%q passed", changelog)
		}
	}
}
