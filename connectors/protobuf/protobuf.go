// Package protobuf is the format protobuf, with the options and meaning of Flink's. Where Flink needs a compiled Java
// class, it takes the .proto source or a descriptor set. A message's type and a table's columns are bound once into a
// tree, which then moves values straight between the wire and vectors. Start at [Format].
package protobuf

import (
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/types"
)

// Format returns the format named protobuf. It is only for messages, since Protobuf has no way to put several in a file.
func Format() connectors.Format {
	return connectors.Format{
		Name: "protobuf",
		MessageDecoder: func(table connectors.Table) (connectors.NewMessageDecoder, error) {
			f, _, err := configure(table)
			return f.newDecoder, err
		},
		MessageEncoder: func(table connectors.Table) (connectors.NewMessageEncoder, error) {
			f, root, err := configure(table)
			return func() connectors.MessageEncoder { return &encoder{root: root, nullText: f.nullText} }, err
		},
	}
}

// format is a table's columns and options.
type format struct {
	columns      []types.Field
	descriptor   protoreflect.MessageDescriptor
	tolerant     bool
	readDefaults bool
	nullText     []byte // What stands for a NULL in an array or a map of text.
}

// configure also binds all of the table's columns.
func configure(table connectors.Table) (*format, *message, error) {
	options := table.Options.Under("protobuf.")
	f := &format{
		columns:      table.Columns,
		tolerant:     options.Bool("ignore-parse-errors", false),
		readDefaults: options.Bool("read-default-values", false),
		nullText:     []byte(options.String("write-null-string-literal", "")),
		descriptor:   findMessage(options, table.Dir),
	}
	if err := options.Err(); err != nil {
		return f, nil, err
	}
	root, err := bindMessage(f.descriptor, f.columns, "")
	return f, root, err
}

func (f *format) newDecoder(columns []int) connectors.MessageDecoder {
	var wanted []types.Field
	for _, place := range columns {
		wanted = append(wanted, f.columns[place])
	}
	return &decoder{sync.Pool{New: func() any {
		root, _ := bindMessage(f.descriptor, wanted, "") // All of them fit, so these do.
		return &reader{format: f, root: root}
	}}}
}
