package file

import (
	"context"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
)

// HasRows implements [connectors.Auditable]. Any file or folder counts that is not hidden by a dot.
func (s *sink) HasRows(ctx context.Context) (bool, error) {
	if s.bucket == nil {
		entries, err := os.ReadDir(s.onDisk())
		if info, _ := os.Stat(s.onDisk()); info != nil && !info.IsDir() {
			return true, nil
		}
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name()[0] != '.' }), unlessAbsent(err)
	}
	for object, err := range s.bucket.List(ctx, s.path) {
		name, inside := strings.CutPrefix(object.Key, folderKey(s.path))
		if err != nil || object.Key == s.path || inside && name != "" && name[0] != '.' {
			return err == nil, err
		}
	}
	return false, nil
}

// Signed implements [connectors.Auditable].
func (s *sink) Signed(signature string) connectors.Sink {
	signed := *s
	if signed.signature = "_" + signature; s.bucket == nil {
		return localSink{&signed}
	}
	return &signed
}

var signedName = regexp.MustCompile(`^part-[a-z0-9]+_(\w+)-`)

// Signatures implements [connectors.Auditable].
func (s *sink) Signatures(ctx context.Context) (signatures []string, _ error) {
	w := newWriter(s, connectors.WriteRequest{})
	if err := w.place(ctx); err != nil {
		return nil, err
	}
	sizes, err := w.staging.Sizes("")
	for name := range sizes {
		if match := signedName.FindStringSubmatch(path.Base(name)); match != nil && name[0] != '.' {
			signatures = append(signatures, match[1])
		}
	}
	return signatures, err
}
