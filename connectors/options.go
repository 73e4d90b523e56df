package connectors

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace-engine/millrace/internal/suggest"
)

// Options are the settings of a table or a job. Getters remember what was asked for and the first bad value, so
// that code reads its options in a row and calls [Options.Err] once, and a misspelt key has a near match.
// A value can have ${env:NAME} in it, which is replaced by that environment variable.
type Options struct {
	*optionSet
	prefix string
}

type optionSet struct {
	values map[string]string

	mutex   sync.Mutex // A running job's options are read again, as for each query of its results.
	known   map[string]bool
	ignored map[string]bool
	err     error
}

// OptionError is a fault in one option, which a caller can point to.
type OptionError struct{ Key, Cause string }

func (e *OptionError) Error() string { return fmt.Sprintf("option '%s' %s", e.Key, e.Cause) }

// NewOptions wraps keys and their values.
func NewOptions(values map[string]string) *Options {
	return &Options{optionSet: &optionSet{values: values, known: map[string]bool{}, ignored: map[string]bool{}}}
}

// With returns a copy in which some options have other values. What has been asked for stays known.
func (o *Options) With(changes map[string]string) *Options {
	values := map[string]string{}
	maps.Copy(values, o.values)
	maps.Copy(values, changes)
	changed := NewOptions(values)
	o.mutex.Lock()
	defer o.mutex.Unlock()
	changed.known = maps.Clone(o.known)
	return changed
}

// Under returns a view of the options that start with a prefix, such as "key.", in which their keys are without it.
func (o *Options) Under(prefix string) *Options { return &Options{o.optionSet, o.prefix + prefix} }

// Lookup returns an option, and whether it was given.
func (o *Options) Lookup(key string) (string, bool) {
	key = o.prefix + key
	o.mutex.Lock()
	o.known[key] = true
	o.mutex.Unlock()
	value, given := o.values[key]
	return o.expand(key, value), given
}

// String returns an option, or fallback if it was not given.
func (o *Options) String(key, fallback string) string {
	if value, given := o.Lookup(key); given {
		return value
	}
	return fallback
}

// Required returns an option that must be given.
func (o *Options) Required(key string) string {
	value, given := o.Lookup(key)
	if !given {
		if near := suggest.Nearest(o.prefix+key, o.unknown()); near != "" {
			o.fail(near, fmt.Sprintf("is not known; did you mean %q?", o.prefix+key))
		}
		o.Fail(key, "is required")
	}
	return value
}

// Choice returns which of choices an option is, in any letter case. The first is the default.
func (o *Options) Choice(key string, choices ...string) string {
	value := o.String(key, choices[0])
	for _, choice := range choices {
		if strings.EqualFold(choice, value) {
			return choice
		}
	}
	o.Fail(key, "is '%s', and must be one of '%s'%s", value, strings.Join(choices, "', '"), suggest.Hint(value, choices))
	return choices[0]
}

// Bool returns an option that is true or false.
func (o *Options) Bool(key string, fallback bool) bool {
	return parsed(o, key, fallback, "'true' or 'false'", func(value string) (bool, error) {
		return strconv.ParseBool(strings.ToLower(value))
	})
}

// Int returns an option that is a whole number.
func (o *Options) Int(key string, fallback int64) int64 {
	return parsed(o, key, fallback, "a whole number", func(value string) (int64, error) {
		return strconv.ParseInt(value, 10, 64)
	})
}

// Float returns an option that is a number.
func (o *Options) Float(key string, fallback float64) float64 {
	return parsed(o, key, fallback, "a number", func(value string) (float64, error) { return strconv.ParseFloat(value, 64) })
}

// Duration returns an option that is a length of time.
func (o *Options) Duration(key string, fallback time.Duration) time.Duration {
	return parsed(o, key, fallback, "a duration such as '500 ms', '10 s' or '1 h'", parseDuration)
}

