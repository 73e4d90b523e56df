package postgres

import "github.com/millrace-engine/millrace/connectors"

// Consumes implements [connectors.Consuming].
func (*cdc) Consumes() string {
	return "reading it makes or takes over a replication slot; declare the table with 'connector' = 'jdbc' to read its rows as they are"
}

// ReadBack implements [connectors.Readable].
func (s *sink) ReadBack([]connectors.Reach) (connectors.Source, bool, error) {
	return &source{s.settings}, false, nil
}

// Forgets implements [connectors.Forgetful]. Each commit moves the slot on.
func (*cdc) Forgets() bool { return true }
