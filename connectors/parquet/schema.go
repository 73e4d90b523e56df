package parquet

import (
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// maxSchemaDepth bounds the nesting of groups. A list or a map takes two.
const maxSchemaDepth = 200

// field is an element of a file's schema, as it is written there.
type field struct {
	*format.SchemaElement
	children               []*field
	definition, repetition int32 // How many optional or repeated, and how many repeated, fields its path has.
	leaf                   int   // Its place among a row group's columns, if it is not a group.
}

func (f *field) isLeaf() bool     { return f.Type.Valid && len(f.children) == 0 }
func (f *field) isRepeated() bool { return f.RepetitionType.V == format.Repeated }

type shape uint8

const (
	scalarShape shape = iota
	listShape
	mapShape
	structShape
)

// node is a part of a file's schema as SQL sees it, without the groups that only spell lists and maps.
//
// Each leaf stores a run of entries, each with a definition level and a repetition level. An entry of any leaf below
// a node starts one of the node's values if [node.startsAt] says so, and that value is NULL if the entry's definition
// level is less than present.
type node struct {
	name     string
	shape    shape
	children []*node
	stored   storedType // Of a scalar.
	leaf     int        // Of a scalar.

	exists     int32 // The definition level at which the innermost list or map around the node has an element.
	present    int32
	repetition int32
}

func (n *node) startsAt(definition, repetition int32) bool {
	return definition >= n.exists && repetition <= n.repetition
}

func (n *node) String() string {
	if n.shape == scalarShape {
		return n.stored.String()
	}
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		if parts[i] = child.String(); n.shape == structShape {
			parts[i] = child.name + " " + parts[i]
		}
	}
	kind := [...]string{listShape: "LIST", mapShape: "MAP", structShape: "STRUCT"}[n.shape]
	return kind + "<" + strings.Join(parts, ", ") + ">"
}

// schemaParser turns a schema's elements, which are listed depth first, into a tree.
type schemaParser struct {
	elements []format.SchemaElement
	leaves   int
}

func parseSchema(elements []format.SchemaElement) (root *node, leaves int, err error) {
	parser := schemaParser{elements: elements}
	top, err := parser.next(nil, 0)
	if err != nil {
		return nil, 0, err
	}
	return &node{shape: structShape, children: members(top, 0)}, parser.leaves, nil
}

func (p *schemaParser) next(parent *field, depth int) (*field, error) {
	if len(p.elements) == 0 {
		return nil, damaged("its schema ends too soon")
	}
	if depth > maxSchemaDepth {
		return nil, fmt.Errorf("the Parquet file's schema is nested more than %d deep", maxSchemaDepth)
	}
	f := &field{SchemaElement: &p.elements[0], leaf: p.leaves}
	p.elements = p.elements[1:]
	if parent != nil {
		f.definition, f.repetition = parent.definition, parent.repetition
		if f.RepetitionType.V != format.Required {
			f.definition++
		}
		if f.isRepeated() {
			f.repetition++
		}
	}
	for range f.NumChildren.V {
		child, err := p.next(f, depth+1)
		if err != nil {
			return nil, err
		}
		f.children = append(f.children, child)
	}
	if f.isLeaf() {
		p.leaves++
	}
	return f, nil
}

// members describes a group's fields. One that is repeated is a list that is never NULL.
func members(group *field, exists int32) []*node {
	nodes := make([]*node, len(group.children))
	for i, f := range group.children {
		if !f.isRepeated() {
			nodes[i] = describe(f, exists)
			continue
		}
		nodes[i] = &node{
			name: f.Name, shape: listShape, children: []*node{describe(f, f.definition)},
			exists: exists, present: f.definition - 1, repetition: f.repetition - 1,
		}
	}
	return nodes
}

// describe returns what one occurrence of a field is.
func describe(f *field, exists int32) *node {
	n := &node{name: f.Name, exists: exists, present: f.definition, repetition: f.repetition}
	switch n.shape = shapeOf(f); {
	case n.shape == scalarShape:
		n.stored, n.leaf = storedTypeOf(f.SchemaElement), f.leaf
	case n.shape == structShape:
		n.children = members(f, exists)
	case n.shape == listShape && isTwoLevelList(f):
		n.children = []*node{describe(f.children[0], f.children[0].definition)}
	default:
		n.children = members(f.children[0], f.children[0].definition)
	}
	return n
}

