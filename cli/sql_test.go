//go:build unix

package cli

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// user sits at a shell, in a pseudo-terminal whose screen is emulated.
type user struct {
	folder
	*testkit.Process
	keyboard *os.File
	screen   vt10x.Terminal
}

func (f folder) openShell(width int, flags ...string) *user {
	const height = 12
	keyboard, device, err := pty.Open()
	if err == nil {
		err = pty.Setsize(keyboard, &pty.Winsize{Cols: uint16(width), Rows: height})
	}
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = keyboard.Close() })
	defer device.Close() //nolint:errcheck // The shell has its own handle.
	command := exec.Command(testkit.Binary, append([]string{"sql"}, flags...)...)
	command.Dir, command.Env = f.dir, []string{"XDG_STATE_HOME=" + f.dir, "HOME=" + f.dir, "TERM=xterm"}
	command.Stdin, command.Stdout, command.Stderr = device, device, device
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	u := &user{f, testkit.StartCommand(f, command), keyboard, vt10x.New(vt10x.WithSize(width, height))}
	go func() {
		for output := bufio.NewReader(keyboard); u.screen.Parse(output) == nil; {
			continue
		}
	}()
	return u.sees(atPrompt)
}

const atPrompt = `\nsql>$`

var trailingSpaces = regexp.MustCompile(` +\n`)

func (u *user) shown() string {
	return strings.TrimRight(trailingSpaces.ReplaceAllString(u.screen.String(), "\n"), "\n")
}

func (u *user) types(keys string) *user {
	if _, err := u.keyboard.WriteString(keys); err != nil {
		u.Fatal(err)
	}
	return u
}

// sees waits for the screen to match a pattern. Its limit only keeps a broken test from hanging.
func (u *user) sees(pattern string) *user {
	u.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(30 * time.Second); !wanted.MatchString(u.shown()); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("the screen never matched %s:\n%s", pattern, u.shown())
		}
	}
	return u
}

func TestShellEditsCompletesAndRecalls(t *testing.T) {
	f := newFolder(t)
	f.write("clicks.csv", "zip,country,n\n007,Österreich,1\n010,Österreich,2\n")
	u := f.openShell(80)
	u.types("SELECT zipp FROM 'clicks.csv';\r").sees(`did you mean "zip"\?\n    SELECT zipp .*\n {11}\^` + atPrompt)
	u.types("SELECT 1,\x03").sees(`SELECT 1,.*` + atPrompt)
	u.types("SELECT zip FROM 'cl\t").sees(`'clicks.csv'$`).types("\rWHERE countr\t").sees(`country$`)
	u.types(" = 'Österreich' AND n = 1;\r").sees(` zip\n─+\n 007\nFinished.*` + atPrompt)
	u.types("SET 'a.password' = 'hunter2';\r").sees(`(?s)hunter2.*error.*` + atPrompt)
	u.types("\x04").Expect(t, 0)

	u = f.openShell(80).types("help\r").sees(`Ctrl-D leaves.` + atPrompt)
	u.types("\x1b[A\x1b[A").sees(`Ctrl-D leaves.\nsql> SELECT zip FROM 'clicks.csv'\n     WHERE country = 'Österreich' AND n = 1;$`)
	u.types("\x03").sees(atPrompt).types("\\format json\r").sees(`json` + atPrompt)
	u.types("DESCRIBE 'clicks.csv';\r").sees(`\{"name":"n","type":"BIGINT"(?s).*` + atPrompt)
	u.types("quit\r").Expect(t, 0)
}

