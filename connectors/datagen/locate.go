package datagen

import (
	"encoding/binary"
	"fmt"
)

// Locate implements [connectors.Locator].
func (*source) Locate(splitID string, position []byte) (split, offset string, err error) {
	rows, _ := binary.Varint(position)
	return splitID, fmt.Sprintf("row %d", rows), nil
}
