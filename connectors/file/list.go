package file

import (
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-engine/millrace/connectors"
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
