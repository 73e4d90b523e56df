package binder

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/suggest"
)

// connection is one use of a table's connector.
type connection struct {
	connectors.Connector
	table       connectors.Table
	keepBad     bool
	overwrite   bool
	pin         string
	idleTimeout time.Duration
	at          ast.Pos
	options     []ast.Option
	notify      func(string)
}

// optionValues maps keys to values. Of two with one key the later wins, which is how hints override.
func optionValues(options []ast.Option) map[string]string {
	values := map[string]string{}
	for _, option := range options {
		values[option.Key] = option.Value
	}
	return values
}

func (b *Binder) connect(declared *ast.CreateTable, use *ast.TableName, table *plan.Table) (*connection, error) {
	c := &connection{at: declared.Pos, options: slices.Concat(declared.Options, use.Options), notify: b.env.Notify}
	options := connectors.NewOptions(optionValues(c.options))
	c.table = connectors.Table{Name: declared.Text, Columns: table.Stored, NotNull: table.NotNull, PrimaryKey: table.PrimaryKey, Partitions: texts(declared.PartitionedBy),
		Options: options, Zone: b.Session.Zone, Formats: b.env.Registry.Formats, Stdout: b.env.Stdout, Stderr: b.env.Stderr, Dir: b.env.Dir}
	c.pin = options.String("node", "")
	c.keepBad = options.Choice("on-error", "fail", "dead-letter") == "dead-letter"
	options.Ignore("scan.parallelism", "sink.parallelism", "scan.watermark.alignment.", "scan.watermark.emit.strategy")
	c.idleTimeout = options.Duration("scan.watermark.idle-timeout", 0)
	names := plan.Map(b.env.Registry.Connectors, func(c connectors.Connector) string { return c.Name })
	name := options.Required("connector")
	if at := slices.Index(names, name); at >= 0 {
		c.Connector = b.env.Registry.Connectors[at]
		return c, cmp.Or(b.connectMetadata(c, declared), b.spend(len(c.options)))
	}
	options.Fail("connector", "is '%s', and must be one of '%s'%s", name, strings.Join(names, "', '"), suggest.Hint(name, names))
	return nil, c.finish(options.Err())
}

// finish takes what the connector said, checks that it knew every option, and points at the one at fault.
func (c *connection) finish(err error) error {
	if err == nil {
		err = c.table.Options.CheckKnown()
	}
	if err == nil {
		for _, key := range c.table.Options.Ignored() {
			c.notify(fmt.Sprintf("%s: option '%s' of table %q tunes only Flink, and has no effect", c.optionPos(key), key, c.table.Name))
		}
		return nil
	}
	at := c.at
	if fault, ok := errors.AsType[*connectors.OptionError](err); ok {
		at = c.optionPos(fault.Key)
	}
	return at.Errorf("table %q: %w", c.table.Name, err)
}

func (c *connection) optionPos(key string) ast.Pos {
	for _, option := range slices.Backward(c.options) {
		if option.Key == key {
			return option.Pos
		}
	}
	return c.at
}

func (b *Binder) connectSource(table *plan.Table, declared *ast.CreateTable, use *ast.TableName) error {
	c, err := b.connect(declared, use, table)
	if err != nil {
		return err
	}
	if c.Source == nil {
		return use.Errorf("table %q cannot be read: the '%s' connector only writes", table.Name, c.Name)
	}
	table.KeepBad, table.Pin, table.IdleTimeout = c.keepBad, c.pin, c.idleTimeout
	table.Source, err = c.Source(c.table)
	if err = c.finish(err); err != nil || !isSourceWatermark(declared.Watermark) {
		return err
	}
	return b.delayWatermark(table, declared.Watermark)
}

func (c *connection) redeclare(options map[string]string) (connectors.Sink, error) {
	changed := *c
	changed.table.Options = c.table.Options.With(options)
	return changed.sink(c.table.Updating, false)
}

func (c *connection) sink(updating, endless bool) (connectors.Sink, error) {
	c.table.Updating = updating
	sink, err := c.Sink(c.table)
	if err = c.finish(err); err != nil || !c.overwrite {
		return sink, err
	}
	if endless {
		return nil, c.at.Errorf("INSERT OVERWRITE replaces the rows of table %q when its input ends, and this never does; use INSERT INTO", c.table.Name)
	}
	if overwritable, ok := sink.(connectors.Overwritable); ok {
		sink, err = overwritable.Overwriting()
		return sink, c.finish(err)
	}
	return nil, c.at.Errorf("table %q cannot take INSERT OVERWRITE: only a folder of local files can", c.table.Name)
}
