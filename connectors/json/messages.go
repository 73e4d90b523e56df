package json

import (
	"io"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/types"
)

// Presence tells a missing key from a null, as the last field of a ROW that is read within an array. It has a byte
// for each of the other fields, which is 0 if the object did not have its key. Elsewhere it means nothing.
var Presence = connectors.Field{Name: "\x00presence", Type: types.Bytes}

// Messages is JSON for the formats that wrap a table's rows in messages of their own.
type Messages struct{ options format }

// NewMessages reads the options of the format with the given name, which are named like those of json.
func NewMessages(name string, table connectors.Table) (*Messages, error) {
	f, err := configure(name, table)
	f.updating = false
	return &Messages{*f}, err
}

// Tolerant reports whether the options ask to go on past a bad record.
func (m *Messages) Tolerant() bool { return m.options.tolerant }

func (m *Messages) of(fields []types.Field) *format {
	f := m.options
	f.columns = fields
	return &f
}

// Begin is that of a [connectors.TextFormat] that decodes the given members of each message.
func (m *Messages) Begin(head []byte, whole bool, fields []connectors.Field) (connectors.TextDecoder, int, error) {
	return m.of(fields).Begin(head, whole, placesOf(fields))
}

func placesOf(fields []types.Field) []int {
	all := make([]int, len(fields))
	for i := range all {
		all[i] = i
	}
	return all
}

// MessageDecoder decodes the given members of messages that come apart from one another.
func (m *Messages) MessageDecoder(fields []connectors.Field) connectors.MessageDecoder {
	return m.of(fields).newMessageDecoder(placesOf(fields))
}

// MessageEncoder writes such messages.
func (m *Messages) MessageEncoder(fields []connectors.Field) connectors.MessageEncoder {
	return m.of(fields).newMessageEncoder()
}

// Encoder starts an output of messages with the given members.
func (m *Messages) Encoder(out io.Writer, fields []connectors.Field) connectors.Encoder {
	return m.of(fields).newEncoder(out)
}
