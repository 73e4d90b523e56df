package cli

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestErrorsShowNothingThatCameFromTheEnvironment(t *testing.T) {
	f := newFolder(t)
	f.write("hunter2/in.csv", "many\n")
	_, port, _ := net.SplitHostPort(testkit.FreeAddress(t))
	const files, read = "'connector' = 'filesystem', 'format' = 'csv', 'path' = ", "SELECT * FROM t"
	for options, statement := range map[string]string{
		files + "'${env:SECRET}/missing'":    read,
		files + "'${env:SECRET}'":            read,
		files + "'${env:SECRET}/in.csv/out'": "INSERT INTO t VALUES (1)",
		"'connector' = 'socket', 'format' = 'csv', 'hostname' = '127.0.0.1', 'port' = '${env:PORT}'":                                     read,
		"'connector' = 'http', 'format' = 'csv', 'port' = '${env:PORT}', 'tls.certificate-file' = '${env:SECRET}', 'tls.key-file' = 'k'": read,
	} {
		f.write("job.sql", "CREATE TABLE t (n INT) WITH ("+options+");\n"+statement)
		command := exec.Command(testkit.Binary, "run", "job.sql")
		command.Dir, command.Env = f.dir, append(os.Environ(), "SECRET=hunter2", "PORT="+port)
		if got := testkit.StartCommand(t, command).Expect(t, exitFailed).Err.String(); strings.Contains(got, "hunter2") || strings.Contains(got, ":"+port) || !strings.Contains(got, "${env:") {
			t.Errorf("with %s: %s", options, got)
		}
	}
}
