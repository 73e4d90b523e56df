package kafka

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
)

// content is what the keys, or the values, of a table's records hold.
type content struct {
	format connectors.Format // With no name if the records have no key.
	option string            // The one that names the format.
	table  connectors.Table  // As the format sees it.
	places []int             // Of its columns, among the whole table's.
}

func readContents(table connectors.Table, upsert bool) (key, value content) {
	options := table.Options
	keyPlaces, prefix := readKeyFields(table, upsert), options.String("key.fields-prefix", "")
	if len(keyPlaces) > 0 {
		key = newContent(table, "key.", keyPlaces, prefix)
	} else if _, given := options.Lookup("key.format"); given {
		options.Fail("key.format", "needs 'key.fields', to say which columns are in the key")
	}
	exceptKey := options.Choice("value.fields-include", "ALL", "EXCEPT_KEY") == "EXCEPT_KEY"
	if prefix != "" && !exceptKey {
		options.Fail("key.fields-prefix", "needs 'value.fields-include' = 'EXCEPT_KEY'")
	}
	var valuePlaces []int
	for place := range table.Columns {
		if !exceptKey || !slices.Contains(keyPlaces, place) {
			valuePlaces = append(valuePlaces, place)
		}
	}
	_, short := options.Lookup("format")
	if _, long := options.Lookup("value.format"); long && short {
		options.Fail("format", "cannot be set together with 'value.format'")
	} else if long {
		value = newContent(table, "value.", valuePlaces, "")
	} else {
		value = newContent(table, "", valuePlaces, "")
	}
	if key.format.Changes != connectors.Inserts {
		options.Fail(key.option, "is '%s', which holds changes and cannot be a key", key.format.Name)
	} else if upsert && value.format.Changes != connectors.Inserts {
		options.Fail(value.option, "is '%s', which holds changes of its own; use 'connector' = 'kafka'", value.format.Name)
	}
	return key, value
}

func readKeyFields(table connectors.Table, upsert bool) (places []int) {
	options, names := table.Options, types.Names(table.Columns)
	fields := list(options.String("key.fields", ""))
	for _, field := range fields {
		if place := slices.Index(names, field); place >= 0 {
			places = append(places, place)
		} else {
			options.Fail("key.fields", "has %q, which is not a stored column%s", field, suggest.Hint(field, names))
		}
	}
	switch {
	case !upsert:
		return places
	case len(fields) > 0:
		options.Fail("key.fields", "is not for 'upsert-kafka', whose key is the PRIMARY KEY")
	case len(table.PrimaryKey) == 0 || slices.Max(table.PrimaryKey) >= len(names):
		options.Fail("connector", "is 'upsert-kafka', which needs a PRIMARY KEY of stored columns")
	default:
		return table.PrimaryKey
	}
	return nil
}

// newContent finds the format whose options start with scope. Its columns are named without namePrefix.
func newContent(whole connectors.Table, scope string, places []int, namePrefix string) content {
	c := content{option: scope + "format", table: whole, places: places}
	c.table.Options, c.table.Columns, c.table.Metadata, c.table.Updating = whole.Options.Under(scope), nil, nil, false
	c.table.NotNull = nil
	for i, place := range places {
		if slices.Contains(whole.NotNull, place) {
			c.table.NotNull = append(c.table.NotNull, i)
		}
		field, prefixed := whole.Columns[place], false
		if field.Name, prefixed = strings.CutPrefix(field.Name, namePrefix); !prefixed {
			whole.Options.Fail("key.fields-prefix", "is '%s', and the key's column %q does not start with it", namePrefix, field.Name)
		}
		c.table.Columns = append(c.table.Columns, field)
	}
	if topics := list(whole.Options.String("topic", "")); len(topics) == 1 {
		c.table.Subject = topics[0] + "-" + cmp.Or(strings.TrimSuffix(scope, "."), "value")
	}
	var err error
	if c.format, err = c.table.Format(""); err == nil && c.format.MessageDecoder == nil {
		whole.Options.Fail(c.option, "is '%s', which is only for files", c.format.Name)
	}
	return c
}

// decoder returns nil if the records have no such content.
func (c content) decoder() (connectors.NewMessageDecoder, error) {
	if c.format.Name == "" {
		return nil, nil
	}
	return c.format.MessageDecoder(c.table)
}

// encoder returns nil if the records have no such content.
func (c content) encoder() (connectors.NewMessageEncoder, error) {
	if c.format.Name == "" {
		return nil, nil
	}
	return c.format.MessageEncoder(c.table)
}
