package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// The query makes no use of event time, so only the sink asks for watermarks.
const copyByDay = `SET 'execution.checkpointing.interval' = '20 ms';
	CREATE TABLE events (id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
	WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '10 ms');
	CREATE TABLE days (id INT, dt STRING) PARTITIONED BY (dt) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = '%s',
		'sink.rolling-policy.rollover-interval' = '1 h', 'sink.partition-commit.policy.kind' = 'success-file',
		'sink.partition-commit.trigger' = 'partition-time', 'sink.partition-commit.delay' = '1 d');
	%s;`

func TestOpenFilesAndPartitionCommitsOutliveAKill(t *testing.T) {
	for _, format := range []string{"json", "parquet"} {
		dir := t.TempDir()
		committed := func(day int) bool {
			_, err := os.Stat(filepath.Join(dir, fmt.Sprintf("out/dt=2024-01-0%d/_SUCCESS", day)))
			return err == nil
		}
		testkit.WriteFile(t, filepath.Join(dir, "job.sql"), fmt.Sprintf(copyByDay, format, "INSERT INTO days SELECT id, DATE_FORMAT(ts, 'yyyy-MM-dd') FROM events"))
		testkit.WriteFile(t, filepath.Join(dir, "in/a.csv"), "1,2024-01-01 10:00:00\n2,2024-01-02 10:00:00\n")
		job := testkit.Start(t, dir, "run", "job.sql")
		testkit.Eventually(t, "the first day to be committed", func() bool { return committed(1) })
		if job.Kill(); committed(2) || len(testkit.Published(filepath.Join(dir, "out/dt=2024-01-02"))) > 0 {
			t.Fatalf("%s: the second day is out before its time", format)
		}

		testkit.WriteFile(t, filepath.Join(dir, "in/b.csv"), "3,2024-01-03 10:00:00\n")
		job = testkit.Start(t, dir, "run", "job.sql")
		testkit.Eventually(t, "the second day to be committed", func() bool { return committed(2) })
		if err := job.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		job.Expect(t, 0)

		testkit.WriteFile(t, filepath.Join(dir, "read.sql"), fmt.Sprintf(copyByDay, format, "SET 'execution.runtime-mode' = 'batch'; SELECT * FROM days ORDER BY id"))
		got := testkit.Run(t, dir, "run", "read.sql", "--format", "csv").Expect(t, 0).Out.String()
		if want := "id,dt\n1,2024-01-01\n2,2024-01-02\n3,2024-01-03\n"; got != want || committed(3) {
			t.Errorf("%s: got %q, want %q and the third day not committed", format, got, want)
		}
	}
}

func TestAPipeline(t *testing.T) {
	const script = `CREATE TABLE i (n INT) WITH ('connector' = 'stdin', 'format' = 'csv');
		CREATE TABLE o (twice INT) WITH ('connector' = 'stdout', 'format' = 'json');
		INSERT INTO o SELECT 2 * n FROM i;`
	dir := t.TempDir()
	testkit.WriteFile(t, filepath.Join(dir, "job.sql"), script)
	run := func(path, input string) *testkit.Process {
		command := exec.Command(testkit.Binary, "run", path)
		command.Dir, command.Stdin = dir, strings.NewReader(input)
		return testkit.StartCommand(t, command)
	}
	if got := run("job.sql", "n\n1\n2").Expect(t, 0).Out.String(); got != "{\"twice\":2}\n{\"twice\":4}\n" {
		t.Errorf("got %q", got)
	}
	if got := run("-", script).Expect(t, 1).Err.String(); !strings.Contains(got, "only once") {
		t.Errorf("with the script on standard input, got %q", got)
	}
}