// Bytes returns an option that is a size. As in Flink, every unit is a power of 1024.
func (o *Options) Bytes(key string, fallback int64) int64 {
	return parsed(o, key, fallback, "a size above zero, such as '64 KB' or '128 MB'", func(text string) (int64, error) {
		size, err := humanize.ParseBytes(decimalUnit.ReplaceAllString(text, "${1}iB"))
		if size == 0 || size > math.MaxInt64 {
			return 0, strconv.ErrRange
		}
		return int64(size), err
	})
}

var decimalUnit = regexp.MustCompile(`(?i)([kmgt])(?:b|[a-z]bibytes)?$`)

func parsed[T any](o *Options, key string, fallback T, want string, parse func(string) (T, error)) T {
	text, given := o.Lookup(key)
	if !given {
		return fallback
	}
	value, err := parse(strings.TrimSpace(text))
	if err != nil {
		o.Fail(key, "is '%s', and must be %s", text, want)
		return fallback
	}
	return value
}

var durationUnits = map[time.Duration][]string{
	time.Nanosecond:  {"ns", "nano", "nanos", "nanosecond", "nanoseconds"},
	time.Microsecond: {"µs", "us", "micro", "micros", "microsecond", "microseconds"},
	time.Millisecond: {"", "ms", "milli", "millis", "millisecond", "milliseconds"},
	time.Second:      {"s", "sec", "secs", "second", "seconds"},
	time.Minute:      {"m", "min", "mins", "minute", "minutes"},
	time.Hour:        {"h", "hour", "hours"},
	24 * time.Hour:   {"d", "day", "days"},
}

// parseDuration reads Flink's form: a whole number and a unit, which is milliseconds if left out.
func parseDuration(text string) (time.Duration, error) {
	label := strings.TrimLeft(text, "0123456789")
	count, err := strconv.ParseInt(strings.TrimSuffix(text, label), 10, 64)
	for unit, labels := range durationUnits {
		if slices.Contains(labels, strings.ToLower(strings.TrimSpace(label))) && count <= int64(math.MaxInt64/unit) {
			return time.Duration(count) * unit, err
		}
	}
	return 0, strconv.ErrSyntax
}

// Pattern returns an option that is a regular expression, which must match all of a text; nil if it is not set.
func (o *Options) Pattern(key string) *regexp.Regexp {
	pattern, given := o.Lookup(key)
	if !given {
		return nil
	}
	compiled, err := regexp.Compile("^(?:" + pattern + ")$")
	if err != nil {
		o.Fail(key, "cannot be used: %v", err)
	}
	return compiled
}

// Ignore accepts options that tune only Flink's runtime. A key that ends in a dot is a prefix.
func (o *Options) Ignore(keys ...string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, key := range keys {
		key = o.prefix + key
		o.known[key] = true
		for given := range o.values {
			if given == key || strings.HasSuffix(key, ".") && strings.HasPrefix(given, key) {
				o.known[given], o.ignored[given] = true, true
			}
		}
	}
}

// Ignored lists the given options that have no effect, for a notice.
func (o *Options) Ignored() []string { return o.sorted(o.ignored) }

func (o *Options) sorted(keys map[string]bool) []string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return slices.Sorted(maps.Keys(keys))
}

// Fail records a fault in an option, unless there is one already. The cause follows the option's name.
func (o *Options) Fail(key, cause string, args ...any) {
	o.fail(o.prefix+key, fmt.Sprintf(cause, args...))
}

func (o *Options) fail(wholeKey, cause string) { o.record(&OptionError{wholeKey, o.hide(cause)}) }

func (o *Options) record(fault error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.err == nil {
		o.err = fault
	}
}

// Err returns the first fault.
func (o *Options) Err() error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.err
}

// CheckKnown returns the first fault, or one for an option that nothing asked for.
func (o *Options) CheckKnown() error {
	for _, key := range o.unknown() {
		o.fail(key, "is not known"+suggest.Hint(key, o.sorted(o.known)))
	}
	return o.Err()
}

func (o *Options) unknown() []string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.values)), func(key string) bool { return o.known[key] })
}