func TestShellUpdatesATableInPlace(t *testing.T) {
	f := newFolder(t)
	f.script(", 'source.monitor-interval' = '10 ms'", "", "")
	u := f.openShell(50, "--init", "job.sql")
	u.types("SELECT k, SUM(v) AS total FROM t GROUP BY k;\r").sees(`0 rows; read 0 rows`)
	f.write("in/1.csv", "2024-01-01 00:00:00,a,1\n")
	u.sees(`\n k │ total\n───┼───────\n a │     1\n1 row; .*Ctrl-C stops.$`)
	f.write("in/2.csv", "2024-01-01 00:00:00,b,2\n")
	u.sees(`2 rows;`)
	f.write("in/3.csv", "2024-01-01 00:00:00,a,10\n")
	u.sees(`'\n k │ total\n───┼───────\n a │    11\n b │     2\n2 rows; .*$`)
	u.types("\x03").sees(`(?s) a │    11\n b │     2\n2 rows.\nStopped.*` + atPrompt)

	var many strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&many, "2024-01-01 00:00:00,%s,%d\n", strings.Repeat("x", 80), i)
	}
	f.write("in/4.csv", many.String())
	u.types("SELECT v, k FROM t WHERE k LIKE 'x%';\r").sees(`'x%';\n +v │ k\n[─┼]{50}\n( 499\d │ x+…\n){5} 4999 │ x+…\nThe last 6 of 5,000 rows;.*$`)
	u.types("\x03").sees(atPrompt).types("SHOW CREATE TABLE sums;\r").sees("\n  `total` INT\n(?s).*" + atPrompt)
	if err := u.Process.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	u.Expect(t, 0)
}

func TestTablesKeepTheOrderOfALimit(t *testing.T) {
	const query = "SELECT SUM(v) AS total, k FROM 'a.csv' GROUP BY k ORDER BY SUM(v) DESC NULLS FIRST, k LIMIT 4;"
	const want = ` +NULL │ n\n +10 │ c\n +9 │ a\n +9 │ b\n`
	f := newFolder(t)
	f.write("a.csv", "k,v\nb,9\nd,1\nc,4\nn,\na,9\nc,6\n")
	f.openShell(120).types(query + "\r").sees(want + "4 rows")
	f.write("job.sql", query)
	if got := trailingSpaces.ReplaceAllString(f.run(0, "--format", "table").Out.String(), "\n"); !regexp.MustCompile(want).MatchString(got) {
		t.Errorf("got\n%s", got)
	}
}

func TestShellLeavesOutColumnsThatDoNotFit(t *testing.T) {
	u := newFolder(t).openShell(44)
	u.types("SELECT REPEAT('x', 50) a, 1234567890123456789 b, 1234567890123456789 c;\r").sees(`\n x+… │ 1234567890123456789 │ …\nFinished`)
}

func TestShellRunsPipedStatementsInOrder(t *testing.T) {
	f := newFolder(t)
	f.script("", "", "")
	f.write("in/1.csv", "2024-01-01 00:00:00,a,1\n")
	pipe := func(code int, statements string) *testkit.Process {
		command := exec.Command(testkit.Binary, "sql", "--init", "job.sql")
		command.Dir, command.Stdin = f.dir, strings.NewReader(statements)
		return testkit.StartCommand(t, command).Expect(t, code)
	}
	if got := pipe(0, "INSERT INTO sums SELECT k, v FROM t;\nSELECT * FROM 'out';\nquit;\nSELECT 2;").Out.String(); got != `{"k":"a","total":1}`+"\n" {
		t.Errorf("got %s", got)
	}
	stopped := pipe(exitBadQuery, "SELECT 1 AS a;\nSELECT b;\nSELECT 3 AS c;")
	if wantText(t, &stopped.Err, "stdin:2:8:"); stopped.Out.String() != `{"a":1}`+"\n" {
		t.Errorf("got %s", &stopped.Out)
	}
}

func TestInitScript(t *testing.T) {
	f := newFolder(t)
	f.script("", "", "")
	if err := os.Rename(filepath.Join(f.dir, "job.sql"), filepath.Join(f.dir, "tables.sql")); err != nil {
		t.Fatal(err)
	}
	f.write("in/1.csv", "2024-01-01 00:00:00,a,1\n")
	f.write("job.sql", "SELECT k FROM t")
	wantText(t, &f.run(0, "--init", "tables.sql").Out, `{"k":"a"}`)
	wantText(t, &f.run(exitBadQuery, "--init", "job.sql").Err, "job.sql:1:1: an init script can only declare")
	wantText(t, &f.run(exitUsage, "--init", "none.sql").Err, "none.sql")
}

func TestSubmitSendsTheInitScript(t *testing.T) {
	f := newFolder(t)
	a := f.threeNodes()[0]
	f.script("", "", "")
	f.write("in/1.csv", minute(1, "x"))
	f.write("main.sql", perMinute)
	a.ask(0, "submit", "main.sql", "--init", "job.sql", "--wait")
	f.awaitSums("x=1")
}
