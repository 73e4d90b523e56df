// Package linked lists the connectors and formats that the command line has.
package linked

import (
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/avro"
	"github.com/millrace-engine/millrace/connectors/blackhole"
	"github.com/millrace-engine/millrace/connectors/canal"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/datagen"
	"github.com/millrace-engine/millrace/connectors/debezium"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/http"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/connectors/kafka"
	"github.com/millrace-engine/millrace/connectors/parquet"
	"github.com/millrace-engine/millrace/connectors/postgres"
	printsink "github.com/millrace-engine/millrace/connectors/print"
	"github.com/millrace-engine/millrace/connectors/protobuf"
	"github.com/millrace-engine/millrace/connectors/raw"
	"github.com/millrace-engine/millrace/connectors/s3"
	"github.com/millrace-engine/millrace/connectors/socket"
	"github.com/millrace-engine/millrace/connectors/stdio"
)

// Registry returns every built-in connector and format.
func Registry() connectors.Registry {
	return connectors.Registry{
		Connectors: []connectors.Connector{file.Connector(s3.Store()), stdio.Input(), stdio.Output(), http.Connector(),
			socket.Connector(), datagen.Connector(), printsink.Connector(), blackhole.Connector(),
			kafka.Connector(), kafka.UpsertConnector(), postgres.Connector(), postgres.CDCConnector()},
		Formats: []connectors.Format{json.Format(), csv.Format(), parquet.Format(), raw.Format(), debezium.Format(), canal.Format(),
			avro.Format(), avro.ConfluentFormat(), protobuf.Format()},
	}
}
