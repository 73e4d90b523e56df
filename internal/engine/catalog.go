package engine

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// catalog keeps one job's record in a store, if there is one. The store's lock is what keeps other generations out.
type catalog struct {
	store  *snapshot.Store
	name   string
	record *messages.JobRecord
}

func (c *catalog) load(keyGroups int) error {
	if c.record = snapshot.NewJobRecord(keyGroups); c.store == nil {
		return nil
	}
	return c.store.LoadRecord(c.name, c.record)
}

func (c *catalog) save() error {
	if c.store == nil {
		return nil
	}
	return c.store.SaveRecord(c.name, c.record)
}

func (c *catalog) nextGeneration() *messages.JobRecord {
	c.record.Generation++
	return proto.CloneOf(c.record)
}

func (c *catalog) chunks() snapshot.Chunks {
	if c.store == nil {
		return nil
	}
	return c.store.Chunks(c.record.Id)
}

func (c *catalog) Commit(_ context.Context, manifest *messages.Manifest) error {
	c.record.Committed, c.record.Published = manifest, false
	if err := c.save(); err != nil || c.store == nil {
		return err
	}
	return c.store.Chunks(c.record.Id).Keep(manifest)
}

func (c *catalog) Published(context.Context, *messages.Manifest) error {
	c.record.Published = true
	return c.save()
}
