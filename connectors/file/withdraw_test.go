package file

import (
	"io/fs"
	"os"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
)

func TestWithdrawal(t *testing.T) {
	sourcetest.TestWithdrawal(t, func(t *testing.T) sourcetest.Folder {
		d := newDisk(t)
		return sourcetest.Folder{Connector: Connector(), Table: func(options ...string) connectors.Table { return d.table(sourcetest.Line, options...) },
			Files: func() map[string]string {
				files := map[string]string{}
				d.must(fs.WalkDir(os.DirFS(d.path("in")), ".", func(name string, entry fs.DirEntry, err error) error {
					if err == nil && !entry.IsDir() {
						files[name] = d.read("in/" + name)
					}
					return err
				}))
				return files
			}}
	})
}

func TestRollingBackOpenFilesOfEveryKind(t *testing.T) {
	const rolling = "sink.rolling-policy.rollover-interval=1 h"
	for _, options := range [][]string{{rolling, "format=parquet"}, {rolling, "compression=gzip"}, {"sink.delivery-guarantee=at-least-once"}} {
		d := newDisk(t)
		job := sourcetest.NewWriter(t, Connector(), d.table(sourcetest.Line, options...))
		job.Commit()
		empty := job.Epoch()
		job.Commit(batchOf("a"))
		epoch := job.Epoch()
		job.Commit(batchOf("b"))
		job.Stop()
		job.RollBack(epoch)
		job.Restart()
		job.Commit(batchOf("c"))
		job.Stop()
		d.wantRows(d.table(sourcetest.Line, options...), "a", "c")
		job.RollBack(empty)
		d.wantRows(d.table(sourcetest.Line, options...))
	}
}
