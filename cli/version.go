package cli

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/mod/module"

	"github.com/millrace-engine/millrace/snapshot"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and that of the data that it writes",
		Example: "  millrace version",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := io.WriteString(command.OutOrStdout(), versionText())
			return failed(err)
		},
	}
}

func versionText() string {
	build, _ := debug.ReadBuildInfo()
	version, commit := versionOf(cmp.Or(build, new(debug.BuildInfo)))
	if commit != "" {
		version += "\ncommit " + commit
	}
	return fmt.Sprintf("millrace %s\n%s %s/%s\ndata format %d\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH, snapshot.FormatVersion)
}

// versionOf describes Millrace, even inside a user's program. Go records no commit for a tag that it downloaded.
func versionOf(build *debug.BuildInfo) (version, commit string) {
	const path = "github.com/millrace-engine/millrace"
	if at := slices.IndexFunc(build.Deps, func(m *debug.Module) bool { return m.Path == path }); at >= 0 {
		version = cmp.Or(build.Deps[at].Replace, build.Deps[at]).Version
	} else if build.Main.Path == path {
		version = build.Main.Version
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				commit = setting.Value
			}
		}
	}
	inVersion, _ := module.PseudoVersionRev(version)
	return cmp.Or(version, "(devel)"), cmp.Or(commit, inVersion)
}
