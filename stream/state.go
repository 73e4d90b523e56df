package stream

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/stream/internal/process"
)

// State is keyed state or a broadcast, as [Handlers] lists it.
type State interface {
	// declare checks it for a step, and returns its input if it is a broadcast.
	declare(job *bridge.Job, step string) *broadcast
}

// StateOption is a setting of keyed state.
type StateOption struct{ ttl time.Duration }

// TTL forgets a value, or an element of a list or a map, this long on the clock after it was written. Reading does not
// keep it. By default, state stays until it is cleared.
func TTL(ttl time.Duration) StateOption { return StateOption{ttl} }

// handle is what the kinds of keyed state share. It holds no state itself, so steps and goroutines can share it.
type handle[T any] struct {
	name      string
	ttlMillis int64
	codec     *govalue.Codec[T]
	err       error
}

func newHandle[T any](name string, options []StateOption, err error) handle[T] {
	h := handle[T]{name: name}
	for _, option := range options {
		h.ttlMillis, err = option.ttl.Milliseconds(), cmp.Or(err, checkLength("its TTL", option.ttl))
	}
	if err == nil {
		h.codec, err = govalue.CodecFor[T]()
	}
	if err != nil {
		h.err = fmt.Errorf("state %q: %w", name, err)
	}
	return h
}

func (h *handle[T]) declare(job *bridge.Job, step string) *broadcast { //nolint:unparam // It implements State.
	job.Check(step, h.err)
	return nil
}

// read returns the state of the key in hand, or nil.
func (h *handle[T]) read(c Scope) *T {
	check(h.err)
	return process.Find(c.operator(), h.name, h.codec, false)
}

// write returns that state to be changed, and puts off its expiry.
func (h *handle[T]) write(c Scope) *T {
	check(h.err)
	op := c.operator()
	if h.ttlMillis > 0 {
		op.SetTimer(process.Timer{Name: h.name, Expiry: true, Clock: process.ProcessingTime, Due: op.Now() + h.ttlMillis})
	} else {
		op.CancelExpiry(h.name) // An earlier version of the job can have had a TTL.
	}
	return process.Find(op, h.name, h.codec, true)
}

// expired returns the time up to which what was written has expired.
func (h *handle[T]) expired(c Scope) int64 {
	if h.ttlMillis == 0 {
		return math.MinInt64
	}
	return c.operator().Now() - h.ttlMillis
}

// Clear drops the state of the key in hand. A key with no state and no timers takes no memory.
func (h *handle[T]) Clear(c Scope) { c.operator().Clear(h.name) }

// KeyedValue is one value for each key.
type KeyedValue[T any] struct{ handle[T] }

// ValueState declares a value for each key. It is saved under its name and that of the step that uses it.
func ValueState[T any](name string, options ...StateOption) *KeyedValue[T] {
	return &KeyedValue[T]{newHandle[T](name, options, nil)}
}

// Lookup returns the value, and whether there is one.
func (v *KeyedValue[T]) Lookup(c Scope) (value T, found bool) {
	if held := v.read(c); held != nil {
		return *held, true
	}
	return value, false
}

// Get returns the value, or the zero value if there is none.
func (v *KeyedValue[T]) Get(c Scope) T {
	value, _ := v.Lookup(c)
	return value
}

// Set replaces the value. The key then owns any map, slice or pointer in it.
func (v *KeyedValue[T]) Set(c Scope, value T) { *v.write(c) = value }

// Take gets the value and clears it.
func (v *KeyedValue[T]) Take(c Scope) T {
	defer v.Clear(c)
	return v.Get(c)
}

// KeyedList is a list for each key.
type KeyedList[T any] struct{ handle[timedList[T]] }

type timedList[T any] struct {
	Values  []T
	Written []int64
}

// ListState declares a list for each key. It is saved under its name and that of the step that uses it.
func ListState[T any](name string, options ...StateOption) *KeyedList[T] {
	_, err := govalue.CodecFor[T]()
	return &KeyedList[T]{newHandle[timedList[T]](name, options, err)}
}

