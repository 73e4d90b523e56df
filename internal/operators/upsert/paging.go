package upsert

import (
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
)

// Paging implements [operators.Pageable].
func (r *Recall) Paging() operators.Paging { return operators.Paging{Keys: r.keys} }

// Wake implements [operators.Sleeper].
func (*Recall) Wake() operators.Wake { return operators.AtEnd }

// Watermark implements [state.Keyed].
func (l *Latest) Watermark() int64 { return l.rows.Watermark() }

// Save implements [state.Keyed], so that an epoch's rows can outgrow memory. A snapshot finds none.
func (l *Latest) Save(saver state.Saver) { l.rows.Save(saver) }

// Restore implements [state.Keyed].
func (l *Latest) Restore(section state.Section) error { return l.rows.Restore(section) }
