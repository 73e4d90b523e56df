package file

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

// List returns, in order, the files that a table would read whose 'path' is a file, a folder or a glob.
func List(path string) ([]string, error) {
	options := connectors.NewOptions(map[string]string{"path": path})
	s := settings{written: path, path: localPath(options, options.Required("path"))}
	if err := options.Err(); err != nil {
		return nil, err
	}
	found, err := localVolume{&s}.scan()
	switch {
	case err != nil:
		return nil, err
	case len(found.files) > 0:
		return slices.Sorted(maps.Keys(found.files)), nil
	case found.matched || isGlob(path):
		return nil, fmt.Errorf("'%s' has no files, apart from any whose names start with . or _", path)
	}
	return nil, fmt.Errorf("there is no file or folder '%s'", path)
}

// Partition is a column that is in the names of folders.
type Partition struct {
	Name   string
	Values []string // Those that are not NULL.
}

// Partitions returns the columns for which each of some files is in a folder named NAME=VALUE.
func Partitions(paths []string) (found []Partition) {
	l := layout{nullName: hiveNullName}
	for folder := range strings.SplitSeq(filepath.ToSlash(filepath.Dir(paths[0])), "/") {
		spelt, _, everywhere := strings.Cut(folder, "=")
		partition := Partition{Name: unescape(spelt)}
		for i := 0; i < len(paths) && everywhere; i++ {
			value, null, there := l.valueIn(filepath.ToSlash(paths[i]), partition.Name)
			if everywhere = there; !null {
				partition.Values = append(partition.Values, value)
			}
		}
		if everywhere && spelt != "" {
			found = append(found, partition)
		}
	}
	return found
}

// Decompress reads a file through the compression that its name ends in, if any, and returns the rest of the name.
func Decompress(path string, stored *bufio.Reader) (text io.Reader, name string) {
	c := compressionOf(&messages.FilePosition{Path: path})
	if c.reader == nil {
		return stored, path
	}
	return c.reader(stored), path[:len(path)-len(c.suffix)]
}
