package console

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemas are those of the API's structs, by their names in Go.
type schemas map[string]*jsonschema.Schema

// of returns the schema of a type, or nil for none, and adds those of the structs in it.
func (s schemas) of(t reflect.Type) *jsonschema.Schema {
	if t == nil {
		return nil
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[int]():             {Type: "integer", Format: "int64"},
		reflect.TypeFor[int64]():           {Type: "integer", Format: "int64"},
		reflect.TypeFor[uint64]():          {Type: "integer", Format: "int64", Minimum: new(0.0)},
		reflect.TypeFor[float64]():         {Type: "number", Format: "double"},
	}})
	if err != nil {
		panic(err) // A route has a type that is not JSON.
	}
	return s.refer(schema, t)
}

// refer replaces the structs in a type's schema with references to them.
func (s schemas) refer(schema *jsonschema.Schema, t reflect.Type) *jsonschema.Schema {
	switch {
	case schema.Properties != nil && t.Kind() == reflect.Pointer:
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s.of(t.Elem()), {Type: "null"}}}
	case schema.Properties != nil:
		if s[t.Name()] == nil {
			s[t.Name()] = schema
			s.describeFields(schema.Properties, t)
		}
		return &jsonschema.Schema{Ref: "#/components/schemas/" + t.Name()}
	case schema.Items != nil:
		schema.Items = s.refer(schema.Items, t.Elem())
	case t.Kind() == reflect.Map:
		schema.Type, schema.Types = "", []string{"null", "object"} // As a nil one is written.
		schema.AdditionalProperties = s.refer(schema.AdditionalProperties, t.Elem())
	}
	return schema
}

// describeFields adds what a struct's `doc` and `enum` tags say.
func (s schemas) describeFields(properties map[string]*jsonschema.Schema, t reflect.Type) {
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if properties[name] == nil {
			continue
		}
		property := s.refer(properties[name], field.Type)
		properties[name], property.Description = property, field.Tag.Get("doc")
		for value := range strings.FieldsFuncSeq(field.Tag.Get("enum"), func(r rune) bool { return r == ',' }) {
			property.Enum = append(property.Enum, value)
		}
	}
}
