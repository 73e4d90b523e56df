package kafka

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/connectors"
)

// reading is a table's options as a source.
type reading struct {
	start, end     bound
	group          string
	reset          string // Where to start in a partition for which the group has no offset.
	commits        bool
	committedOnly  bool
	discovery      time.Duration // 0 for none.
	goesOnPastLoss bool
	watermarkDelay time.Duration
}

func readReading(options *connectors.Options, upsert bool) reading {
	starts := []string{groupOffsets, earliest, latest, atTimestamp, specificOffsets}
	if upsert {
		starts[0], starts[1] = earliest, groupOffsets
	}
	r := reading{
		start:          readBound(options, "scan.startup.", starts...),
		end:            readBound(options, "scan.bounded.", unbounded, latest, groupOffsets, atTimestamp, specificOffsets),
		group:          options.String("properties.group.id", ""),
		reset:          options.Choice("properties.auto.offset.reset", "none", "earliest", "latest"),
		committedOnly:  options.Choice("properties.isolation.level", "read_committed", "read_uncommitted") == "read_committed",
		discovery:      options.Duration("scan.topic-partition-discovery.interval", 10*time.Second),
		goesOnPastLoss: options.Choice("scan.on-data-loss", "fail", "continue") == "continue",
		watermarkDelay: options.Duration("scan.watermark.delay", time.Second),
	}
	// A job that ends at the group's offsets must not move them.
	r.commits = options.Bool("properties.commit.offsets.on.checkpoint", true) && r.group != "" && r.end.mode != groupOffsets
	options.Ignore("scan.parallelism", "scan.watermark.alignment.", "scan.watermark.emit.strategy")
	return r
}

type source struct {
	*settings
	newKeys, newValues connectors.NewMessageDecoder
}

func newSource(settings *settings) (connectors.Source, error) {
	s, options := &source{settings: settings}, settings.Options
	for _, b := range []bound{s.reading.start, s.reading.end} {
		if b.mode == groupOffsets && s.reading.group == "" {
			options.Fail(b.option, "is '%s', which needs 'properties.group.id'; give that, or a mode such as '%s'", groupOffsets, latest)
		} else if b.mode == specificOffsets && len(s.topics) != 1 {
			options.Fail(b.option, "is '%s', which needs the table to have one topic", specificOffsets)
		}
	}
	err := options.Err()
	if err == nil {
		s.newKeys, err = s.key.decoder()
	}
	if err == nil {
		s.newValues, err = s.value.decoder()
	}
	return s, err
}

func (s *source) Endless() bool    { return s.reading.end.mode == unbounded }
func (s *source) Replayable() bool { return true }

// WatermarkDelay implements [connectors.Watermarked].
func (s *source) WatermarkDelay() time.Duration { return s.reading.watermarkDelay }

// Changes implements [connectors.Changing]. A format's options can change what it reads.
func (s *source) Changes() connectors.Changes {
	if s.upsert {
		return connectors.Upserts
	}
	return connectors.ChangesOf(s.newValues(nil))
}

// partitionID names a partition.
type partitionID struct {
	topic  string
	number int32
}

const topicLabel, partitionLabel = "topic ", ", partition "

// String is the ID of its split.
func (id partitionID) String() string {
	return fmt.Sprint(topicLabel, id.topic, partitionLabel, id.number)
}

func parsePartitionID(splitID string) (id partitionID, valid bool) {
	topic, digits, _ := strings.Cut(strings.TrimPrefix(splitID, topicLabel), partitionLabel)
	number, err := strconv.ParseInt(digits, 10, 32)
	return partitionID{topic, int32(number)}, err == nil
}

// Deal implements [connectors.Divisible].
func (s *source) Deal(splitID string) uint64 {
	id, _ := parsePartitionID(splitID)
	return xxh3.HashString(id.topic)>>1 + uint64(id.number)
}

// findTopics describes the topics of the table.
func (s *settings) findTopics(ctx context.Context, c client) (found []kmsg.MetadataResponseTopic, err error) {
	all, err := c.describe(ctx, false, s.topics...)
	for _, topic := range all {
		if topic.Topic != nil && s.hasTopic(*topic.Topic) && (s.pattern == nil || !topic.IsInternal && *topic.Topic != s.writing.markerTopic) {
			found = append(found, topic)
		}
	}
	return found, err
}
