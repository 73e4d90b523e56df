// Package infer works out a table from files alone, for SELECT * FROM 'clicks.json'. It looks only at the first
// records of text, and so sets the option that has the format refuse a later one that does not fit. Start at [Files].
//
// It serves the command line, and is not a stable API.
package infer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/internal/types"
)

const (
	sampleBytes = 4 << 20 // Of text, shared among the files that are looked at.
	sampleFiles = 32
	maxColumns  = 2000
)

// Table is what CREATE TABLE would have said.
type Table struct {
	Columns    []connectors.Field
	Partitions []string // The columns that are in the names of folders.
	Options    map[string]string
	Doubt      string // A guess that the user should hear of, if there was one.
}

// Files infers the table of a file, a folder or a glob.
func Files(path string) (Table, error) {
	paths, err := file.List(path)
	if err != nil {
		return Table{}, err
	}
	heads, err := sample(paths)
	if err != nil {
		return Table{}, err
	}
	if len(heads) == 0 {
		return Table{}, fmt.Errorf("'%s' is empty, so its columns cannot be inferred", path)
	}
	var table Table
	switch heads[0].format {
	case "parquet":
		table, err = parquetTable(paths)
	case "json":
		table, err = jsonTable(heads)
	default:
		table, err = csvTable(heads)
	}
	if err != nil {
		return Table{}, err
	}
	if len(table.Columns) == 0 || len(table.Columns) > maxColumns {
		return Table{}, fmt.Errorf("'%s' must have from 1 to %d columns for them to be inferred; declare those you need with CREATE TABLE", path, maxColumns)
	}
	maps.Copy(table.Options, map[string]string{"connector": "filesystem", "path": path, "format": heads[0].format})
	table.addPartitions(paths)
	return table, nil
}

// addPartitions leaves out any column that the files themselves have.
func (t *Table) addPartitions(paths []string) {
	for _, partition := range file.Partitions(paths) {
		if slices.Contains(types.Names(t.Columns), partition.Name) {
			continue
		}
		var values scalar
		for _, value := range partition.Values {
			values.add([]byte(value), anyScalar)
		}
		t.Columns, t.Partitions = append(t.Columns, types.Field{Name: partition.Name, Type: values.best()}), append(t.Partitions, partition.Name)
	}
}

// head is the start of a file, as UTF-8 with no byte-order mark.
type head struct {
	path, format string
	text         []byte
	whole        bool
}

// sample reads the heads of files from the first to the last, and leaves out those that are blank.
func sample(paths []string) (heads []head, err error) {
	count := min(len(paths), sampleFiles)
	for i := range count {
		path := paths[i*(len(paths)-1)/max(count-1, 1)]
		h, err := readHead(path, sampleBytes/count)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path, err)
		case len(bytes.TrimSpace(h.text)) == 0:
			continue
		case len(heads) > 0 && h.format != heads[0].format:
			return nil, fmt.Errorf("%s is %s and %s is %s; choose the files of one format with a pattern such as '%s'",
				heads[0].path, heads[0].format, path, h.format, filepath.Join(filepath.Dir(path), "*"+filepath.Ext(path)))
		}
		heads = append(heads, h)
	}
	return heads, nil
}

func readHead(path string, size int) (head, error) {
	opened, err := os.Open(path)
	if err != nil {
		return head{}, err
	}
	defer opened.Close() //nolint:errcheck // It is only read.
	stored := bufio.NewReader(opened)
	if magic, _ := stored.Peek(len(parquetMagic)); string(magic) == parquetMagic {
		return head{path: path, format: "parquet", text: magic}, nil
	}
	input, name := file.Decompress(path, stored)
	h := head{path: path}
	input = transform.NewReader(input, unicode.BOMOverride(transform.Nop))
	if h.text, h.whole, err = readLines(input, size); err == nil {
		h.format, err = formatOf(name, h.text)
	}
	return h, err
}

// readLines reads about size bytes, or more if a line is longer than that.
func readLines(input io.Reader, size int) (text []byte, whole bool, err error) {
	for ; !whole && err == nil && len(text) < connectors.MaxRecordBytes && bytes.Count(text, []byte("\n")) < 2; size *= 2 {
		var more []byte
		more, err = io.ReadAll(io.LimitReader(input, int64(size)))
		text, whole = append(text, more...), len(more) < size
	}
	return text, whole, err
}

var (
	extensions = map[string]string{".json": "json", ".jsonl": "json", ".ndjson": "json", ".csv": "csv", ".tsv": "csv", ".parquet": "parquet"}
	jsonStart  = regexp.MustCompile(`^\s*(\[\s*)?\{\s*["}]`)
)

// formatOf goes by a file's name, or else by how it starts.
func formatOf(name string, text []byte) (string, error) {
	switch format := extensions[strings.ToLower(filepath.Ext(name))]; {
	case bytes.HasPrefix(text, []byte(parquetMagic)):
		return "", errors.New("a Parquet file is compressed inside, and cannot be read in an archive; decompress it first")
	case format != "parquet" && bytes.IndexByte(text[:min(len(text), 1024)], 0) >= 0:
		return "", errors.New("this is not JSON, CSV or Parquet; if it is compressed, its name must end in .gz or .zst")
	case format != "":
		return format, nil
	case jsonStart.Match(text):
		return "json", nil
	}
	return "csv", nil
}
