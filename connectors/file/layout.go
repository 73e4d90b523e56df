package file

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

const (
	// maxNameBytes is the longest name that common file systems take.
	maxNameBytes = 255

	hiveNullName  = "__HIVE_DEFAULT_PARTITION__"
	flinkNullName = "__DEFAULT_PARTITION__"
)

// layout says which of a table's columns are in its files, and which in the names of its folders, as key=value.
type layout struct {
	columns  []types.Field
	keys     []int // The places of the partition columns, outermost first.
	others   []int
	stored   []types.Field // The columns at those other places.
	nullName string
}

func newLayout(table connectors.Table) (layout, error) {
	l := layout{columns: table.Columns, nullName: escape(table.Options.String("partition.default-name", hiveNullName))}
	for _, name := range table.Partitions {
		at := slices.Index(types.Names(l.columns), name)
		if at < 0 || slices.Contains(l.keys, at) {
			return l, fmt.Errorf("PARTITIONED BY must name stored columns, each once, and has %q", name)
		}
		if t := l.columns[at].Type; t.IsNested() || t.IsBinary() {
			return l, fmt.Errorf("partition column %q is %s, which cannot be a folder's name; cast it to STRING", name, t)
		}
		l.keys = append(l.keys, at)
	}
	for at, c := range l.columns {
		if !slices.Contains(l.keys, at) {
			l.others, l.stored = append(l.others, at), append(l.stored, c)
		}
	}
	if len(l.keys) > 0 && len(l.others) == 0 {
		return l, errors.New("every column is in PARTITIONED BY, which leaves nothing for the files")
	}
	return l, nil
}

// inFiles returns the table as its format sees it.
func (l *layout) inFiles(table connectors.Table) connectors.Table {
	table.Columns, table.Metadata = l.stored, nil
	if len(l.keys) > 0 {
		table.Partitions, table.PrimaryKey = nil, nil
	}
	return table
}

// hides reports whether a source skips a name. It does not skip the folders of a column such as _day.
func (l *layout) hides(name string) bool {
	return isHidden(name) && !slices.ContainsFunc(l.keys, func(at int) bool { return strings.HasPrefix(name, escape(l.columns[at].Name)+"=") })
}

// folderOf returns the partition of a row of the key columns, with a slash after each name. Every name has an equals
// sign and no slash, so no value can lead anywhere but down.
func (l *layout) folderOf(keys []*column.Vector, row int) (string, error) {
	var folder strings.Builder
	for i, v := range keys {
		value, key := text.AppendValue(nil, v, row, time.UTC), l.columns[l.keys[i]].Name
		if v.Layout == column.Bools {
			value = bytes.ToLower(value)
		}
		spelt := escape(string(value))
		switch {
		case v.IsNull(row) || spelt == "":
			spelt = l.nullName
		case l.meansNull(spelt) && spelt[0] != '%':
			spelt = percent(spelt[0]) + spelt[1:] // So that it is not read back as NULL.
		}
		name := escape(key) + "=" + spelt
		if len(name) > maxNameBytes {
			return "", connectors.Permanent{Err: fmt.Errorf("partition column %q has the value %s, which makes a folder's name longer than %d bytes; "+
				"shorten it in the query", key, text.Quote(value), maxNameBytes)}
		}
		folder.WriteString(name + "/")
	}
	return folder.String(), nil
}

// valueIn finds a partition column in a path with forward slashes.
func (l *layout) valueIn(path, key string) (value string, null, found bool) {
	names := strings.Split(path, "/")
	for _, name := range slices.Backward(names[:len(names)-1]) {
		if spelt, value, isPair := strings.Cut(name, "="); isPair && unescape(spelt) == key {
			return unescape(value), l.meansNull(value), true
		}
	}
	return "", false, false
}

// meansNull takes Flink's default name as well as Hive's.
func (l *layout) meansNull(spelt string) bool {
	return spelt == l.nullName || l.nullName == hiveNullName && spelt == flinkNullName
}

// escape writes the characters that Hive escapes as %XX.
func escape(value string) string {
	const windows = runtime.GOOS == "windows"
	special := "\"#%'*/:=?\\\x7f{}[]^"
	if windows {
		special += " <>|"
	}
	var spelt strings.Builder
	for i, c := range []byte(value) {
		dropped := windows && c == '.' && i == len(value)-1 // Windows takes "Inc." for "Inc".
		if c < ' ' || dropped || strings.IndexByte(special, c) >= 0 {
			spelt.WriteString(percent(c))
		} else {
			spelt.WriteByte(c)
		}
	}
	return spelt.String()
}

func percent(c byte) string { return fmt.Sprintf("%%%02X", c) }

var escaped = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// unescape leaves a percent sign alone unless two hexadecimal digits follow it.
func unescape(spelt string) string {
	return escaped.ReplaceAllStringFunc(spelt, func(code string) string {
		c, _ := url.PathUnescape(code) // It is well formed.
		return c
	})
}