// Get returns the elements, oldest first. They are the state's own, and not a copy.
func (l *KeyedList[T]) Get(c Scope) []T {
	list := l.read(c)
	if list == nil {
		return nil
	}
	for expired := l.expired(c); len(list.Written) > 0 && list.Written[0] <= expired; {
		list.Values, list.Written = list.Values[1:], list.Written[1:]
	}
	return slices.Clip(list.Values)
}

// Add appends elements.
func (l *KeyedList[T]) Add(c Scope, values ...T) {
	l.Get(c) // Drops those that have expired.
	for _, value := range values {
		list := l.write(c)
		list.Values, list.Written = append(list.Values, value), append(list.Written, c.operator().Now())
	}
}

// Set replaces the elements, all of which count as just written.
func (l *KeyedList[T]) Set(c Scope, values []T) {
	l.Clear(c)
	l.Add(c, values...)
}

// Take gets the elements and clears them.
func (l *KeyedList[T]) Take(c Scope) []T {
	defer l.Clear(c)
	return l.Get(c)
}

// KeyedMap is a map for each key. Its own keys are equal if their contents are.
type KeyedMap[K, V any] struct {
	handle[timedMap[V]]
	keys *govalue.Codec[K]
}

type timedMap[V any] struct {
	Entries map[string]timedValue[V] // By encoded key.
	Swept   int64                    // When expired entries were last removed.
}

type timedValue[V any] struct {
	Value   V
	Written int64
}

// MapState declares a map for each key. It is saved under its name and that of the step that uses it.
func MapState[K, V any](name string, options ...StateOption) *KeyedMap[K, V] {
	keys, keyErr := govalue.KeyCodecFor[K]()
	_, err := govalue.CodecFor[V]()
	return &KeyedMap[K, V]{newHandle[timedMap[V]](name, options, cmp.Or(keyErr, err)), keys}
}

func (m *KeyedMap[K, V]) encode(c Scope, key K) []byte {
	op := c.operator()
	op.Scratch = m.keys.Append(op.Scratch[:0], &key)
	return op.Scratch
}

// Lookup returns a key's value, and whether there is one.
func (m *KeyedMap[K, V]) Lookup(c Scope, key K) (value V, found bool) {
	if held := m.read(c); held != nil {
		if entry, found := held.Entries[string(m.encode(c, key))]; found && entry.Written > m.expired(c) {
			return entry.Value, true
		}
	}
	return value, false
}

// Get returns a key's value, or the zero value if there is none.
func (m *KeyedMap[K, V]) Get(c Scope, key K) V {
	value, _ := m.Lookup(c, key)
	return value
}

// Set adds or replaces an entry.
func (m *KeyedMap[K, V]) Set(c Scope, key K, value V) {
	held := m.write(c)
	if held.Entries == nil {
		held.Entries = map[string]timedValue[V]{}
	}
	if held.Swept <= m.expired(c) { // Once in a TTL, so an entry is looked at about twice.
		m.sweep(c, held)
	}
	held.Entries[string(m.encode(c, key))] = timedValue[V]{value, c.operator().Now()}
}

func (m *KeyedMap[K, V]) sweep(c Scope, held *timedMap[V]) {
	expired := m.expired(c)
	maps.DeleteFunc(held.Entries, func(_ string, entry timedValue[V]) bool { return entry.Written <= expired })
	held.Swept = c.operator().Now()
}

// Delete removes an entry, if there is one.
func (m *KeyedMap[K, V]) Delete(c Scope, key K) {
	if held := m.read(c); held != nil {
		if delete(held.Entries, string(m.encode(c, key))); len(held.Entries) == 0 {
			m.Clear(c)
		}
	}
}

// Len returns the number of entries. With a TTL, it looks at each.
func (m *KeyedMap[K, V]) Len(c Scope) int {
	held := m.read(c)
	if held == nil {
		return 0
	}
	if m.ttlMillis > 0 {
		m.sweep(c, held)
	}
	return len(held.Entries)
}

// All yields the entries, in no set order. The loop may delete them.
func (m *KeyedMap[K, V]) All(c Scope) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m.Len(c) == 0 {
			return
		}
		var key K
		for encoded, entry := range m.read(c).Entries {
			if m.keys.Decode([]byte(encoded), &key); !yield(key, entry.Value) {
				return
			}
		}
	}
}
