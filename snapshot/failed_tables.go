package snapshot

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/table"
	"google.golang.org/protobuf/proto"
)

// forgetFailedTables undoes what a failed sync of Badger's manifest leaves. Badger then deletes the table that it was
// adding and keeps the data where it was, but the manifest can still name the table, and the store would never open again.
func forgetFailedTables(settings badger.Options) error {
	const fileHeader, entryHeader = 8, 8 // An entry is its length, its CRC and a set of changes.
	path := filepath.Join(settings.Dir, badger.ManifestFilename)
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	manifest, end, err := badger.ReplayManifestFile(file, settings.ExternalMagicVersion, settings)
	data, readErr := os.ReadFile(path)
	if err := errors.Join(err, readErr, file.Close()); err != nil {
		return err
	}
	gone := func(change *pb.ManifestChange) bool {
		_, err := os.Stat(table.NewFilename(change.Id, settings.Dir))
		return errors.Is(err, fs.ErrNotExist)
	}
	failed := func(change *pb.ManifestChange) bool {
		_, named := manifest.Tables[change.Id]
		return change.Op == pb.ManifestChange_CREATE && named && gone(change)
	}
	tookEffect := func(change *pb.ManifestChange) bool { return change.Op == pb.ManifestChange_DELETE && gone(change) }
	kept := slices.Clone(data[:fileHeader])
	for rest := data[fileHeader:end]; len(rest) > 0; {
		entry, set := rest[:entryHeader+binary.BigEndian.Uint32(rest)], new(pb.ManifestChangeSet)
		if err := proto.Unmarshal(entry[entryHeader:], set); err != nil {
			return err
		}
		// The first entry is all that there was when the file was written.
		if len(kept) == fileHeader || !slices.ContainsFunc(set.Changes, failed) || slices.ContainsFunc(set.Changes, tookEffect) {
			kept = append(kept, entry...)
		}
		rest = rest[len(entry):]
	}
	return Records(settings.Dir).replace(path, kept)
}
