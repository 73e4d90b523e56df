package infer

import (
	"fmt"
	"os"
	"slices"

	"github.com/millrace-engine/millrace/connectors/parquet"
	"github.com/millrace-engine/millrace/internal/types"
)

const parquetMagic = "PAR1"

// parquetTable reads every file's footer, since a column that only some have would otherwise go unseen.
func parquetTable(paths []string) (Table, error) {
	var columns []types.Field
	for _, path := range paths {
		own, err := parquetColumns(path)
		if err == nil {
			columns, err = mergeFields(columns, own)
		}
		if err != nil {
			return Table{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	// A timestamp from before there were logical types then reads the same in every zone.
	return Table{Columns: nullsAsStrings(columns), Options: map[string]string{"parquet.utc-timezone": "true"}}, nil
}

func parquetColumns(path string) ([]types.Field, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close() //nolint:errcheck // It is only read.
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	return parquet.Columns(opened, info.Size())
}

// mergeFields unites fields by name.
func mergeFields(known, more []types.Field) ([]types.Field, error) {
	merged, places := slices.Clone(known), map[string]int{}
	for place, field := range known {
		places[field.Name] = place
	}
	for _, field := range more {
		place, found := places[field.Name]
		if !found {
			merged = append(merged, field)
			continue
		}
		var ok bool
		if merged[place].Type, ok = wider(known[place].Type, field.Type); !ok {
			return nil, fmt.Errorf("column %q is %s, and in an earlier file it is %s; read such files apart", field.Name, field.Type, known[place].Type)
		}
	}
	return merged, nil
}

// wider returns a type that holds the values of two others.
func wider(a, b types.Type) (_ types.Type, ok bool) {
	if a.Kind < b.Kind {
		a, b = b, a
	}
	switch {
	case b.Kind == types.KindNull, a.IsInteger() && b.IsInteger(), a.IsFloating() && b.IsFloating():
		return a, true
	case a.Kind != b.Kind:
		return a, false
	}
	fields, err := mergeFields(a.Fields, b.Fields)
	scale := max(a.Scale, b.Scale)
	both := types.Type{Kind: a.Kind, Precision: max(a.Precision-a.Scale, b.Precision-b.Scale) + scale, Scale: scale, Fields: fields}
	return both, err == nil && both.Precision <= types.MaxDecimalPrecision
}

func nullsAsStrings(fields []types.Field) []types.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		t := &fields[i].Type
		if t.Fields = nullsAsStrings(t.Fields); t.Kind == types.KindNull {
			*t = types.String
		}
	}
	return fields
}
