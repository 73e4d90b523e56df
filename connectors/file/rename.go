package file

import (
	"path"

	"github.com/millrace-engine/millrace/messages"
)

// Rename has staged files be published under the author's numbers from first on, in place of any that have those names.
func (a Author) Rename(staged [][]byte, first uint64) ([][]byte, error) {
	parts, err := decode[messages.FilePart](staged)
	if err != nil {
		return nil, err
	}
	for i, part := range parts {
		part.Name = a.name(first+uint64(i)) + path.Ext(part.Name)
	}
	return encode(parts)
}
