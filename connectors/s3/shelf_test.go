package s3

import (
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
)

func TestWithdrawal(t *testing.T) {
	sourcetest.TestWithdrawal(t, func(t *testing.T) sourcetest.Folder {
		f := newFolder(t)
		return sourcetest.Folder{Connector: connector, Table: f.table, Files: func() map[string]string {
			files := map[string]string{}
			for name := range f.Objects() {
				files[strings.TrimPrefix(name, "t/")] = f.Get(name)
			}
			return files
		}}
	})
}
