package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-engine/millrace/connectors"
)

// The ways to say where reading starts or ends.
const (
	earliest        = "earliest-offset"
	latest          = "latest-offset"
	groupOffsets    = "group-offsets"
	atTimestamp     = "timestamp"
	specificOffsets = "specific-offsets"
	unbounded       = "unbounded"
)

// bound is where reading starts, or where it ends.
type bound struct {
	option, mode string
	millis       int64
	specific     map[int32]int64
}

var specificOffset = regexp.MustCompile(`^partition:\s*(\d{1,9})\s*,\s*offset:\s*(\d{1,18})$`)

func readBound(options *connectors.Options, prefix string, modes ...string) bound {
	options = options.Under(prefix)
	b := bound{option: prefix + "mode", mode: options.Choice("mode", modes...), millis: options.Int("timestamp-millis", 0), specific: map[int32]int64{}}
	pairs := list(options.String(specificOffsets, ""))
	switch b.mode {
	case atTimestamp:
		if options.Required("timestamp-millis"); b.millis < 0 {
			options.Fail("timestamp-millis", "must not be negative")
		}
	case specificOffsets:
		options.Required(specificOffsets)
	}
	for _, pair := range pairs {
		match := specificOffset.FindStringSubmatch(pair)
		if match == nil {
			options.Fail(specificOffsets, "has %q, and must have the form 'partition:0,offset:42;partition:1,offset:300'", pair)
			break
		}
		number, _ := strconv.Atoi(match[1])
		b.specific[int32(number)], _ = strconv.ParseInt(match[2], 10, 64)
	}
	return b
}

// offsets has one for each of some partitions.
type offsets map[partitionID]int64

// find returns where a bound lies in each of some partitions.
func (r *reader) find(ctx context.Context, b bound, ids []partitionID) (offsets, error) {
	found := offsets{}
	switch {
	case len(ids) == 0:
		return found, nil
	case b.mode == unbounded:
		for _, id := range ids {
			found[id] = math.MaxInt64
		}
		return found, nil
	case b.mode == specificOffsets:
		for _, id := range ids {
			if offset, given := b.specific[id.number]; given {
				found[id] = offset
			}
		}
	case b.mode == groupOffsets:
		committed, err := r.client.admin.FetchOffsets(ctx, r.reading.group)
		if err = errors.Join(err, committed.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return nil, fmt.Errorf("cannot fetch the offsets of group %s: %w", r.reading.group, err)
		}
		for _, id := range ids {
			if offset, has := committed.Lookup(id.topic, id.number); has && offset.At >= 0 {
				found[id] = offset.At
			}
		}
	default:
		return r.client.listOffsets(ctx, b, r.reading.committedOnly, ids...)
	}
	return found, r.fillIn(ctx, b, ids, found)
}

// fillIn finds the offsets that a group or a list does not have.
func (r *reader) fillIn(ctx context.Context, b bound, ids []partitionID, found offsets) error {
	missing := slices.DeleteFunc(slices.Clone(ids), func(id partitionID) bool { _, has := found[id]; return has })
	fallback := bound{mode: earliest}
	switch isStart := b.option == r.reading.start.option; {
	case len(missing) == 0:
		return nil
	case !isStart:
		return connectors.Permanent{Err: fmt.Errorf("'%s' is '%s', which gives no offset for %s", b.option, b.mode, missing[0])}
	case b.mode == groupOffsets && r.reading.reset == "none":
		return connectors.Permanent{Err: fmt.Errorf("group %s has no offset for %s; set 'properties.auto.offset.reset' to 'earliest' or 'latest', "+
			"or set '%s'", r.reading.group, missing[0], b.option)}
	case b.mode == groupOffsets && r.reading.reset == "latest":
		fallback.mode = latest
	}
	rest, err := r.find(ctx, fallback, missing)
	for id, offset := range rest {
		found[id] = offset
	}
	return err
}

// listOffsets finds a bound that the brokers know: the earliest offset, the latest, or the first after a time.
func (c client) listOffsets(ctx context.Context, b bound, committedOnly bool, ids ...partitionID) (offsets, error) {
	var topics []string
	for _, id := range ids {
		topics = append(topics, id.topic)
	}
	slices.Sort(topics)
	topics = slices.Compact(topics)
	var listed kadm.ListedOffsets
	var err error
	switch {
	case b.mode == earliest:
		listed, err = c.admin.ListStartOffsets(ctx, topics...)
	case b.mode == atTimestamp:
		listed, err = c.admin.ListOffsetsAfterMilli(ctx, b.millis, topics...)
	case committedOnly:
		listed, err = c.admin.ListCommittedOffsets(ctx, topics...)
	default:
		listed, err = c.admin.ListEndOffsets(ctx, topics...)
	}
	found := offsets{}
	for _, id := range ids {
		offset, has := listed.Lookup(id.topic, id.number)
		if !has || offset.Err != nil || offset.Offset < 0 {
			return nil, fmt.Errorf("cannot list the offsets of %s: %w", id, cmp.Or[error](offset.Err, err, kerr.LeaderNotAvailable))
		}
		found[id] = offset.Offset
	}
	return found, nil
}
