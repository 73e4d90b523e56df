package blackhole

import "github.com/millrace-engine/millrace/connectors"

// Discard returns a sink that keeps nothing.
func Discard[T any]() connectors.Output[T] { return connectors.Output[T]{Connector: Connector()} }
