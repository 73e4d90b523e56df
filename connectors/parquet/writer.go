package parquet

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/fork"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

const (
	// A row group is held in memory until it has this many rows, or this many bytes before compression.
	groupRows  = 1 << 20
	groupBytes = 64 << 20

	dictionaryBytes = 1 << 20 // Past this, a column of strings stops using its row group's dictionary.
	maxTypeDepth    = 64      // Levels are bytes, and a list takes two.

	changeColumn = "_op"
)

func newEncoder(table connectors.Table) (connectors.NewEncoder, error) {
	options, err := readOptions(table)
	if err != nil {
		return nil, err
	}
	columns := table.Columns
	if table.Updating {
		if slices.Contains(types.Names(columns), changeColumn) {
			return nil, fmt.Errorf("column %q is needed for each row's change; rename the table's own", changeColumn)
		}
		columns = append(slices.Clip(columns), types.Field{Name: changeColumn, Type: types.String})
	}
	root, err := groupNode(columns, 0)
	if err != nil {
		return nil, err
	}
	schema := parquet.NewSchema("schema", root)
	var firstLeaves []int
	for leaf, paths := 0, schema.Columns(); leaf < len(paths); leaf++ {
		if leaf == 0 || paths[leaf][0] != paths[leaf-1][0] {
			firstLeaves = append(firstLeaves, leaf)
		}
	}
	return func(out io.Writer) connectors.Encoder {
		// Version 1 pages are the ones that every reader knows.
		writer := parquet.NewGenericWriter[any](out, schema, parquet.Compression(options.codec), parquet.DataPageVersion(1),
			parquet.DictionaryMaxBytes(dictionaryBytes), parquet.DataPageStatistics(false))
		return &encoder{
			writer: writer, leaves: leavesOf(writer), firstLeaves: firstLeaves,
			columns: columns, updating: table.Updating, changes: column.New(types.String),
		}
	}, nil
}

// encoder writes one file.
type encoder struct {
	writer   *parquet.GenericWriter[any]
	columns  []types.Field
	updating bool
	changes  *column.Vector

	leaves      []leafWriter
	firstLeaves []int // Of each column.

	rows, bytes int // In the open row group.
}

func (e *encoder) Encode(rows *column.Batch) error {
	vectors := rows.Columns
	if e.updating {
		e.changes.Reset()
		for row := range rows.Len {
			e.changes.AppendString(rows.Change(row).String())
		}
		vectors = append(slices.Clip(vectors), e.changes)
	}
	rowBytes := rows.Size()/max(rows.Len, 1) + 1
	for first, end := 0, 0; first < rows.Len; first = end {
		end = min(rows.Len, first+groupRows-e.rows, first+(groupBytes-e.bytes)/rowBytes+1)
		err := fork.Each(len(vectors), (end-first)*rowBytes, func(i int) error { return e.write(i, vectors[i], first, end, rowBytes) })
		if err != nil {
			return err
		}
		e.rows, e.bytes = e.rows+end-first, e.bytes+(end-first)*rowBytes
		if e.rows >= groupRows || e.bytes >= groupBytes {
			e.rows, e.bytes = 0, 0
			if err := e.writer.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// write adds some rows to one column. A page can end only between writes, so each is kept small.
func (e *encoder) write(place int, v *column.Vector, first, end, rowBytes int) error {
	const writeRows, writeBytes = 1024, 1 << 20
	s := shredders.Get().(*shredder)
	defer s.release()
	for step := min(writeRows, writeBytes/rowBytes+1); first < end; first += step {
		s.leaves, s.leaf = e.leaves, e.firstLeaves[place]
		if err := s.writeColumn(v, first, min(first+step, end)); err != nil {
			return inColumn(e.columns[place].Name, err)
		}
	}
	return nil
}

func (e *encoder) Close() error { return e.writer.Close() }

// orderedGroup is a group whose fields keep their declared order, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func groupNode(fields []types.Field, depth int) (parquet.Node, error) {
	group := orderedGroup{Group: parquet.Group{}}
	for _, field := range fields {
		node, err := optionalNode(field.Type, depth)
		if err != nil {
			return nil, err
		}
		if _, taken := group.Group[field.Name]; taken {
			return nil, fmt.Errorf("two fields of a row are named %q, which Parquet does not allow", field.Name)
		}
		group.Group[field.Name] = node
		group.fields = append(group.fields, parquet.Group{field.Name: node}.Fields()...)
	}
	return group, nil
}

func optionalNode(t types.Type, depth int) (parquet.Node, error) {
	if depth > maxTypeDepth {
		return nil, fmt.Errorf("a type that is nested more than %d deep cannot be written as Parquet", maxTypeDepth)
	}
	if !t.IsNested() {
		return parquet.Optional(scalarNode(t)), nil
	}
	group, err := groupNode(t.Fields, depth+1)
	if err != nil {
		return nil, err
	}
	switch parts := group.Fields(); t.Kind {
	case types.KindArray:
		group = parquet.List(parts[0])
	case types.KindMap, types.KindMultiset:
		group = parquet.Map(parts[0], parts[1])
	}
	return parquet.Optional(group), nil
}

func scalarNode(t types.Type) parquet.Node {
	switch t.Kind {
	case types.KindNull, types.KindBoolean:
		return parquet.Leaf(parquet.BooleanType)
	case types.KindTinyInt, types.KindSmallInt, types.KindInt, types.KindBigInt:
		return parquet.Int(8 << (t.Kind - types.KindTinyInt))
	case types.KindFloat:
		return parquet.Leaf(parquet.FloatType)
	case types.KindDouble:
		return parquet.Leaf(parquet.DoubleType)
	case types.KindDecimal:
		return parquet.Decimal(t.Scale, t.Precision, decimalStorage(t.Precision))
	case types.KindChar, types.KindString:
		return parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	case types.KindDate:
		return parquet.Date()
	case types.KindTime:
		return parquet.TimeAdjusted(parquet.Millisecond, false)
	case types.KindTimestamp, types.KindTimestampLTZ:
		return parquet.TimestampAdjusted(timeUnits[t.TicksPerSecond()], t.Kind == types.KindTimestampLTZ)
	case types.KindIntervalMillis, types.KindIntervalMonths:
		return parquet.IntervalNode()
	}
	return parquet.Encoded(parquet.Leaf(parquet.ByteArrayType), &parquet.Plain)
}

var timeUnits = map[int64]parquet.TimeUnit{1e3: parquet.Millisecond, 1e6: parquet.Microsecond, 1e9: parquet.Nanosecond}

// decimalStorage returns the smallest type that holds so many digits and a sign.
func decimalStorage(precision int) parquet.Type {
	switch bits := int(math.Ceil(float64(precision)*math.Log2(10))) + 1; {
	case bits <= 32:
		return parquet.Int32Type
	case bits <= 64:
		return parquet.Int64Type
	default:
		return parquet.FixedLenByteArrayType((bits + 7) / 8)
	}
}
