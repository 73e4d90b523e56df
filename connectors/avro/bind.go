package avro

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hamba/avro/v2"

	"github.com/millrace-engine/millrace/internal/types"
)

// kind is how a value is encoded.
type kind uint8

const (
	nullKind kind = iota
	booleanKind
	numberKind // An int or a long.
	floatKind
	doubleKind
	bytesKind // Or a string.
	fixedKind
	enumKind
	unionKind
	recordKind
	arrayKind
	mapKind
)

var kinds = map[avro.Type]kind{
	avro.Null: nullKind, avro.Boolean: booleanKind, avro.Int: numberKind, avro.Long: numberKind, avro.Float: floatKind, avro.Double: doubleKind,
	avro.Bytes: bytesKind, avro.String: bytesKind, avro.Fixed: fixedKind, avro.Enum: enumKind, avro.Union: unionKind,
	avro.Record: recordKind, avro.Array: arrayKind, avro.Map: mapKind,
}

// node is a part of a schema, bound to a part of a column or to nothing. It does not change once it is made.
type node struct {
	kind     kind
	schema   avro.Schema
	path     string  // Of its column.
	children []*node // A record's fields, a union's branches, or the one kind of item.
	targets  []int   // For each field of a record, its place among the columns, or -1.
	absent   []int   // The columns that a record has no field for.
	misfit   error   // Why a branch of a union cannot be its column's value.

	null, branch    int // A union's null, and the first branch that fits; -1 for none.
	size            int // Of a fixed.
	symbols         []string
	isDecimal       bool
	precision       int
	scale           int
	times, over     int64 // What turns a number from the unit that it is read in to the one that it is written in.
	least, greatest int64 // Of a number, in the second.
}

// binder binds for reading, or for writing.
type binder struct {
	writes  bool
	unbound map[avro.Schema]*node // A schema can contain itself.
}

func bindRecord(schema avro.Schema, columns []types.Field, writes bool) (*node, error) {
	if union, isUnion := schema.(*avro.UnionSchema); schema.Type() != avro.Record && (writes || !isUnion || !union.Nullable()) {
		return nil, fmt.Errorf("the schema is of type %s, and must be a record", schema.Type())
	}
	return binder{writes, map[avro.Schema]*node{}}.bind(schema, types.Type{Kind: types.KindRow, Fields: columns}, "")
}

// newNode also returns the schemas of its children.
func newNode(schema avro.Schema) (n *node, parts []avro.Schema) {
	if ref, isRef := schema.(*avro.RefSchema); isRef {
		schema = ref.Schema()
	}
	n = &node{kind: kinds[schema.Type()], schema: schema, null: -1, branch: -1, times: 1, over: 1, least: math.MinInt64, greatest: math.MaxInt64}
	switch schema := schema.(type) {
	case *avro.FixedSchema:
		n.size = schema.Size()
	case *avro.EnumSchema:
		n.symbols = schema.Symbols()
	case *avro.UnionSchema:
		parts = schema.Types()
		n.null = slices.IndexFunc(parts, func(branch avro.Schema) bool { return branch.Type() == avro.Null })
	case *avro.ArraySchema:
		parts = []avro.Schema{schema.Items()}
	case *avro.MapSchema:
		parts = []avro.Schema{schema.Values()}
	case *avro.RecordSchema:
		for _, field := range schema.Fields() {
			parts, n.targets = append(parts, field.Type()), append(n.targets, -1)
		}
	}
	return n, parts
}

// skipping returns a node that is bound to nothing.
func (b binder) skipping(schema avro.Schema) *node {
	n, parts := newNode(schema)
	if known := b.unbound[n.schema]; known != nil {
		return known
	}
	b.unbound[n.schema] = n
	for _, part := range parts {
		n.children = append(n.children, b.skipping(part))
	}
	return n
}

func (b binder) bind(schema avro.Schema, t types.Type, path string) (*node, error) {
	n, parts := newNode(schema)
	switch n.path = path; {
	case n.kind == unionKind:
		return n, b.bindUnion(n, parts, t)
	case n.kind == recordKind && t.Kind == types.KindRow:
		return n, b.bindFields(n, t.Fields)
	case n.kind == arrayKind && t.Kind == types.KindArray, n.kind == mapKind && isMap(t):
		item, err := b.bind(parts[0], t.Fields[len(t.Fields)-1].Type, path)
		n.children = []*node{item}
		return n, err
	case b.bindScalar(n, t):
		return n, nil
	}
	return nil, fmt.Errorf("column %q is %s, which does not fit the Avro type %s", path, t, strings.TrimSpace(logicalType(n.schema)+" "+string(n.schema.Type())))
}

func (b binder) bindUnion(n *node, branches []avro.Schema, t types.Type) (misfit error) {
	for i, branch := range branches {
		child, err := b.bind(branch, t, n.path)
		if err != nil {
			child, misfit = &node{path: n.path, misfit: err, children: []*node{b.skipping(branch)}}, cmp.Or(misfit, err)
		} else if i != n.null && n.branch < 0 {
			n.branch = i
		}
		n.children = append(n.children, child)
	}
	if n.branch >= 0 {
		return nil
	}
	return misfit
}

