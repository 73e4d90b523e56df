package main

import (
	"path/filepath"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestEveryQueryAgreesWithBatchMode(t *testing.T) {
	events := t.TempDir()
	if err := writeEvents(events, 25_000, 1); err != nil {
		t.Fatal(err)
	}
	for _, name := range queryNames() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q, err := loadQuery(name)
			if err != nil {
				t.Fatal(err)
			}
			streamed := answerOf(t, q.script(events, toChangelog))
			if name == clockQuery {
				return
			}
			if batch := answerOf(t, "SET 'execution.runtime-mode' = 'batch';\n"+q.script(events, toChangelog)); streamed != batch || batch.Rows == 0 {
				t.Errorf("streaming gives %+v, and batch mode %+v", streamed, batch)
			}
		})
	}
}

func answerOf(t *testing.T, script string) (a answer) {
	t.Helper()
	j, err := newJob(t.TempDir(), script)
	if err == nil {
		_, err = j.run(testkit.Binary)
	}
	if err == nil {
		a, err = j.answer()
	}
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAnswersDependOnlyOnTheTableThatIsLeft(t *testing.T) {
	of := func(changelog string) answer {
		j := job(t.TempDir())
		testkit.WriteFile(t, filepath.Join(j.file("out"), "part"), changelog)
		a, err := j.answer()
		if err != nil {
			t.Fatal(err)
		}
		return a
	}
	want := of(`{"after":{"n":100.0,"ts":"2026-01-01 00:00:10.000"}}`)
	if got := of(`{"before":{"n":1,"ts":null}}` + "\n" + `{"after":{"n":1E+2,"ts":"2026-01-01 00:00:10"}}` + "\n" + `{"after":{"n":1,"ts":null}}`); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if of(`{"after":{"n":100.0,"ts":"2026-01-01 00:00:01"}}`) == want {
		t.Error("another row gives the same answer")
	}
}
