package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/internal/localfs"
	"github.com/millrace-engine/millrace/messages"
)

// FormatVersion is the version of all that is stored: in a data directory, a savepoint or a checkpoint folder.
const FormatVersion = 1

// Records is a folder of named records, each a sealed file that is replaced whole. They are not in a database, since one
// that finds the end of its log damaged takes that for a crash, and goes back to an earlier record without a word.
type Records string

const (
	recordSuffix = ".record"
	draftPrefix  = ".draft-"
)

// OpenRecords makes the folder if need be. Nobody else may be using it.
func OpenRecords(dir string) (Records, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(dir, 0o700); err == nil {
			err = localfs.SyncFolder(filepath.Dir(dir))
		}
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return Records(dir), err
}

// path escapes capitals too, which some file systems do not tell from small letters.
func (r Records) path(name string) string {
	var escaped []byte
	for _, b := range []byte(name) {
		if 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || b == '-' || b == '_' || b == '.' {
			escaped = append(escaped, b)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02x", b)
		}
	}
	return filepath.Join(string(r), string(escaped)+recordSuffix)
}

// SaveRecord replaces a record, atomically and durably.
func (r Records) SaveRecord(name string, record proto.Message) error {
	data, err := Seal(record)
	if err == nil {
		err = r.replace(r.path(name), data)
	}
	if err != nil {
		return fmt.Errorf("saving to %s: %w", r, err)
	}
	return nil
}

func (r Records) replace(path string, data []byte) error {
	draft, err := os.CreateTemp(string(r), draftPrefix)
	if err != nil {
		return err
	}
	if _, err = draft.Write(data); err == nil {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return localfs.SyncFolder(string(r))
}

// LoadRecord reads a record, or leaves it as it is if there is none.
func (r Records) LoadRecord(name string, record proto.Message) error {
	data, err := os.ReadFile(r.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err = Unseal(data, record); errors.Is(err, errDamaged) {
		return fmt.Errorf("reading %s: %w. %s", r.path(name), err, damageAdvice)
	} else if err != nil {
		return fmt.Errorf("reading %s: %w", r.path(name), err)
	}
	return nil
}

const damageAdvice = "Put the data directory back from a backup, or start with an empty one: a node then gets its copies from the others, " +
	"and a job resumes from its checkpoint folder or a savepoint"

// RecordNames lists the records whose names start with a prefix, in order and without it.
func (r Records) RecordNames(prefix string) (names []string, _ error) {
	entries, err := os.ReadDir(string(r))
	for _, entry := range entries {
		escaped, isRecord := strings.CutSuffix(entry.Name(), recordSuffix)
		if name, err := url.PathUnescape(escaped); isRecord && err == nil && strings.HasPrefix(name, prefix) {
			names = append(names, name[len(prefix):])
		}
	}
	slices.Sort(names)
	return names, err
}

// DeleteRecord forgets some records, durably. After a crash, any of them can be left.
func (r Records) DeleteRecord(names ...string) error {
	for _, name := range names {
		if err := os.Remove(r.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return localfs.SyncFolder(string(r))
}

// Seal encodes a record with the format's version and a checksum.
func Seal(record proto.Message) ([]byte, error) {
	data, err := proto.Marshal(record)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(&messages.Sealed{FormatVersion: FormatVersion, Record: data, Checksum: xxh3.Hash(data)})
}

// errDamaged is for stored bytes that are not those which were written.
var errDamaged = errors.New("it is damaged: it does not match its checksum")

// Unseal decodes what Seal gave. The version comes first, since a later one may have another kind of checksum.
func Unseal(data []byte, record proto.Message) error {
	var sealed messages.Sealed
	switch err := proto.Unmarshal(data, &sealed); {
	case err == nil && sealed.FormatVersion > FormatVersion:
		return fmt.Errorf("it has format version %d, and this release reads up to %d; use a newer Millrace", sealed.FormatVersion, FormatVersion)
	case err != nil || sealed.FormatVersion == 0 || sealed.Checksum != xxh3.Hash(sealed.Record):
		return errDamaged
	}
	return proto.Unmarshal(sealed.Record, record)
}
