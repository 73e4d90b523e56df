package connectors

import "maps"

// Spec is a table that Go code declares: what CREATE TABLE would say, with the connector and the format themselves in
// place of their names, so that a program links only those that it uses.
type Spec struct {
	Connector Connector
	Formats   []Format
	Options   map[string]string
}

// NewSpec returns the spec of a connector that takes a format, with options as keys and values in turn.
func NewSpec(connector Connector, format Format, options ...string) Spec {
	spec := Spec{connector, []Format{format}, map[string]string{"format": format.Name}}
	for i := 0; i < len(options); i += 2 {
		spec.Options[options[i]] = options[i+1]
	}
	return spec
}

func (s Spec) with(key, value string) Spec {
	options := map[string]string{}
	maps.Copy(options, s.Options)
	options[key], s.Options = value, options
	return s
}

// Input is a table that is read as values of T. A struct's fields are its columns.
type Input[T any] Spec

// With returns the input with an option set. Options are those of the connector and its format in SQL.
func (i Input[T]) With(key, value string) Input[T] { return Input[T](Spec(i).with(key, value)) }

// Output is a table that is written from values of T. A struct's fields are its columns.
type Output[T any] Spec

// With returns the output with an option set. Options are those of the connector and its format in SQL.
func (o Output[T]) With(key, value string) Output[T] { return Output[T](Spec(o).with(key, value)) }
