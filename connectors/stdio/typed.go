package stdio

import "github.com/millrace-engine/millrace/connectors"

// Read returns the records of standard input, in a text format.
func Read[T any](format connectors.Format) connectors.Input[T] {
	return connectors.Input[T](connectors.NewSpec(Input(), format))
}

// Write returns standard output, which takes values in a text format.
func Write[T any](format connectors.Format) connectors.Output[T] {
	return connectors.Output[T](connectors.NewSpec(Output(), format))
}
