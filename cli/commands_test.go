package cli

import (
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func executeHere(t *testing.T, code int, args ...string) string {
	t.Helper()
	var out testkit.Output
	if got := Execute(t.Context(), args, &out, &out); got != code {
		t.Errorf("%q exited with %d, want %d\n%s", args, got, code, &out)
	}
	return out.String()
}

func eachCommand(command *cobra.Command, visit func(command *cobra.Command, path []string)) {
	visit(command, slices.Clip(strings.Fields(command.CommandPath())[1:]))
	for _, child := range command.Commands() {
		eachCommand(child, visit)
	}
}

func TestEveryCommandHasAGroupAndAnExampleWhoseFlagsExist(t *testing.T) {
	root := rootCommand(program.Program{})
	addLibraryCommands(root)
	eachCommand(root, func(command *cobra.Command, path []string) {
		help := executeHere(t, 0, append(path, "--help")...)
		if _, examples, _ := strings.Cut(help, "Examples:\n"); !strings.Contains(command.Example, command.CommandPath()) || !strings.HasPrefix(examples, command.Example) {
			t.Errorf("%s has no example of itself:\n%s", command.CommandPath(), help)
		}
		if len(path) == 1 && command.GroupID == "" {
			t.Errorf("%s is in no group", command.CommandPath())
		}
		for _, line := range regexp.MustCompile(`millrace ([a-z-]+)([^|)\n]*)`).FindAllStringSubmatch(strings.ReplaceAll(command.Example, "\\\n", ""), -1) {
			shown, _, err := root.Find(line[1:2])
			for _, flag := range regexp.MustCompile(` --([a-z-]+)`).FindAllStringSubmatch(line[2], -1) {
				if err != nil || shown.Flag(flag[1]) == nil {
					t.Errorf("the example %q has a command or a flag that does not exist", line[0])
				}
			}
		}
		executeHere(t, exitUsage, append(path, "--no-such-flag")...)
	})
	for _, wrong := range []string{"rnu", "help rnu", "completion", "completion bsh", "local --port 65530 --http-port 0"} {
		executeHere(t, exitUsage, strings.Fields(wrong)...)
	}
}

func TestVersion(t *testing.T) {
	const path = "github.com/millrace-engine/millrace"
	stamped := []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}}
	for want, build := range map[string]*debug.BuildInfo{
		"v0.1.0 abc": {Main: debug.Module{Path: path, Version: "v0.1.0"}, Settings: stamped},
		"v0.1.1-0.20270101000000-0123456789ab 0123456789ab": {Main: debug.Module{Path: path, Version: "v0.1.1-0.20270101000000-0123456789ab"}},
		"v0.2.0 ":  {Main: debug.Module{Path: "example.com/mine", Version: "v9.0.0"}, Settings: stamped, Deps: []*debug.Module{{Path: path, Version: "v0.2.0"}}},
		"(devel) ": {},
	} {
		if version, commit := versionOf(build); version+" "+commit != want {
			t.Errorf("got %q and %q, want %q", version, commit, want)
		}
	}
	if got := executeHere(t, 0, "version"); got != executeHere(t, 0, "--version") || !strings.Contains(got, "\ndata format ") {
		t.Errorf("the version is %q", got)
	}
}

// The demo also serves as the server for what needs one.
func TestDemoCompletionAndRemoteExitCodes(t *testing.T) {
	f, temporary := newFolder(t), t.TempDir()
	command := exec.Command(testkit.Binary, "demo", "--http", testkit.FreeAddress(t))
	command.Dir, command.Env = t.TempDir(), append(os.Environ(), "TMPDIR="+temporary)
	demo, server := testkit.StartCommand(t, command), "--server="+command.Args[3]
	client, _ := console.NewClient(command.Args[3], nil)
	testkit.Eventually(t, "an epoch with rows in it", func() bool {
		job, _ := client.Job(t.Context(), "demo")
		return job.Epoch > 0 && job.RowsWritten > 0 || demo.Exited()
	})

	for typed, want := range map[string]string{
		"pause " + server + " ": "demo\n:4\n", "pause " + server + " x": ":4\n", "pause " + server + " demo ": ":4\n",
		"update " + server + " d": "demo\n:4\n", "update " + server + " x": "sql\n:8\n", "update " + server + " demo ": "sql\n:8\n", "run ": "sql\n:8\n",
		"run --format ": "table\njson\ncsv\n:4\n", "jobs --format ": "table\njson\n:4\n", "run --data-dir ": ":16\n",
	} {
		if got := testkit.Run(t, f.dir, strings.Split("__complete "+typed, " ")...).Out.String(); got != want {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
	wantText(t, &testkit.Run(t, f.dir, "completion", "bash").Out, "__start_millrace")

	f.write("bad.sql", "SELEC 1")
	f.script("", "", "INSERT INTO sums SELECT k, v FROM t")
	f.write("in/1.csv", "2024-01-01 00:00:00,x,many\n")
	for typed, code := range map[string]int{
		"rescale demo 100000": exitUsage, "rescale demo many": exitUsage, "update demo none.sql": exitUsage, "submit job.sql --name=.x": exitUsage,
		"update demo bad.sql": exitBadQuery, "submit bad.sql": exitBadQuery, "query demo SELEC": exitBadQuery,
		"submit job.sql --wait": exitFailed, "pause nothing": exitFailed,
	} {
		testkit.Start(t, f.dir, append(strings.Fields(typed), server)...).Expect(t, code)
	}

	if err := demo.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	wantText(t, &demo.Expect(t, 0).Err, "the console is at http://"+command.Args[3])
	for _, dir := range []string{command.Dir, temporary} {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("the demo left %v: %v", left, err)
		}
	}
}
