package stream

import (
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/internal/bridge"
)

// FromSavepoint starts the job from a savepoint, at any parallelism. It needs a data directory. Once it has started from
// that savepoint, the job resumes from its own state, so the option can stay.
func FromSavepoint(path string) Option {
	return setting(func(job *bridge.Job) { job.Graph().Savepoint = path })
}

// CheckpointDir has a job that has a data directory also copy each epoch to a folder, under its name, before the epoch's
// output is published. If the data directory is lost, the job resumes from there.
func CheckpointDir(path string) Option {
	return setting(func(job *bridge.Job) { job.Graph().CheckpointDir = path })
}

// Buckets lets the paths of [FromSavepoint] and [CheckpointDir] be in a store, such as s3.Store().
func Buckets(stores ...file.Store) Option {
	return setting(func(job *bridge.Job) { job.Graph().Locator = file.Connector(stores...).Locate })
}
