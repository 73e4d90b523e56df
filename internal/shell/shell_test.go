package shell

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/linked"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestIsComplete(t *testing.T) {
	for want, texts := range map[bool][]string{
		true: {"", " -- remark", "SELECT 1;", "SELECT 'it''s;'; -- done", "SELECT 1; /* done */", "quit", "HELP;", `\format json`,
			"EXECUTE STATEMENT SET BEGIN INSERT INTO a SELECT 1; END;", "BEGIN STATEMENT SET; INSERT INTO a SELECT 1; END;"},
		false: {"SELECT 1", "SELECT ';", "SELECT `;", "SELECT 1 -- ;", "SELECT 1 /* ;", "SELECT 1; SELECT", "BEGIN STATEMENT SET;",
			"explain execute statement set begin insert into a select 1;",
			"EXECUTE STATEMENT SET BEGIN INSERT INTO a SELECT CASE WHEN b THEN 1 END;"},
	} {
		for _, text := range texts {
			if IsComplete(text) != want {
				t.Errorf("IsComplete(%q) is not %v", text, want)
			}
		}
	}
}

func TestBeforeQuit(t *testing.T) {
	for script, want := range map[string]string{"SELECT 1;\nexit;\nSELECT 2;": "SELECT 1;", "SELECT 1;\n\\q\n": "SELECT 1;", "SELECT ';quit;'": "SELECT ';quit;'"} {
		if got := BeforeQuit(script); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestComplete(t *testing.T) {
	t.Chdir(t.TempDir())
	testkit.WriteFile(t, "data/clicks.json", "")
	session, err := sql.NewSession(sql.Config{Registry: linked.Registry(), Init: "" +
		"CREATE TABLE bids (bidder INT, `from` INT, `unit price` INT) WITH ('connector' = 'datagen');" +
		"CREATE VIEW bigs AS SELECT bidder AS buyer FROM bids"})
	if err != nil {
		t.Fatal(err)
	}
	for typed, want := range map[string][]string{
		"sele|":                             {"select"},
		"SELECT REGEXP_REPL|":               {"REGEXP_REPLACE"},
		"SELECT * FROM bi|":                 {"bids", "bigs"},
		"SELECT 1 + bidd| FROM bids":        {"bidder"},
		"SELECT bidd| FROM bigs":            nil,
		"SELECT | FROM bids":                {"`from`", "`unit price`", "bidder"},
		"SELECT g.| FROM bids b, bigs AS g": {".buyer"},
		"SELECT b.b| FROM bids b, bigs g":   {"bidder"},
		"SELECT * FROM 'da|":                {"'data/"},
		"DESCRIBE 'data/|":                  {"'data/clicks.json'"},
		"SELECT 1 -- sele|":                 nil,
	} {
		before, after, _ := strings.Cut(typed, "|")
		if _, got := Complete(session, before, after); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}

func TestHistory(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	path := filepath.Join(os.Getenv("XDG_STATE_HOME"), "millrace", "history")
	testkit.WriteFile(t, path, strings.Repeat(strconv.Quote("SELECT 0;")+"\n", 3*keptEntries)+"damaged\n")
	open := func() *History {
		h, err := OpenHistory()
		if err != nil {
			t.Fatal(err)
		}
		return h
	}
	h := open()
	for _, entry := range []string{"SELECT\n1;", "CREATE TABLE t (a INT) WITH (\n'password' = 'hunter2');", "SET 'url' = 'pg://ann:hunter2@db/x';"} {
		if _, err := h.Write(entry); err != nil {
			t.Fatal(err)
		}
	}
	if last, _ := h.GetLine(h.Len() - 1); !strings.Contains(last, "hunter2") {
		t.Errorf("this shell recalls %q", last)
	}
	h = open()
	if last, _ := h.GetLine(h.Len() - 1); last != "SELECT\n1;" || h.Len() > keptEntries || strings.Contains(testkit.ReadFile(t, path), "hunter2") {
		t.Errorf("the next shell recalls %d entries, up to %q", h.Len(), last)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %v", info.Mode())
	}
}
