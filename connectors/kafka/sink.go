package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-engine/millrace/connectors"
)

// writing is a table's options as a sink.
type writing struct {
	exactlyOnce        bool
	idPrefix           string
	markerTopic        string
	partitioner        string
	compression        kgo.CompressionCodec
	maxRecordBytes     int
	transactionTimeout time.Duration
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

func readWriting(options *connectors.Options) writing {
	const leastBytes, mostBytes = 1 << 10, 64 << 20
	guarantee := "sink.delivery-guarantee"
	if _, old := options.Lookup("sink.semantic"); old {
		guarantee = "sink.semantic"
	}
	w := writing{
		exactlyOnce:        options.Choice(guarantee, "exactly-once", "at-least-once", "none") == "exactly-once",
		idPrefix:           options.String("sink.transactional-id-prefix", "millrace"),
		markerTopic:        options.String("sink.marker-topic", "_millrace_markers"),
		partitioner:        options.Choice("sink.partitioner", "default", "fixed", "round-robin"),
		compression:        codecs[options.Choice("properties.compression.type", "none", "gzip", "snappy", "lz4", "zstd")],
		maxRecordBytes:     int(min(options.Int("properties.max.request.size", 1<<20), mostBytes)),
		transactionTimeout: positive(options, "properties.transaction.timeout.ms", time.Minute),
	}
	if w.maxRecordBytes < leastBytes {
		options.Fail("properties.max.request.size", "must be at least %d", leastBytes)
	}
	if isBadTopic(w.markerTopic) {
		options.Fail("sink.marker-topic", "is not a name that a topic can have")
	}
	options.Ignore("sink.parallelism", "sink.buffer-flush.", "sink.transaction-naming-strategy")
	return w
}

type sink struct {
	*settings
	newKeys, newValues connectors.NewMessageEncoder
	signature          string // Ends its transactional id, and so the key of its marker.
}

func newSink(settings *settings) (connectors.Sink, error) {
	s, options := &sink{settings: settings}, settings.Options
	if len(s.topics) != 1 && s.metadataPlace(topicKey) < 0 {
		options.Fail("topic", "must be one topic to write to, unless a column has METADATA FROM 'topic'")
	}
	if s.writing.exactlyOnce && slices.Contains(s.topics, s.writing.markerTopic) {
		options.Fail("sink.marker-topic", "must not be a topic that the table writes")
	}
	if s.upsert && s.writing.partitioner == "round-robin" {
		options.Fail("sink.partitioner", "cannot be 'round-robin' for upserts, since a key's records must stay in order")
	}
	err := options.Err()
	if err == nil {
		s.newKeys, err = s.key.encoder()
	}
	if err == nil {
		s.newValues, err = s.value.encoder()
	}
	return s, err
}

// metadataPlace returns the place in a batch of a METADATA column, or -1.
func (s *sink) metadataPlace(key string) int {
	if at := slices.IndexFunc(s.Metadata, func(m connectors.Metadata) bool { return m.Key == key }); at >= 0 {
		return len(s.Columns) + at
	}
	return -1
}

func (s *sink) Transactional() bool { return s.writing.exactlyOnce }

// Addresses implements [connectors.Remote].
func (s *sink) Addresses() []string { return s.brokers.seeds }

func (s *sink) Mode() connectors.OutputMode {
	switch {
	case s.Changes() == connectors.Inserts:
		return connectors.Append
	case len(s.PrimaryKey) == 0 && !s.writing.exactlyOnce:
		return connectors.Changelog
	}
	return connectors.Update
}

func (s *sink) Open(ctx context.Context, request connectors.WriteRequest) (connectors.Writer, error) {
	staged := &stagingWriter{encoder: newEncoder(s), publisher: publisher{sink: s, ctx: ctx},
		id: fmt.Sprintf("%s-%s-%d%s", s.writing.idPrefix, request.JobID, request.Sink, s.signature)}
	if err := staged.Publish(request.Unpublished); err != nil {
		staged.hangUp()
		return nil, err
	}
	if s.writing.exactlyOnce {
		return staged, nil
	}
	staged.hangUp() // The job may have been exactly once when it last ran.
	p, err := s.newProducer(ctx, "")
	if err != nil {
		return nil, s.Options.Hide(err)
	}
	return &directWriter{encoder: staged.encoder, producer: p, ctx: ctx}, nil
}
