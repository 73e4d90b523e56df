package postgres

// Consumes implements [connectors.Consuming].
func (*cdc) Consumes() string {
	return "reading it makes or takes over a replication slot; declare the table with 'connector' = 'jdbc' to read its rows as they are"
}
