package binder

import (
	"github.com/millrace-engine/millrace/connectors"
)

// Link lets tables use more connectors and formats.
func (b *Binder) Link(more connectors.Registry) { b.env.Registry = b.env.Registry.With(more) }
