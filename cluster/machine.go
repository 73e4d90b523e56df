package cluster

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// machine is the catalog as a [raft.FSM].
type machine struct {
	catalog atomic.Pointer[messages.Catalog]
	changed *signal
}

type applied struct {
	catalog *messages.Catalog
	err     error
}

func (m *machine) Apply(entry *raft.Log) any {
	var command messages.Command
	if err := snapshot.Unseal(entry.Data, &command); err != nil {
		// Skipping it would leave this node with a catalog that differs from the others', and it might then lead.
		panic(fmt.Sprintf("entry %d of the catalog's log cannot be read: %v", entry.Index, err))
	}
	after, err := catalog.Apply(m.catalog.Load(), &command)
	m.catalog.Store(after)
	m.changed.fire()
	return applied{after, err}
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) { return frozenCatalog{m.catalog.Load()}, nil }

func (m *machine) Restore(from io.ReadCloser) error {
	restored := new(messages.Catalog)
	data, err := io.ReadAll(from)
	if err == nil {
		err = snapshot.Unseal(data, restored)
	}
	if err == nil {
		m.catalog.Store(restored)
		m.changed.fire()
	}
	return err
}

type frozenCatalog struct{ catalog *messages.Catalog }

func (f frozenCatalog) Persist(sink raft.SnapshotSink) error {
	data, err := snapshot.Seal(f.catalog)
	if err == nil {
		_, err = sink.Write(data)
	}
	if err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (frozenCatalog) Release() {}
