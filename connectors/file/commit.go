package file

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/expr/calendar"
	"github.com/millrace-engine/millrace/windowing"
)

// commitPolicy says when a partition is complete, which a success file then tells its readers.
type commitPolicy struct {
	marker      string // The name of that file; "" if there is none.
	delay       time.Duration
	byWatermark bool

	keys      []string
	pattern   string // A partition's time, with $key for each of its values.
	formatter string // How that is written; "" for a date, with or without a time.
	zone      *time.Location
}

// pendingCommit is a partition's wait for its success file. The zero value waits for nothing.
type pendingCommit struct {
	since time.Time // When its first row came.
	start time.Time // The time in its name, if the watermark decides.
}

func readCommitPolicy(table connectors.Table) commitPolicy {
	options, extractor := table.Options.Under("sink.partition-commit."), table.Options.Under("partition.time-extractor.")
	c := commitPolicy{
		marker:      options.String("success-file.name", "_SUCCESS"),
		delay:       options.Duration("delay", 0),
		byWatermark: options.Choice("trigger", "process-time", "partition-time") == "partition-time",
		keys:        table.Partitions,
		pattern:     extractor.String("timestamp-pattern", ""),
		formatter:   extractor.String("timestamp-formatter", ""),
	}
	if !isHidden(c.marker) || escape(c.marker) != c.marker || strings.Trim(c.marker, ".") == "" || len(c.marker) > maxNameBytes {
		options.Fail("success-file.name", "must be a file's name that starts with _ or . so that readers skip it")
	}
	extractor.Choice("kind", "default")
	if _, err := calendar.NewPattern(c.formatter, calendar.Modern); err != nil {
		extractor.Fail("timestamp-formatter", "cannot be used: %v", err)
	}
	var err error
	if c.zone, err = time.LoadLocation(options.String("watermark-time-zone", "UTC")); err != nil {
		options.Fail("watermark-time-zone", "must be a zone such as 'Europe/Paris'")
	}
	options.Choice("policy.kind", "success-file")
	if _, given := options.Lookup("policy.kind"); !given {
		return commitPolicy{}
	}
	if c.byWatermark && len(c.keys) == 0 {
		options.Fail("trigger", "is 'partition-time', which needs PARTITIONED BY")
	}
	return c
}

// pending starts a partition's wait. One with a NULL where its time should be has only the clock to go by.
func (c commitPolicy) pending(l *layout, folder string, since time.Time) (pendingCommit, error) {
	if !c.byWatermark {
		return pendingCommit{since: since}, nil
	}
	pattern := cmp.Or(c.pattern, "$"+c.keys[0])
	var values []string
	for _, key := range slices.SortedFunc(slices.Values(c.keys), func(a, b string) int { return len(b) - len(a) }) {
		value, null, _ := l.valueIn(folder, key)
		if null && strings.Contains(pattern, "$"+key) {
			return pendingCommit{since: since}, nil
		}
		values = append(values, "$"+key, value)
	}
	written := strings.NewReplacer(values...).Replace(pattern)
	start, ok := c.parse(written)
	if !ok {
		return pendingCommit{}, connectors.Permanent{Err: fmt.Errorf("the time of partition %s is %q, which is not like %s; check "+
			"'partition.time-extractor.timestamp-pattern' and '.timestamp-formatter'", folder, written, cmp.Or(c.formatter, "yyyy-MM-dd [HH:mm:ss]"))}
	}
	return pendingCommit{since, start}, nil
}

func (c commitPolicy) parse(written string) (time.Time, bool) {
	if c.formatter != "" {
		pattern, _ := calendar.NewPattern(c.formatter, calendar.Modern) // It was checked with the options.
		reading, ok := pattern.Parse(written)
		t := time.Unix(reading.Wall, 0).UTC()
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, c.zone), ok
	}
	for _, layout := range []string{"2006-1-2 15:4:5", "2006-1-2"} {
		if t, err := time.ParseInLocation(layout, written, c.zone); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func (c commitPolicy) isDue(p pendingCommit, now time.Time, watermarkMillis int64) bool {
	switch {
	case p.since.IsZero():
		return false
	case watermarkMillis == windowing.End:
		return true
	case p.start.IsZero():
		return now.Sub(p.since) >= c.delay
	}
	return watermarkMillis > p.start.Add(c.delay).UnixMilli()
}
