package cli

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace-engine/millrace/connectors/stdio"
)

// readScript returns the text of a script file, or of standard input for "-".
func readScript(path string, stdin io.Reader) (string, error) {
	const enough = 64 << 20 // Far past the parser's limit, which then names it.
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return "", exitError{err, exitUsage}
		}
		defer opened.Close() //nolint:errcheck // It is only read.
		stdin = opened
	} else {
		stdio.Claim()
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)), enough))
	if err != nil {
		return "", exitError{fmt.Errorf("reading %s: %w", path, err), exitUsage}
	}
	return string(text), nil
}
