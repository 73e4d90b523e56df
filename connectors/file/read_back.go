package file

import "github.com/millrace-engine/millrace/connectors"

// IsSink reports whether a sink is this connector's.
func IsSink(s connectors.Sink) bool {
	_, is := s.(interface{ extension() string })
	return is
}
