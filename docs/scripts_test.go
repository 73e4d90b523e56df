package docs

import (
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// trial is a file of testdata/scripts, which runs one of the manual's scripts. Its first line is the page and some words
// that only that script has, and the next are commands, which find it as job.sql. Its files are their input, but for
// want, which has the lines that they print, in any order and less the rows that are retracted.
type trial struct {
	*txtar.Archive
	name, page, words, commands string
}

func trials(t *testing.T) (all []trial) {
	paths, _ := filepath.Glob("testdata/scripts/*.txtar")
	for _, path := range paths {
		archive := txtar.Parse([]byte(testkit.ReadFile(t, path)))
		heading, commands, _ := strings.Cut(string(archive.Comment), "\n")
		page, words, _ := strings.Cut(heading, ": ")
		all = append(all, trial{archive, filepath.Base(path), page, words, commands})
	}
	return all
}

func (c trial) runs(script string) bool { return strings.Contains(script, c.words) }

var needsServer = regexp.MustCompile(`'(kafka|upsert-kafka|jdbc|postgres-cdc)'|'s3://`)

func TestEveryScriptThatNeedsNoServerIsRun(t *testing.T) {
	all := trials(t)
	for _, page := range pages() {
		if page == "../README.md" { // Its commands run its script.
			continue
		}
		saved := savedBlock.FindAllStringSubmatch(testkit.ReadFile(t, page), -1)
		for _, script := range blocks(t, page, "sql") {
			if !needsServer.MatchString(script) && !slices.ContainsFunc(saved, func(block []string) bool { return block[2] == script }) &&
				!slices.ContainsFunc(all, func(c trial) bool { return c.page == page && c.runs(script) }) {
				t.Errorf("%s has a script that needs input and a result in testdata/scripts:\n%s", page, script)
			}
		}
	}
}

func runScripts(t *testing.T, bin string) {
	for _, c := range trials(t) {
		t.Run(c.name, func(t *testing.T) {
			scripts := slices.DeleteFunc(blocks(t, c.page, "sql"), func(script string) bool { return !c.runs(script) })
			if len(scripts) != 1 {
				t.Fatalf("%s has %d scripts with %q", c.page, len(scripts), c.words)
			}
			s, want := newSession(t, bin, 0), ""
			for _, file := range c.Files {
				switch text := string(file.Data); file.Name {
				case "want":
					want = text
				case "socket":
					s.actual = append(s.actual, "'9999'", fmt.Sprintf("'%d'", sendOnce(t, text)))
				default:
					testkit.WriteFile(t, filepath.Join(s.dir, file.Name), text)
				}
			}
			testkit.WriteFile(t, filepath.Join(s.dir, "job.sql"), s.here(scripts[0]))
			printed := testkit.StartCommand(t, s.shell("set -e; export TZ=UTC\n"+c.commands)).Expect(t, 0)
			if got := netLines(printed.Out.String()); !slices.Equal(got, netLines(want)) {
				t.Errorf("got:\n%swant:\n%s%s", strings.Join(got, ""), want, &printed.Err)
			}
		})
	}
}

// sendOnce returns the port of a server that sends its first client some text, and hangs up.
func sendOnce(t *testing.T, text string) int {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if client, err := listener.Accept(); err == nil {
			_, _ = client.Write([]byte(text)) // What is missing shows in the result.
			_ = client.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// netLines sorts some JSON Lines, and takes away those that are retracted.
func netLines(text string) (lines []string) {
	change := regexp.MustCompile(`"_op":"[-+][IUD]",?`)
	var retracted []string
	for line := range strings.Lines(text) {
		if row := change.ReplaceAllString(line, ""); strings.Contains(line, `"_op":"-`) {
			retracted = append(retracted, row)
		} else {
			lines = append(lines, row)
		}
	}
	for _, row := range retracted {
		if at := slices.Index(lines, row); at >= 0 {
			lines = slices.Delete(lines, at, at+1)
		} else {
			lines = append(lines, "never inserted: "+row)
		}
	}
	slices.Sort(lines)
	return lines
}
