package file

import (
	"fmt"
	"time"

	"github.com/millrace-engine/millrace/connectors"
)

// Read returns the records of a file, a folder or a glob, as they are now.
func Read[T any](path string, format connectors.Format) connectors.Input[T] {
	return connectors.Input[T](connectors.NewSpec(Connector(), format, "path", path))
}

// Watch is like [Read], but never ends: it looks for new files and growth at each interval.
func Watch[T any](path string, format connectors.Format, interval time.Duration) connectors.Input[T] {
	return Read[T](path, format).With("source.monitor-interval", fmt.Sprintf("%d ns", interval))
}

// Write returns a folder that takes each value exactly once.
func Write[T any](path string, format connectors.Format) connectors.Output[T] {
	return connectors.Output[T](Read[T](path, format))
}
