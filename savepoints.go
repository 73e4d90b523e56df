package millrace

import (
	"context"
	"fmt"

	"github.com/millrace-engine/millrace/internal/control"
)

// Savepoint writes a job's state to a new file, or into a folder, and returns the file's path. A job that is running goes
// on; for a savepoint that no output follows, stop its [Run] first. A job starts from the file with stream.FromSavepoint
// or, in a script, 'execution.state-recovery.path'. A path on S3 needs file.Connector(s3.Store()) in [Program.Connectors].
func (e *Engine) Savepoint(ctx context.Context, job, path string) (string, error) {
	if e.store == nil {
		return "", fmt.Errorf("job %s saves no state; give the engine a DataDir", job)
	}
	saved, err := control.Plane{Runtime: e.process}.Savepoint(ctx, job, path, e.config.Connectors.Locator(), false)
	return saved.Path, plain(err)
}

// Savepoint is like [Engine.Savepoint]. For one that no output follows, cancel the job first.
func (n *Node) Savepoint(ctx context.Context, job, path string) (string, error) {
	saved, err := n.plane().Savepoint(ctx, job, path, n.locator, false)
	return saved.Path, plain(err)
}
