package process

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/govalue"
)

// cell is one named state. Types are known only to handlers, so restored state stays encoded until one asks for it.
type cell struct {
	name  string
	value interface{ encode() []byte }
}

type encoded []byte

func (e encoded) encode() []byte { return e }

type decoded[T any] struct {
	value T
	codec *govalue.Codec[T]
}

func (d *decoded[T]) encode() []byte { return d.codec.Append(nil, &d.value) }

// Find returns some state of the key in hand. If it has none, that is nil unless create says to start from zero.
func Find[T any](o *Operator, name string, codec *govalue.Codec[T], create bool) *T {
	return find(&o.entries[o.slot].cells, name, codec, create)
}

// Shared returns state that belongs to no key, which only the handler of a broadcast input may change.
func Shared[T any](o *Operator, name string, codec *govalue.Codec[T]) *T {
	return find(&o.shared, name, codec, true)
}

func find[T any](cells *[]cell, name string, codec *govalue.Codec[T], create bool) *T {
	at := slices.IndexFunc(*cells, func(c cell) bool { return c.name == name })
	if at < 0 && !create {
		return nil
	}
	if at < 0 {
		at, *cells = len(*cells), append(*cells, cell{name, &decoded[T]{codec: codec}})
	}
	c := &(*cells)[at]
	if saved, isSaved := c.value.(encoded); isSaved {
		d := &decoded[T]{codec: codec}
		codec.Decode(saved, &d.value)
		c.value = d
	}
	d, same := c.value.(*decoded[T])
	if !same {
		govalue.Fail(fmt.Errorf("two states of different types are both named %q", name))
	}
	return &d.value
}

// Clear drops some state of the key in hand.
func (o *Operator) Clear(name string) {
	e := &o.entries[o.slot]
	e.cells = slices.DeleteFunc(e.cells, func(c cell) bool { return c.name == name })
	o.CancelExpiry(name)
}
