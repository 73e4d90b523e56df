package avro

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/types"
)

// object is a part of a schema, as JSON.
type object map[string]any

// deriveSchema returns the schema that Flink gives the same table, so that either can read what the other writes.
func (f *format) deriveSchema() (string, error) {
	record, err := f.recordOf("record", f.Columns, f.NotNull)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(record)
	return string(text), err
}

func (f *format) recordOf(name string, fields []types.Field, notNull []int) (object, error) {
	parts := make([]object, len(fields))
	for i, field := range fields {
		schema, err := f.schemaOf(name+"_"+field.Name, field.Type)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		if parts[i] = (object{"name": field.Name, "type": nullable(schema), "default": nil}); slices.Contains(notNull, i) {
			parts[i] = object{"name": field.Name, "type": schema}
		}
	}
	return object{"type": "record", "name": name, "namespace": "org.apache.flink.avro.generated", "fields": parts}, nil
}

func nullable(schema any) any { return []any{"null", schema} }

var plainSchemas = map[types.Kind]any{
	types.KindBoolean: "boolean", types.KindTinyInt: "int", types.KindSmallInt: "int", types.KindInt: "int", types.KindBigInt: "long",
	types.KindFloat: "float", types.KindDouble: "double", types.KindChar: "string", types.KindString: "string",
	types.KindBinary: "bytes", types.KindBytes: "bytes",
	types.KindDate: object{"type": "int", "logicalType": "date"}, types.KindTime: object{"type": "int", "logicalType": "time-millis"},
}

var tickNames = map[int64]string{1e3: "millis", 1e6: "micros", 1e9: "nanos"}

func (f *format) schemaOf(name string, t types.Type) (any, error) {
	switch {
	case plainSchemas[t.Kind] != nil:
		return plainSchemas[t.Kind], nil
	case t.Kind == types.KindDecimal:
		return object{"type": "bytes", "logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}, nil
	case t.Kind == types.KindTimestamp && !f.legacyTimes:
		return object{"type": "long", "logicalType": "local-timestamp-" + tickNames[t.TicksPerSecond()]}, nil
	case t.IsTimestamp():
		return object{"type": "long", "logicalType": "timestamp-" + tickNames[t.TicksPerSecond()]}, nil
	case t.Kind == types.KindRow:
		return f.recordOf(name, t.Fields, nil)
	case t.Kind == types.KindArray:
		items, err := f.schemaOf(name, t.Element())
		return object{"type": "array", "items": nullable(items)}, err
	case isMap(t):
		values, err := f.schemaOf(name, t.Fields[1].Type)
		return object{"type": "map", "values": nullable(values)}, err
	}
	return nil, fmt.Errorf("there is no Avro type for %s", t)
}

// isMap reports whether t is a map that Avro can hold, which is one whose keys are text.
func isMap(t types.Type) bool {
	return t.IsMap() && t.Element().IsText()
}
