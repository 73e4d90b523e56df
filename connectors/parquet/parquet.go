// Package parquet reads and writes Apache Parquet files. Start at [Format].
package parquet

// Reading is in layers: pages (pages.go, codecs.go) are decoded into levels and raw values (chunk.go, values.go),
// which are converted to their declared types (convert.go) and assembled into vectors (assemble.go). Only the
// format's metadata and bit unpacking come from parquet-go, because its readers box each value and trust the sizes
// that a file states. Writing takes vectors apart (shred.go) and leaves the rest to parquet-go.

import (
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/millrace-engine/millrace/connectors"
)

// Format returns the format named "parquet".
func Format() connectors.Format {
	return connectors.Format{Name: "parquet", File: newFileFormat, Encoder: newEncoder}
}

func newFileFormat(table connectors.Table) (connectors.FileFormat, error) {
	options, err := readOptions(table)
	return fileFormat{table.Columns, options.zone}, err
}

type options struct {
	codec compress.Codec
	zone  *time.Location
}

var codecs = map[string]compress.Codec{
	"snappy": &parquet.Snappy, "zstd": &parquet.Zstd, "gzip": &parquet.Gzip, "brotli": &parquet.Brotli,
	"lz4": &parquet.Lz4Raw, "lz4_raw": &parquet.Lz4Raw, "uncompressed": &parquet.Uncompressed, "none": &parquet.Uncompressed,
}

func readOptions(table connectors.Table) (options, error) {
	table.Options.Ignore(
		"parquet.batch-size", "parquet.timestamp.time.unit", "parquet.write.int64.timestamp",
		"parquet.block.size", "parquet.enable.dictionary", "parquet.validation",
		"parquet.bloom.filter.", "parquet.compression.codec.", "parquet.dictionary.", "parquet.page.", "parquet.writer.",
	)
	codec := table.Options.Choice("parquet.compression", "snappy", "zstd", "gzip", "brotli", "lz4", "lz4_raw", "uncompressed", "none")
	zone := table.Zone
	if table.Options.Bool("parquet.utc-timezone", false) {
		zone = time.UTC
	}
	return options{codecs[codec], zone}, table.Options.Err()
}
