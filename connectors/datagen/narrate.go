package datagen

import (
	"encoding/binary"
	"fmt"
)

// Narrate implements [connectors.Narrator].
func (*source) Narrate(splitID string, position []byte) (split, offset string, err error) {
	rows, _ := binary.Varint(position)
	return splitID, fmt.Sprintf("row %d", rows), nil
}
