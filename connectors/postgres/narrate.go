package postgres

import (
	"encoding/json"
	"fmt"
)

// Narrate implements [connectors.Narrator].
func (*source) Narrate(splitID string, position []byte) (split, offset string, err error) {
	var at scanPosition
	err = json.Unmarshal(position, &at)
	return splitID, fmt.Sprintf("row %d", at.Rows), err
}

// Narrate implements [connectors.Narrator].
func (*cdc) Narrate(splitID string, position []byte) (split, offset string, err error) {
	var at logPosition
	err = json.Unmarshal(position, &at)
	return splitID, fmt.Sprintf("LSN %s", at.LSN), err
}
