package stream

import (
	"time"

	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/stream/internal/process"
)

// Reduce gives, for each value, f's combination of all that its key has had so far. If those go to a sink that cannot
// be read back, a query of the running job sees each key's latest.
func Reduce[K, T any](k Keyed[K, T], name string, f func(sofar, value T) T) Stream[T] {
	state := ValueState[T]("state")
	reduced := Process(k, name, Handlers[K, T, T]{Uses: []State{state},
		OnRecord: func(c *Context[K, T], value T) {
			if sofar := state.read(c); sofar != nil {
				value = f(*sofar, value)
			}
			c.Emit(value)
			state.Set(c, value)
		},
		OnTimer: func(c *Context[K, T], timer string) {
			if sofar := state.read(c); sofar != nil && timer == process.RestateTimer {
				c.Emit(*sofar)
			}
		}})
	if node := reduced.core().Sides(); node != nil {
		create := node.Operator
		node.Operator = func(env operators.Env) operators.Operator {
			return &process.Restating{Operator: create(env).(*process.Operator)}
		}
	}
	return reduced
}

// FlatMapWithState calls f with each value and its key's state, which is nil if there is none. f returns the results
// and the new state, or nil to have none.
func FlatMapWithState[K, T, S, R any](k Keyed[K, T], name string, f func(value T, state *S) ([]R, *S), options ...StateOption) Stream[R] {
	state := ValueState[S]("state", options...)
	return Process(k, name, Handlers[K, T, R]{Uses: []State{state}, OnRecord: func(c *Context[K, R], value T) {
		results, next := f(value, state.read(c))
		for _, result := range results {
			c.Emit(result)
		}
		if next == nil {
			state.Clear(c)
		} else {
			state.Set(c, *next)
		}
	}})
}

// Group is a key and its state, as [MapGroupsWithState] passes them. Changes to State are kept.
type Group[K, S any] struct {
	Key      K
	State    S
	Exists   bool // The key had state before this call.
	TimedOut bool // The call is for a timeout, and has no values.

	removed   bool
	timeout   time.Duration
	timeoutAt time.Time
}

// Remove drops the key's state when the call returns.
func (g *Group[K, S]) Remove() { g.removed = true }

// TimeoutAfter asks for a call if the key has no value for this long on the clock.
func (g *Group[K, S]) TimeoutAfter(silence time.Duration) {
	g.timeout, g.timeoutAt = silence, time.Time{}
}

// TimeoutAt asks for a call if the key has no value before the watermark reaches a time.
func (g *Group[K, S]) TimeoutAt(at time.Time) { g.timeout, g.timeoutAt = 0, at }

// MapGroupsWithState gives f's result for a key's new values, as they come, or for its timeout. Each call cancels the
// timeout that the last one set.
func MapGroupsWithState[K, T, S, R any](k Keyed[K, T], name string, f func(g *Group[K, S], values []T) R) Stream[R] {
	const timeout = "timeout"
	state := ValueState[S]("state")
	call := func(c *Context[K, R], values []T) {
		g := Group[K, S]{Key: c.Key(), TimedOut: values == nil}
		g.State, g.Exists = state.Lookup(c)
		if c.Emit(f(&g, values)); g.removed {
			state.Clear(c)
		} else {
			state.Set(c, g.State)
		}
		switch {
		case g.timeout > 0:
			c.SetClockTimer(timeout, c.Now().Add(g.timeout))
		case !g.timeoutAt.IsZero():
			c.SetTimer(timeout, g.timeoutAt)
		default:
			c.CancelTimer(timeout)
		}
	}
	return Process(k, name, Handlers[K, T, R]{
		OnRecord: func(c *Context[K, R], value T) { call(c, []T{value}) },
		OnTimer:  func(c *Context[K, R], _ string) { call(c, nil) },
		Uses:     []State{state},
	})
}
