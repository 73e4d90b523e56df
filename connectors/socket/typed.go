package socket

import (
	"net"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/raw"
)

// Lines returns the lines that the server at host:port sends.
func Lines(address string) connectors.Input[string] { return Read[string](address, raw.Format()) }

// Read returns the records that the server at host:port sends in a text format.
func Read[T any](address string, format connectors.Format) connectors.Input[T] {
	host, port, err := net.SplitHostPort(address)
	spec := connectors.NewSpec(Connector(), format, "hostname", host, "port", port)
	if err != nil {
		spec.Connector.Source = func(connectors.Table) (connectors.Source, error) { return nil, err }
	}
	return connectors.Input[T](spec)
}
