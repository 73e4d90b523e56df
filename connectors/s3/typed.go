package s3

import (
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
)

// Read is [file.Read] for a path such as s3://bucket/folder.
func Read[T any](path string, format connectors.Format) connectors.Input[T] {
	return withStore(file.Read[T](path, format))
}

// Watch is [file.Watch] for a path in a bucket.
func Watch[T any](path string, format connectors.Format, interval time.Duration) connectors.Input[T] {
	return withStore(file.Watch[T](path, format, interval))
}

// Write is [file.Write] for a path in a bucket.
func Write[T any](path string, format connectors.Format) connectors.Output[T] {
	return connectors.Output[T](Read[T](path, format))
}

func withStore[T any](input connectors.Input[T]) connectors.Input[T] {
	input.Connector = file.Connector(Store())
	return input
}
