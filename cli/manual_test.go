package cli

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/stream"
)

var (
	fenced = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	inline = regexp.MustCompile("`([^`]+)`")
	// A command ends where the shell would end it.
	commandLine = regexp.MustCompile(`(?m)(?:^|[$|] |\()millrace ((?:"[^"\n]*"|'[^'\n]*'|<\w+>|[^"'|>&#)\\\n])*)`)
	shellWord   = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
)

func wholeTree() *cobra.Command {
	root := rootCommand(program.Program{Jobs: map[string]func(*stream.Job, map[string]string) error{"visits": nil}})
	addLibraryCommands(root)
	eachCommand(root, func(command *cobra.Command, _ []string) { command.InitDefaultHelpFlag() })
	return root
}

// parseLine does all that comes before running a command. Prose can leave out arguments, and has names for values.
func parseLine(line string, isProse bool) error {
	command, args, err := wholeTree().Find(shellWord.FindAllString(line, -1))
	if err != nil {
		return err
	}
	flags := command.Flags()
	err = flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if isProse || flag.Name == "init" { // Setting that reads the file.
			return nil
		}
		return flags.Set(flag.Name, value)
	})
	if err != nil || isProse {
		return err
	}
	return cmp.Or(command.ValidateArgs(flags.Args()), command.ValidateRequiredFlags(), command.ValidateFlagGroups())
}

func TestTheManualsCommandLinesFitTheCommands(t *testing.T) {
	for _, wrong := range []string{"rnu job.sql", "run", "run job.sql --onec", "run job.sql --parallelism many", "pause a b"} {
		if parseLine(wrong, false) == nil {
			t.Errorf("%q was taken", wrong)
		}
	}
	var commands []*cobra.Command
	eachCommand(wholeTree(), func(command *cobra.Command, _ []string) { commands = append(commands, command) })
	pages, _ := filepath.Glob("../docs/*.md")
	var checked int
	for _, page := range append(pages, "../README.md") {
		check := func(text string, isProse bool) {
			for _, line := range commandLine.FindAllStringSubmatch(text, -1) {
				if err := parseLine(line[1], isProse); err != nil {
					t.Errorf("%s: millrace %s: %v", page, line[1], err)
				}
				checked++
			}
		}
		text := testkit.ReadFile(t, page)
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			check(strings.ReplaceAll(block[2], "\\\n", ""), false)
		}
		for _, span := range inline.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			check(strings.ReplaceAll(span[1], "\n", " ")+" --help", true) // A last flag takes that for its value.
			flag := regexp.MustCompile(`^--([\w-]+)`).FindStringSubmatch(span[1])
			if flag == nil || page == "../docs/performance.md" { // Its flags are the benchmarks'.
				continue
			}
			if !slices.ContainsFunc(commands, func(command *cobra.Command) bool { return command.Flag(flag[1]) != nil }) {
				t.Errorf("%s: no command has %s", page, flag[0])
			}
		}
	}
	if checked < len(pages) {
		t.Errorf("only %d command lines were found", checked)
	}
}
