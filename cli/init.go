package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/millrace-engine/millrace/connectors/infer"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/types"
)

// initScript is the --init flag: a script of shared tables and settings.
type initScript struct{ name, text string }

func (s *initScript) addTo(flags *pflag.FlagSet) {
	flags.Var(s, "init", "a script to run first, which only declares tables, views and settings")
}

func (s *initScript) String() string { return s.name }
func (*initScript) Type() string     { return "file" }

func (s *initScript) Set(path string) (err error) {
	if path == "-" || s.name != "" {
		return errors.New("it must be one file")
	}
	s.name = path
	s.text, err = readScript(path, nil)
	return err
}

// config connects SQL that runs in this process to the terminal and to local files.
func (t *terminal) config(format string, init initScript) sql.Config {
	doubted := map[string]bool{}
	return sql.Config{Stdout: t.stdout(), Stderr: t.stderr(), Results: t.results(format), InitName: init.name, Init: init.text,
		Infer: func(path string) ([]types.Field, []string, map[string]string, error) {
			table, err := infer.Files(path)
			if table.Doubt != "" && !doubted[table.Doubt] {
				doubted[table.Doubt] = true
				t.logger().Info(table.Doubt)
			}
			return table.Columns, table.Partitions, table.Options, err
		}}
}

// inferFiles lets the queries that a server runs name files.
func inferFiles(path string) ([]types.Field, []string, map[string]string, error) {
	table, err := infer.Files(path)
	return table.Columns, table.Partitions, table.Options, err
}