func shapeOf(f *field) shape {
	if f.isLeaf() {
		return scalarShape
	}
	if len(f.children) == 1 && f.children[0].isRepeated() {
		switch parts := len(f.children[0].children); annotationOf(f.SchemaElement).(type) {
		case *format.ListType:
			return listShape
		case *format.MapType:
			if parts == 1 || parts == 2 {
				return mapShape
			}
		}
	}
	return structShape
}

// isTwoLevelList reports whether a list's repeated field is itself the element, as older writers had it.
func isTwoLevelList(list *field) bool {
	repeated := list.children[0]
	return len(repeated.children) != 1 || repeated.children[0].isRepeated() ||
		repeated.Name == "array" || repeated.Name == list.Name+"_tuple"
}

// storedType is how a leaf's values are stored, and what they mean.
type storedType struct {
	physical   format.Type
	width      int          // In bytes; 0 for BOOLEAN and BYTE_ARRAY.
	annotation fmt.Stringer // One of package format's logical types, an intervalType, or nil.
}

var physicalWidths = map[format.Type]int{format.Int32: 4, format.Int64: 8, format.Int96: 12, format.Float: 4, format.Double: 8}

func storedTypeOf(element *format.SchemaElement) storedType {
	stored := storedType{element.Type.V, physicalWidths[element.Type.V], annotationOf(element)}
	if stored.physical == format.FixedLenByteArray {
		stored.width = int(element.TypeLength.V)
	}
	return stored
}

func (s storedType) String() string {
	if s.annotation == nil {
		return s.physical.String()
	}
	return fmt.Sprintf("%s (%s)", s.physical, s.annotation)
}

func (s storedType) isInteger() bool { return s.physical == format.Int32 || s.physical == format.Int64 }

func (s storedType) isBytes() bool {
	return s.physical == format.ByteArray || s.physical == format.FixedLenByteArray && s.width > 0
}

// intervalType is the one annotation that has no logical type: months, days and milliseconds, four bytes each.
type intervalType struct{}

const intervalBytes = 12

func (intervalType) String() string { return "INTERVAL" }

var (
	millis = format.TimeUnit{Value: &format.MilliSeconds{}}
	micros = format.TimeUnit{Value: &format.MicroSeconds{}}

	// convertedTypes gives the meaning of the annotations that came before logical types.
	convertedTypes = map[deprecated.ConvertedType]fmt.Stringer{
		deprecated.UTF8:            &format.StringType{},
		deprecated.Enum:            &format.EnumType{},
		deprecated.Json:            &format.JsonType{},
		deprecated.Bson:            &format.BsonType{},
		deprecated.List:            &format.ListType{},
		deprecated.Map:             &format.MapType{},
		deprecated.MapKeyValue:     &format.MapType{},
		deprecated.Date:            &format.DateType{},
		deprecated.TimeMillis:      &format.TimeType{IsAdjustedToUTC: true, Unit: millis},
		deprecated.TimeMicros:      &format.TimeType{IsAdjustedToUTC: true, Unit: micros},
		deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: millis},
		deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: micros},
		deprecated.Uint8:           &format.IntType{BitWidth: 8},
		deprecated.Uint16:          &format.IntType{BitWidth: 16},
		deprecated.Uint32:          &format.IntType{BitWidth: 32},
		deprecated.Uint64:          &format.IntType{BitWidth: 64},
		deprecated.Interval:        intervalType{},
	}
)

func annotationOf(element *format.SchemaElement) fmt.Stringer {
	switch converted := element.ConvertedType; {
	case element.LogicalType.Value != nil:
		return element.LogicalType.Value
	case !converted.Valid:
		return nil
	case converted.V == deprecated.Decimal:
		return &format.DecimalType{Precision: element.Precision.V, Scale: element.Scale.V}
	default:
		return convertedTypes[converted.V]
	}
}
