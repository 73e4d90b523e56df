package connectors

import "slices"

// Registry lists what a program has linked in.
type Registry struct {
	Connectors []Connector
	Formats    []Format
}

// With returns a registry that also has those of more's connectors and formats whose names are new.
func (r Registry) With(more Registry) Registry {
	return Registry{union(r.Connectors, more.Connectors, func(c Connector) string { return c.Name }),
		union(r.Formats, more.Formats, func(f Format) string { return f.Name })}
}

// Locator returns that of the first connector that has one, or nil.
func (r Registry) Locator() Locator {
	for _, connector := range r.Connectors {
		if connector.Locate != nil {
			return connector.Locate
		}
	}
	return nil
}

func union[T any](all, more []T, name func(T) string) []T {
	all = slices.Clip(all)
	for _, item := range more {
		if !slices.ContainsFunc(all, func(known T) bool { return name(known) == name(item) }) {
			all = append(all, item)
		}
	}
	return all
}
