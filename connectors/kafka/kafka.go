// Package kafka is the 'kafka' and 'upsert-kafka' connectors. A source reads each partition as a split, from offsets
// that the job's own snapshots hold. A sink is exactly once: its records wait in the snapshot, and are written in one
// transaction with a marker that says so. Start at [Connector].
package kafka

import (
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/types"
)

// Connector returns the 'kafka' connector.
func Connector() connectors.Connector { return connector("kafka", false) }

// UpsertConnector returns the 'upsert-kafka' connector, in which a record replaces the last one with its key, and a
// null value deletes it.
func UpsertConnector() connectors.Connector { return connector("upsert-kafka", true) }

// The keys of METADATA columns.
const (
	topicKey         = "topic"
	partitionKey     = "partition"
	offsetKey        = "offset"
	leaderEpochKey   = "leader-epoch"
	timestampKey     = "timestamp"
	timestampTypeKey = "timestamp-type"
	headersKey       = "headers"
)

func connector(name string, upsert bool) connectors.Connector {
	return connectors.Connector{
		Name:   name,
		Source: func(table connectors.Table) (connectors.Source, error) { return newSource(configure(table, upsert)) },
		Sink:   func(table connectors.Table) (connectors.Sink, error) { return newSink(configure(table, upsert)) },
		Metadata: []connectors.Metadata{
			{Key: topicKey, Type: types.String, Writable: true, Steady: true},
			{Key: partitionKey, Type: types.Int},
			{Key: offsetKey, Type: types.BigInt},
			{Key: leaderEpochKey, Type: types.Int},
			{Key: timestampKey, Type: types.TimestampLTZ(3), Writable: true},
			{Key: timestampTypeKey, Type: types.String},
			{Key: headersKey, Type: types.Map(types.String, types.Bytes), Writable: true},
		},
	}
}

// settings are a table's options. One table can be both read and written, so both sides ask for all of them.
type settings struct {
	connectors.Table
	upsert     bool
	topics     []string
	pattern    *regexp.Regexp // In place of topics.
	key, value content
	brokers    brokers
	reading    reading
	writing    writing
}

// configure leaves any fault in the table's options.
func configure(table connectors.Table, upsert bool) *settings {
	options := table.Options
	s := &settings{Table: table, upsert: upsert, pattern: options.Pattern("topic-pattern")}
	if s.pattern == nil {
		s.topics = list(options.Required("topic"))
	} else if _, both := options.Lookup("topic"); both {
		options.Fail("topic", "cannot be set together with 'topic-pattern'")
	}
	if s.pattern == nil && (len(s.topics) == 0 || slices.ContainsFunc(s.topics, isBadTopic)) {
		options.Fail("topic", "must be names made of letters, digits, '.', '_' and '-', with ';' between them")
	}
	s.key, s.value = readContents(table, upsert)
	s.brokers, s.reading, s.writing = readBrokers(table), readReading(options, upsert), readWriting(options)
	return s
}

var topicName = regexp.MustCompile(`^[\w.-]+$`)

func isBadTopic(name string) bool { return len(name) > 249 || !topicName.MatchString(name) }

// list splits one of Flink's lists.
func list(text string) (items []string) {
	for item := range strings.SplitSeq(text, ";") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// String leaves out the brokers, whose addresses can change while the topic stays the same.
func (s *settings) String() string {
	if s.pattern != nil {
		return "Kafka topics like " + s.Options.Written("topic-pattern")
	}
	return "Kafka topic " + s.Options.Written("topic")
}

func (s *settings) hasTopic(name string) bool {
	return slices.Contains(s.topics, name) || s.pattern != nil && s.pattern.MatchString(name)
}

// Changes implements [connectors.Changing].
func (s *settings) Changes() connectors.Changes {
	if s.upsert {
		return connectors.Upserts
	}
	return s.value.format.Changes
}
