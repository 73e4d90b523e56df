package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Lack skips a test for want of a server or a tool. In CI, which has them all, it fails the test.
func Lack(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Server is a real server that the script of its name in .ci/servers runs.
type Server string

// Variable names the environment variable that has the server's address.
func (s Server) Variable() string { return "MILLRACE_" + strings.ToUpper(string(s)) }

// Address returns where the server that all tests share is, or calls [Lack].
func (s Server) Address(t testing.TB) string {
	t.Helper()
	address := os.Getenv(s.Variable())
	if address == "" {
		Lack(t, fmt.Sprintf(`%s is not set; start a server with: eval "$(.ci/servers/%s start)"`, s.Variable(), s))
	}
	return address
}

// StartOwn starts a server that one test has to itself, with settings for its script, and returns a way to crash it.
func (s Server) StartOwn(t testing.TB, port int, env ...string) (restart func()) {
	t.Helper()
	s.Address(t) // Where there is one server, there can be another.
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		t.Fatal(err)
	}
	control := func(verb string) {
		script := exec.Command(filepath.Join(filepath.Dir(string(goMod)), ".ci", "servers", string(s)), verb)
		script.Env = append(append(os.Environ(), fmt.Sprintf("%s_PORT=%d", strings.ToUpper(string(s)), port)), env...)
		if output, err := script.CombinedOutput(); err != nil {
			t.Fatalf("cannot %s %s: %v\n%s", verb, s, err, output)
		}
	}
	t.Cleanup(func() { control("stop") })
	control("start")
	return func() { control("restart") }
}
