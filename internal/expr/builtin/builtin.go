// Package builtin is the registry of built-in scalar functions and operators. To add one, put a line in the list of
// its topic, with a plain Go function lifted by package kernel, and run "go test ./internal/expr/builtin -update"
// to bring the manual up to date.
package builtin

import (
	"maps"
	"slices"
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
