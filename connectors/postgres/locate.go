package postgres

import (
	"encoding/json"
	"fmt"
)

// Locate implements [connectors.Locator].
func (*source) Locate(splitID string, position []byte) (split, offset string, err error) {
	var at scanPosition
	err = json.Unmarshal(position, &at)
	return splitID, fmt.Sprintf("row %d", at.Rows), err
}

// Locate implements [connectors.Locator].
func (*cdc) Locate(splitID string, position []byte) (split, offset string, err error) {
	var at logPosition
	err = json.Unmarshal(position, &at)
	return splitID, fmt.Sprintf("LSN %s", at.LSN), err
}
