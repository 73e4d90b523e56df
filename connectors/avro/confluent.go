package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/types"
)

const (
	confluentName = "avro-confluent"
	headerSize    = 5 // A zero, and the ID of the schema.
)

// ConfluentFormat returns the format named avro-confluent, whose messages start with the ID that their schema has in a
// schema registry.
func ConfluentFormat() connectors.Format {
	return connectors.Format{
		Name: confluentName,
		MessageDecoder: func(table connectors.Table) (connectors.NewMessageDecoder, error) {
			f, registry := configure(confluentName, table), newRegistry(table)
			return func(columns []int) connectors.MessageDecoder {
				return messageDecoder((&bindings{registry: registry, fields: f.fields(columns), byID: map[uint32]*binding{}}).open)
			}, table.Options.Err()
		},
		MessageEncoder: func(table connectors.Table) (connectors.NewMessageEncoder, error) {
			registry := newRegistry(table)
			if registry.subject == "" {
				table.Options.Required(confluentName + ".subject")
			}
			schema, root, err := configure(confluentName, table).bindAll(true)
			return func() connectors.MessageEncoder {
				return messageEncoder{root, sync.OnceValues(func() ([]byte, error) {
					id, err := registry.register(schema)
					return binary.BigEndian.AppendUint32([]byte{0}, id), err
				})}
			}, err
		},
	}
}

// bindings binds some columns to each schema that is met.
type bindings struct {
	registry *registry
	fields   []types.Field
	latest   atomic.Pointer[binding]
	mutex    sync.Mutex
	byID     map[uint32]*binding
}

type binding struct {
	id   uint32
	root *node
	err  error
}

func (b *bindings) open(message []byte) (*node, []byte, error) {
	if len(message) < headerSize || message[0] != 0 {
		return nil, nil, badMessage("it does not start with the ID of a schema; for bare records, use the format 'avro'")
	}
	id, found := binary.BigEndian.Uint32(message[1:]), b.latest.Load()
	if found == nil || found.id != id {
		found = b.find(id)
		b.latest.Store(found)
	}
	return found.root, message[headerSize:], found.err
}

func (b *bindings) find(id uint32) *binding {
	const mostKept = 10_000
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if known := b.byID[id]; known != nil {
		return known
	} else if len(b.byID) == mostKept {
		clear(b.byID)
	}
	found := &binding{id: id}
	schema, err := b.registry.schema(id)
	if b.byID[id] = found; err != nil && !errors.Is(err, errNoSchema) {
		found.err = err
		return found
	} else if err == nil {
		found.root, err = bindRecord(schema, b.fields, false)
	}
	if err != nil {
		found.err = badMessage(fmt.Sprintf("it has schema %d: %v", id, err))
	}
	return found
}
