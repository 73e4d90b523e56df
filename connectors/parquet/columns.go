package parquet

import (
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/types"
)

// Columns returns the columns of a file, each with the type that holds all its values. One that can only be NULL has
// the type [types.Null].
func Columns(source io.ReaderAt, size int64) ([]connectors.Field, error) {
	f, err := openFile(source, size)
	if err != nil {
		return nil, err
	}
	return fieldsOf(f.root)
}

func fieldsOf(group *node) ([]types.Field, error) {
	if len(group.children) == 0 {
		return nil, damaged("its schema has a group with no fields")
	}
	fields := make([]types.Field, len(group.children))
	for i, child := range group.children {
		t, err := typeOf(child)
		if err != nil {
			return nil, err
		}
		fields[i] = types.Field{Name: child.name, Type: t}
	}
	return fields, nil
}

func typeOf(n *node) (types.Type, error) {
	if n.shape == scalarShape {
		t := n.stored.natural()
		if t.Kind != types.KindNull && (t.Precision > types.MaxDecimalPrecision || t.Scale > t.Precision || newConverter(n.stored, t, time.UTC) == nil) {
			return t, fmt.Errorf("column %q is stored as %s, which no type here is sure to hold; declare the columns with CREATE TABLE", n.name, n.stored)
		}
		return t, nil
	}
	fields, err := fieldsOf(n)
	switch {
	case err != nil:
		return types.Null, err
	case n.shape == listShape:
		return types.Array(fields[0].Type), nil
	case n.shape == mapShape:
		parts := slices.Concat(types.Of(fields), []types.Type{types.Null}) // A map can be stored with no values.
		return types.Map(parts[0], parts[1]), nil
	}
	return types.Row(fields...), nil
}

var physicalTypes = map[format.Type]types.Type{
	format.Boolean: types.Boolean, format.Int32: types.Int, format.Int64: types.BigInt, format.Int96: types.Timestamp(9),
	format.Float: types.Float, format.Double: types.Double, format.ByteArray: types.Bytes, format.FixedLenByteArray: types.Bytes,
}

// natural returns the type that a stored one stands for.
func (s storedType) natural() types.Type {
	switch annotation := s.annotation.(type) {
	case *format.NullType:
		return types.Null
	case *format.StringType, *format.EnumType, *format.JsonType, *format.UUIDType:
		return types.String
	case *format.Float16Type:
		return types.Float
	case *format.DecimalType:
		return types.Decimal(max(int(annotation.Precision), 1), int(annotation.Scale))
	case *format.DateType:
		return types.Date
	case *format.TimeType:
		return types.Time(3)
	case intervalType:
		return types.IntervalMillis
	case *format.TimestampType:
		digits := int(math.Round(math.Log10(float64(max(ticksPerSecond(annotation.Unit), 1)))))
		if annotation.IsAdjustedToUTC {
			return types.TimestampLTZ(digits)
		}
		return types.Timestamp(digits)
	}
	switch {
	case s.isUnsigned() && s.physical == format.Int64:
		return types.Decimal(20, 0)
	case s.isUnsigned():
		return types.BigInt
	}
	return physicalTypes[s.physical]
}
