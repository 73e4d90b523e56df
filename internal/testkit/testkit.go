// Package testkit helps tests drive the real millrace binary, and find the real servers and tools that they need.
package testkit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Binary is the path of the command that [Main] built.
var Binary string

// Main builds the command, with any build flags, and runs a package's tests. Call it from TestMain.
func Main(m *testing.M, buildFlags ...string) {
	dir, err := os.MkdirTemp("", "millrace-test")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // A temporary folder.
	Binary = filepath.Join(dir, "millrace")
	if err := Build(Binary, buildFlags...); err != nil {
		panic(err)
	}
	// A process that a test kills has no other way to say that the race detector found something.
	if err := os.Setenv("GORACE", "log_path="+filepath.Join(dir, "race")); err != nil {
		panic(err)
	}
	m.Run()
	if reports, _ := filepath.Glob(filepath.Join(dir, "race.*")); len(reports) > 0 {
		report, _ := os.ReadFile(reports[0])
		panic(string(report))
	}
}

// Build compiles the command to a path.
func Build(path string, buildFlags ...string) error {
	args := append(append([]string{"build", "-o", path}, buildFlags...), "github.com/millrace-engine/millrace/cmd/millrace")
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// Process is a running command.
type Process struct {
	*exec.Cmd
	Out, Err Output
	exited   chan struct{}
}

// Output is what a process has written so far.
type Output struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (o *Output) Write(data []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.Write(data)
}

func (o *Output) String() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.text.String()
}

// Start runs millrace in a folder. It is killed when the test ends.
func Start(t testing.TB, dir string, args ...string) *Process {
	t.Helper()
	command := exec.Command(Binary, args...)
	command.Dir = dir
	return StartCommand(t, command)
}

// StartCommand runs any command, and keeps what it writes unless that goes elsewhere. It is killed when the test ends.
func StartCommand(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: command, exited: make(chan struct{})}
	p.Stdout, p.Stderr = cmp.Or[io.Writer](p.Stdout, &p.Out), cmp.Or[io.Writer](p.Stderr, &p.Err)
	p.SysProcAttr = cmp.Or(p.SysProcAttr, diesWithTest())
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.Wait() // The exit code says what went wrong.
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Kill ends the process without warning, and waits for it.
func (p *Process) Kill() {
	_ = p.Process.Kill() // It may have exited.
	<-p.exited
}

// Expect waits for the process to exit with a code.
func (p *Process) Expect(t testing.TB, code int) *Process {
	t.Helper()
	Eventually(t, "the process to exit", p.Exited)
	if got := p.ProcessState.ExitCode(); got != code {
		t.Fatalf("%v exited with %d, want %d\n%s", p.Args, got, code, &p.Err)
	}
	return p
}

// Run runs millrace in a folder, and fails the test unless it succeeds.
func Run(t testing.TB, dir string, args ...string) *Process {
	t.Helper()
	return Start(t, dir, args...).Expect(t, 0)
}

// Eventually waits for a condition. Its limit only keeps a broken test from hanging.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// WriteFile makes a file, whole, and any folders above it.
func WriteFile(t testing.TB, path, text string) {
	t.Helper()
	hidden := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(hidden, []byte(text), 0o644)
	}
	if err == nil {
		err = os.Rename(hidden, path)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// ReadFile returns a file's text.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Published returns the paths of the files that a sink has published in a folder.
func Published(dir string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, "[^._]*"))
	return paths
}

// PublishedRows decodes the JSON Lines that a sink has published in a folder.
func PublishedRows[Row any](t testing.TB, dir string) (rows []Row) {
	t.Helper()
	for _, path := range Published(dir) {
		rows = append(rows, Rows[Row](t, ReadFile(t, path))...)
	}
	return rows
}

// Rows decodes the whole lines of JSON Lines.
func Rows[Row any](t testing.TB, text string) (rows []Row) {
	t.Helper()
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		var row Row
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		rows = append(rows, row)
	}
	return rows
}
