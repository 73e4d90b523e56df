package file

import (
	"errors"
	"io"
	"io/fs"

	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/messages"
)

// version is what can be known of a file without opening it. The zero version is no file's.
type version struct {
	size          int64
	modifiedNanos int64
	identity      uint64 // Survives a rename, but can be reused after a delete: only a fingerprint is proof.
}

func versionOf(info fs.FileInfo) version {
	return version{info.Size(), info.ModTime().UnixNano(), identityOf(info)}
}

func versionAt(at *messages.FilePosition) version {
	return version{at.Size, at.ModifiedNanos, at.Identity}
}

func (v version) saveIn(at *messages.FilePosition) {
	at.Size, at.ModifiedNanos, at.Identity = v.size, v.modifiedNanos, v.identity
}

const fingerprintBytes = 4 << 10

// fingerprint describes the first length bytes of a file. It returns io.EOF if the file is shorter.
func fingerprint(file io.ReaderAt, length int64) (*messages.FileFingerprint, error) {
	sample := make([]byte, min(length, fingerprintBytes))
	if _, err := file.ReadAt(sample, 0); err != nil {
		return nil, err
	}
	head := xxh3.Hash(sample)
	if _, err := file.ReadAt(sample, length-int64(len(sample))); err != nil {
		return nil, err
	}
	return &messages.FileFingerprint{Length: length, Head: head, Tail: xxh3.Hash(sample)}, nil
}

// startsWith reports whether a file starts with the bytes that a fingerprint describes. Any file starts with nil.
func startsWith(file io.ReaderAt, want *messages.FileFingerprint) (bool, error) {
	if want == nil {
		return true, nil
	}
	got, err := fingerprint(file, want.Length)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil && got.Head == want.Head && got.Tail == want.Tail, err
}
