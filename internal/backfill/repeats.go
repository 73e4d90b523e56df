package backfill

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// A backfill saves nothing, so only a destination can say what it has been given. One that is not the live job's must
// be empty. The live job's never is, so a backfill signs what it publishes there with its time range.

// checkEmpty refuses a sink with rows that the backfill's could repeat.
func (b *Backfill) checkEmpty(ctx context.Context, sink connectors.Sink) error {
	if replaces := connectors.ChangesOf(sink) == connectors.Upserts && !file.IsSink(sink); replaces || b.mayRepeat(sink) {
		return nil
	}
	has, err := ask(sink, func(a connectors.Auditable) (bool, error) { return a.HasRows(ctx) })
	if has {
		return fmt.Errorf("%s is not empty, and rows could be doubled; empty it, choose another, or pass --allow-repeats", sink)
	}
	return err
}

// signed returns a sink that signs its rows, unless it has some that a backfill of the same time has signed.
func (b *Backfill) signed(ctx context.Context, sink connectors.Sink, zone *time.Location) (connectors.Sink, error) {
	own, err := b.span(zone)
	if err == nil && !b.mayRepeat(sink) {
		err = checkUnsigned(ctx, sink, own, zone)
	}
	if auditable, is := sink.(connectors.Auditable); is {
		sink = auditable.Signed(own.signature())
	}
	return sink, err
}

func checkUnsigned(ctx context.Context, sink connectors.Sink, own span, zone *time.Location) error {
	signatures, err := ask(sink, func(a connectors.Auditable) ([]string, error) { return a.Signatures(ctx) })
	slices.Sort(signatures)
	for _, signature := range signatures {
		if earlier, ours := spanOf(signature); ours && earlier.from < own.to && own.from < earlier.to {
			return fmt.Errorf("%s has rows of a backfill from %s to %s (%s), which could be doubled; choose a range outside that "+
				"or, to do it over, remove them and pass --allow-repeats", sink, readable(earlier.from, zone), readable(earlier.to, zone), signature)
		}
	}
	return err
}

func (b *Backfill) mayRepeat(sink connectors.Sink) bool {
	_, prints := sink.(connectors.Printer)
	return b.AllowRepeats || prints
}

func ask[T any](sink connectors.Sink, question func(connectors.Auditable) (T, error)) (answer T, _ error) {
	err := errors.New("its connector cannot say")
	if auditable, is := sink.(connectors.Auditable); is {
		answer, err = question(auditable)
	}
	if hider, hides := sink.(connectors.Hider); hides {
		err = hider.Hide(err)
	}
	if err != nil {
		err = fmt.Errorf("cannot tell whether %s has these rows already: %w\nIf it has none of them, pass --allow-repeats", sink, err)
	}
	return answer, err
}

// span is a time range. Each end is the digits of a time in UTC, to the millisecond, and so they sort as times do.
type span struct{ from, to string }

const (
	digitsLayout        = "20060102150405.000"
	beginning, eternity = "00000000000000000", "99999999999999999"
)

func (b *Backfill) span(zone *time.Location) (span, error) {
	from, fromErr := digitsOf(b.From, beginning, zone)
	to, toErr := digitsOf(b.To, eternity, zone)
	return span{from, to}, errors.Join(fromErr, toErr)
}

func digitsOf(written, open string, zone *time.Location) (string, error) {
	if written == "" {
		return open, nil
	}
	instant := column.New(types.TimestampLTZ(3))
	if err := text.NewParser(instant.Type, zone)(instant, []byte(written)); err != nil {
		return "", err
	}
	digits := strings.Replace(time.UnixMilli(instant.Ints[0]).UTC().Format(digitsLayout), ".", "", 1)
	if len(digits) != len(open) { // Its year has a sign or a fifth digit.
		return open, nil
	}
	return digits, nil
}

func readable(digits string, zone *time.Location) string {
	const seconds = len("20060102150405")
	if at, err := time.Parse(digitsLayout, digits[:seconds]+"."+digits[seconds:]); err == nil {
		return at.In(zone).Format(time.DateTime + ".999")
	}
	return map[string]string{beginning: "the beginning", eternity: "the end"}[digits]
}

func (s span) signature() string { return "backfill_" + s.from + "_" + s.to }

var signedSpan = regexp.MustCompile(`^backfill_(\d{17})_(\d{17})$`)

func spanOf(signature string) (_ span, ours bool) {
	if match := signedSpan.FindStringSubmatch(signature); match != nil {
		return span{match[1], match[2]}, true
	}
	return span{}, false
}
