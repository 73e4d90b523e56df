package postgres

import "github.com/millrace-engine/millrace/connectors"

// Read returns a table's rows as they are when the job starts. url is jdbc:postgresql://HOST:PORT/DATABASE.
func Read[T any](url, table string) connectors.Input[T] { return connectors.Input[T](spec(url, table)) }

// Write returns a table to add rows to, exactly once.
func Write[T any](url, table string) connectors.Output[T] {
	return connectors.Output[T](spec(url, table))
}

func spec(url, table string) connectors.Spec {
	return connectors.Spec{Connector: Connector(), Options: map[string]string{"url": url, "table-name": table}}
}
