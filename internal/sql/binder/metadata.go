package binder

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

func metadataColumns(declared *ast.CreateTable) []ast.Column {
	return slices.DeleteFunc(slices.Clone(declared.Columns), func(c ast.Column) bool { return c.Metadata == "" })
}

func metadataClause(c ast.Column) string {
	return "METADATA" + when(c.Metadata != c.Text, " FROM '"+c.Metadata+"'") + when(c.Virtual, " VIRTUAL")
}

// withoutVirtual returns a table as an INSERT sees it.
func withoutVirtual(declared ast.CreateTable) *ast.CreateTable {
	declared.Columns = slices.DeleteFunc(slices.Clone(declared.Columns), func(c ast.Column) bool { return c.Virtual })
	return &declared
}

// metadata finds what each of a table's METADATA columns holds. With no known connector, it takes their word for it.
func (b *Binder) metadata(declared *ast.CreateTable) ([]connectors.Metadata, error) {
	name := connectors.NewOptions(optionValues(declared.Options)).String("connector", "")
	known := slices.IndexFunc(b.env.Registry.Connectors, func(c connectors.Connector) bool { return c.Name == name })
	return each(metadataColumns(declared), func(c ast.Column) (connectors.Metadata, error) {
		if known < 0 {
			return connectors.Metadata{Key: c.Metadata, Type: c.Type}, nil
		}
		offered := b.env.Registry.Connectors[known].Metadata
		keys := plan.Map(offered, func(m connectors.Metadata) string { return m.Key })
		if at := slices.Index(keys, c.Metadata); at >= 0 {
			return offered[at], nil
		} else if len(keys) == 0 {
			return connectors.Metadata{}, c.Errorf("the '%s' connector has no METADATA columns", name)
		}
		return connectors.Metadata{}, c.Errorf("the '%s' connector has no metadata %q%s", name, c.Metadata, alternatives(c.Metadata, keys))
	})
}

// readMetadata gives a table's METADATA columns the connector's types, and returns its stored columns as declared.
func (b *Binder) readMetadata(declared *ast.CreateTable, table *plan.Table) ([]*expr.Expr, error) {
	metadata, err := b.metadata(declared)
	if err != nil {
		return nil, err
	}
	columns, first := metadataColumns(declared), len(table.Stored)-len(metadata)
	return each(plan.Range(0, len(table.Stored)), func(place int) (*expr.Expr, error) {
		field := &table.Stored[place]
		if place < first {
			return expr.Column(place, field.Name, field.Type), nil
		}
		if field.Type = metadata[place-first].Type; !metadata[place-first].Steady {
			table.OfRecord = append(table.OfRecord, place)
		}
		return b.cast(columns[place-first], expr.Column(place, field.Name, field.Type), columns[place-first].Type)
	})
}

// writeMetadata casts the values of a table's METADATA columns, which come last, to the connector's types.
func (b *Binder) writeMetadata(declared *ast.CreateTable, metadata []connectors.Metadata, values []*expr.Expr) (err error) {
	values = values[len(values)-len(metadata):]
	for i, c := range metadataColumns(declared) {
		if !metadata[i].Writable {
			return c.Errorf("the metadata %q can only be read; add VIRTUAL to column %q", c.Metadata, c.Text)
		}
		if values[i], err = b.cast(c, values[i], metadata[i].Type); err != nil {
			return err
		}
	}
	return nil
}

// connectMetadata sets a connection's METADATA columns apart from the others.
func (b *Binder) connectMetadata(c *connection, declared *ast.CreateTable) (err error) {
	if c.table.Metadata, err = b.metadata(declared); err != nil {
		return err
	}
	for _, wanted := range c.table.Metadata {
		if !slices.ContainsFunc(c.Metadata, func(m connectors.Metadata) bool { return m.Key == wanted.Key && m.Type.Equal(wanted.Type) }) {
			return declared.Errorf("table %q has METADATA columns, so a hint cannot change its connector", declared.Text)
		}
	}
	c.table.Columns = c.table.Columns[:len(c.table.Columns)-len(c.table.Metadata)]
	c.table.NotNull = slices.DeleteFunc(slices.Clone(c.table.NotNull), func(place int) bool { return place >= len(c.table.Columns) })
	return nil
}

func isSourceWatermark(declared *ast.Watermark) bool {
	if declared == nil {
		return false
	}
	call, isCall := declared.Expr.(*ast.Call)
	return isCall && call.Name == "SOURCE_WATERMARK" && len(call.Args) == 0
}

// delayWatermark completes SOURCE_WATERMARK(), which is the event time until the table has a source to ask.
func (b *Binder) delayWatermark(table *plan.Table, declared *ast.Watermark) (err error) {
	source, knows := table.Source.(connectors.Watermarked)
	if !knows {
		return declared.Expr.Position().Errorf("this table's connector has no watermark of its own; write, say, %s - INTERVAL '5' SECOND", table.TimeName)
	}
	table.Watermark, err = b.Session.Call("-", table.Watermark, expr.Int(types.IntervalMillis, source.WatermarkDelay().Milliseconds()))
	return err
}