func (b binder) bindFields(n *node, columns []types.Field) (err error) {
	fields := n.schema.(*avro.RecordSchema).Fields()
	n.children = make([]*node, len(fields))
	for place, c := range columns {
		path := strings.TrimPrefix(n.path+"."+c.Name, ".")
		at := slices.IndexFunc(fields, func(field *avro.Field) bool { return field.Name() == c.Name })
		alike := slices.IndexFunc(fields, func(field *avro.Field) bool { return strings.EqualFold(field.Name(), c.Name) })
		switch {
		case at >= 0:
			n.targets[at] = place
			if n.children[at], err = b.bind(fields[at].Type(), c.Type, path); err != nil {
				return err
			}
		case alike >= 0:
			return fmt.Errorf("column %q is not in the schema, but %q is: names match in exact letter case", path, fields[alike].Name())
		case b.writes:
			return fmt.Errorf("column %q is not in the schema", path)
		default:
			n.absent = append(n.absent, place)
		}
	}
	for at, field := range fields {
		if n.targets[at] >= 0 {
			continue
		}
		if n.children[at] = b.skipping(field.Type()); b.writes && n.children[at].null < 0 {
			return fmt.Errorf("the schema's field %q cannot be null, and the table has no such column", field.Name())
		}
	}
	return nil
}

func logicalType(schema avro.Schema) string {
	if typed, has := schema.(avro.LogicalTypeSchema); has && typed.Logical() != nil {
		return string(typed.Logical().Type())
	} else if plain, isPlain := schema.(*avro.PrimitiveSchema); isPlain { // One that the library does not know, such as timestamp-nanos.
		name, _ := plain.Prop("logicalType").(string)
		return name
	}
	return ""
}

func (b binder) bindScalar(n *node, t types.Type) (fits bool) {
	switch n.kind {
	case nullKind:
		return true
	case booleanKind:
		return t.Kind == types.KindBoolean
	case numberKind:
		return b.bindNumber(n, t)
	case floatKind:
		return t.Kind == types.KindFloat || t.Kind == types.KindDouble && !b.writes
	case doubleKind:
		return t.Kind == types.KindDouble || t.Kind == types.KindFloat && b.writes
	case enumKind:
		return t.IsText()
	case bytesKind, fixedKind:
		if logical, isDecimal := n.schema.(avro.LogicalTypeSchema).Logical().(*avro.DecimalLogicalSchema); isDecimal {
			n.isDecimal, n.precision, n.scale = true, logical.Precision(), logical.Scale()
			return t.Kind == types.KindDecimal && n.scale <= types.MaxDecimalPrecision
		}
		return t.IsText() || t.IsBinary() && (!b.writes || n.schema.Type() != avro.String)
	}
	return false
}

// bindNumber takes a number with no logical type for a time in milliseconds, as Flink does.
func (b binder) bindNumber(n *node, t types.Type) (fits bool) {
	what, unit, _ := strings.Cut(strings.TrimPrefix(logicalType(n.schema), "local-"), "-")
	from, to := int64(1e3), int64(1e3)
	for ticks, name := range tickNames {
		if name == unit {
			from = ticks
		}
	}
	switch {
	case t.IsInteger():
		fits, to = true, from
	case t.IsFloating():
		fits, to = what == "" && !b.writes, from
	case t.Kind == types.KindDate:
		fits = what == "" || what == "date"
	case t.Kind == types.KindTime:
		fits = what == "" || what == "time"
	case t.IsTimestamp():
		fits, to = what == "" || what == "timestamp", t.TicksPerSecond()
	}
	if b.writes {
		if from, to = to, from; n.schema.Type() == avro.Int {
			n.least, n.greatest = math.MinInt32, math.MaxInt32
		}
	} else {
		n.least, n.greatest = valueRange(t)
	}
	n.times, n.over = max(1, to/from), max(1, from/to)
	return fits
}

// valueRange returns the least and greatest numbers that stand for values of a type.
func valueRange(t types.Type) (least, greatest int64) {
	const daySeconds, firstDay, lastDay = 24 * 60 * 60, -719528, 2932896 // The years 0 to 9999.
	switch {
	case t.IsInteger():
		return t.IntegerRange()
	case t.Kind == types.KindDate:
		return firstDay, lastDay
	case t.Kind == types.KindTime:
		return 0, daySeconds*1000 - 1
	case t.IsTimestamp() && t.TicksPerSecond() < 1e9:
		return firstDay * daySeconds * t.TicksPerSecond(), (lastDay+1)*daySeconds*t.TicksPerSecond() - 1
	}
	return math.MinInt64, math.MaxInt64
}

// convert changes a number's unit, rounding down, and reports whether the result is in range.
func (n *node) convert(value int64) (int64, bool) {
	if n.over > 1 {
		quotient := value / n.over
		if value%n.over < 0 {
			quotient--
		}
		value = quotient
	} else if n.times > 1 && (value > math.MaxInt64/n.times || value < math.MinInt64/n.times) {
		return value, false
	}
	value *= n.times
	return value, value >= n.least && value <= n.greatest
}
