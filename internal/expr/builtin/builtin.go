// Package builtin is the registry of built-in scalar functions and operators. To add one, put a line in the list of
// its topic, with a plain Go function lifted by package kernel, and run "go test ./internal/expr/builtin -update"
// to bring the manual up to date.
package builtin

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

// topic is a section of the manual.
type topic struct {
	title       string
	definitions []function.Definition
}

var topics = []topic{
	{"Comparison", comparisons},
	{"Logic and conditionals", conditionals},
	{"Arithmetic", slices.Concat(arithmetic, timeArithmetic)},
	{"Mathematics", slices.Concat(mathematics, roundings)},
	{"Text", slices.Concat(textFunctions, letterCases, searches, splits, formats)},
	{"Patterns", slices.Concat(likes, regularExpressions)},
	{"Hashes, encodings and URLs", slices.Concat(encodings, urls)},
	{"Dates and times", slices.Concat(clocks, timeFields, timeUnits, timeConversions)},
	{"Arrays, maps and rows", slices.Concat(constructors, arrays, mapFunctions)},
	{"JSON", slices.Concat(jsonReaders, jsonWriters)},
}

var byName = sync.OnceValue(func() map[string][]function.Definition {
	all := map[string][]function.Definition{}
	for _, topic := range topics {
		for _, definition := range topic.definitions {
			for _, name := range definition.Names() {
				all[name] = append(all[name], definition)
			}
		}
	}
	return all
})

// Lookup returns the overloads of an upper-case name, in the order that they are tried.
func Lookup(name string) []function.Definition { return byName()[name] }

// Names returns every name and alias, in order.
func Names() []string { return slices.Sorted(maps.Keys(byName())) }

// binder is a function's Bind.
type binder = func(*function.Call) (kernel.Kernel, error)

func everyArgument(int) bool { return true }

// cached returns parse with a memory, for an argument such as a pattern that is costly to prepare and seldom
// changes. If that argument is a constant it is parsed now, so that a mistake is found before the job runs.
func cached[T any](c *function.Call, arg int, parse func(string) (T, error)) (func(string) (T, error), error) {
	const mostKept = 512
	type entry struct {
		source string
		value  T
	}
	var last *entry
	kept := map[string]*entry{}
	lookup := func(source string) (value T, err error) {
		if last == nil || last.source != source {
			last = kept[source]
		}
		if last != nil {
			return last.value, nil
		}
		source = strings.Clone(source)
		if value, err = parse(source); err == nil {
			if len(kept) == mostKept {
				clear(kept)
			}
			last = &entry{source, value}
			kept[source] = last
		}
		return value, err
	}
	if source, ok := c.Text(arg); ok {
		_, err := lookup(source)
		return lookup, err
	}
	return lookup, nil
}

// orNull turns a value that may be missing into a lifted function's result.
func orNull[T any](value T, ok bool) (T, error) {
	if !ok {
		return value, kernel.ErrNull
	}
	return value, nil
}

// choose looks up a keyword argument in a table.
func choose[T any](c *function.Call, arg int, table map[string]T) (T, error) {
	word, err := c.Keyword(arg, slices.Sorted(maps.Keys(table))...)
	return table[word], err
}
