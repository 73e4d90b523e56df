package connectors

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
)

// ErrUnsetVariable is the fault of an option that refers to an environment variable that this process does not have.
var ErrUnsetVariable = errors.New("is not set where the job runs")

var reference = regexp.MustCompile(`\$\{env:[A-Za-z_]\w*\}`)

func variableOf(reference string) string { return reference[len("${env:") : len(reference)-len("}")] }

// expand replaces each ${env:NAME} in an option's value.
func (o *Options) expand(key, written string) string {
	return reference.ReplaceAllStringFunc(written, func(found string) string {
		value, set := os.LookupEnv(variableOf(found))
		if !set {
			o.record(fmt.Errorf("%w, which %w", &OptionError{key, "needs the environment variable " + variableOf(found)}, ErrUnsetVariable))
		}
		return value
	})
}

// Written returns an option as the user wrote it, with no environment variable read. Text that is shown or saved,
// such as a table's String, is made from this.
func (o *Options) Written(key string) string { return o.values[o.prefix+key] }

// Hider is a [Source] or [Sink] whose errors can quote its options, such as a path or a host. The engine passes a job's
// errors through Hide, which is [Options.Hide].
type Hider interface {
	Hide(err error) error
}

// Hide returns err with whatever the options took from the environment put back as it was written. Any goroutine
// can call it.
func (o *Options) Hide(err error) error {
	if err == nil {
		return nil
	}
	return hidden{err, o.hide(err.Error())}
}

// hide leaves longer words alone, so that a short value does not garble the text.
func (o *Options) hide(text string) string {
	written := map[string]string{}
	for _, option := range o.values {
		for _, found := range reference.FindAllString(option, -1) {
			if value := os.Getenv(variableOf(found)); value != "" {
				written[value] = found
			}
		}
	}
	for _, value := range slices.SortedFunc(maps.Keys(written), func(a, b string) int { return len(b) - len(a) }) {
		if alone, err := regexp.Compile(boundary(value[0]) + regexp.QuoteMeta(value) + boundary(value[len(value)-1])); err == nil {
			text = alone.ReplaceAllLiteralString(text, written[value])
		}
	}
	return text
}

var wordByte = regexp.MustCompile(`\w`)

func boundary(edge byte) string {
	if wordByte.Match([]byte{edge}) {
		return `\b`
	}
	return ""
}

type hidden struct {
	error
	text string
}

func (h hidden) Error() string { return h.text }
func (h hidden) Unwrap() error { return h.error }
