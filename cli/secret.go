package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace-engine/millrace/cluster"
)

// secretFile is the --secret-file flag.
type secretFile string

func (s *secretFile) addTo(flags *pflag.FlagSet) {
	flags.StringVar((*string)(s), "secret-file", "", "the `FILE` that holds the cluster's secret (default: $MILLRACE_SECRET_FILE)")
}

func (s secretFile) path() string { return cmp.Or(string(s), os.Getenv("MILLRACE_SECRET_FILE")) }

// read returns nil if no file is named.
func (s secretFile) read() (*cluster.Secret, error) {
	if s.path() == "" {
		return nil, nil
	}
	secret, err := cluster.ReadSecret(s.path())
	if err != nil {
		return nil, exitError{fmt.Errorf("reading the secret: %w", err), exitUsage}
	}
	return secret, nil
}

func secretCommand() *cobra.Command {
	var token, authority bool
	command := &cobra.Command{
		Use:   "secret [FILE]",
		Short: "Make a cluster's secret, or print what curl needs from one",
		Long: "Print a new secret, or write it to a new FILE that only you can read. Give every node and client a copy.\n" +
			"With --token or --ca, read the secret in FILE instead, and print what an HTTP client needs.",
		Example: "  millrace secret cluster.secret\n  millrace secret --ca cluster.secret > ca.pem\n" +
			`  curl --cacert ca.pem --oauth2-bearer "$(millrace secret --token cluster.secret)" https://127.0.0.1:8081/api/jobs`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path, text := cmp.Or(args...), cluster.GenerateSecret()
			if token || authority {
				secret, err := secretFile(path).read()
				if secret == nil {
					return cmp.Or(err, errors.New("name the FILE that holds the secret"))
				}
				if text = secret.Token() + "\n"; authority {
					text = string(secret.Authority())
				}
			} else if path != "" {
				return failed(writeSecret(path, text))
			}
			_, err := io.WriteString(command.OutOrStdout(), text)
			return failed(err)
		},
	}
	command.Flags().BoolVar(&token, "token", false, "print the HTTP API's bearer token")
	command.Flags().BoolVar(&authority, "ca", false, "print the certificate that signs the HTTP API's, as PEM")
	command.MarkFlagsMutuallyExclusive("token", "ca")
	return command
}

func writeSecret(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and a cluster may depend on it; choose another name, or remove it first", path)
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
