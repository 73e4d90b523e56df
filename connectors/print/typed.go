package print

import "github.com/millrace-engine/millrace/connectors"

// Rows returns a sink that prints each value's fields on a line.
func Rows[T any]() connectors.Output[T] { return connectors.Output[T]{Connector: Connector()} }
