// Package govalue turns Go values into bytes and columns, and back. A [Codec] stores any value whole, in a form that
// outlives changes to its type. [Columns] and [Column] map a type to SQL's, for connectors and queries. Types are
// examined once, by reflection; values are then reached through their offsets.
//
// Conversions run between calls to a user's code, which cannot be handed an error. They report one by [Fail], and
// whoever runs that code defers [Guard].
package govalue

import (
	"cmp"
	"fmt"
	"reflect"
	"runtime/debug"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
)

// failure is an error on its way to a Guard.
type failure struct{ error }

// Fail abandons the work in hand. The nearest [Guard] returns err.
func Fail(err error) { panic(failure{err}) }

func failf(format string, args ...any) { Fail(fmt.Errorf(format, args...)) }

// Guard is deferred. It turns a [Fail] or a panic into an error that says where it happened, such as `step "parse"`.
func Guard(where string, err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = fmt.Errorf("%s: %w", where, cause.error)
	default:
		*err = fmt.Errorf("panic in %s: %v\n\n%s", where, cause, debug.Stack())
	}
}

var timeType = reflect.TypeFor[time.Time]()

// isMessage reports whether t is a generated protobuf struct, and not one that only embeds such a struct.
func isMessage(t reflect.Type) bool {
	message, is := reflect.New(t).Interface().(proto.Message)
	return is && !embeds(t, reflect.TypeFor[proto.Message]()) && message.ProtoReflect() != nil
}

// embeds reports whether a struct may have an interface's methods only by way of an embedded field.
func embeds(t, methods reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for f := range t.Fields() {
		if f.Anonymous && (f.Type.Implements(methods) || reflect.PointerTo(f.Type).Implements(methods)) {
			return true
		}
	}
	return false
}

// field is a part of a struct that is kept.
type field struct {
	reflect.StructField
	stored string // Its name in saved state.
	column string // Its name in a table.
	option string
}

// fieldsOf lists a struct's fields, with those of embedded structs in their place.
func fieldsOf(t reflect.Type) (fields []field, err error) {
	for f := range t.Fields() {
		name, option, _ := strings.Cut(f.Tag.Get("millrace"), ",")
		jsonName, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case name == "-", f.Name == "_", !f.IsExported() && isMessage(t):
			continue
		case f.Anonymous && f.Type.Kind() == reflect.Struct && name == "" && !isMessage(f.Type):
			if promoted, err := fieldsOf(f.Type); err == nil {
				for _, inner := range promoted {
					inner.Offset += f.Offset
					fields = append(fields, inner)
				}
				continue
			}
		}
		if !f.IsExported() {
			return nil, fmt.Errorf("field %s of %s is not exported; export it, or tag it `millrace:\"-\"` to leave it out", f.Name, t)
		}
		if jsonName == "-" {
			jsonName = ""
		}
		fields = append(fields, field{f, cmp.Or(name, f.Name), cmp.Or(name, jsonName, f.Name), option})
	}
	return fields, nil
}

// mutable reports whether two copies of a value can share memory that either could change.
func mutable(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return mutable(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if t != timeType && (mutable(f.Type) || f.Tag.Get("millrace") == "-") {
				return true // A field that is left out must be so however the value travels.
			}
		}
		return false
	}
	return t.Kind() > reflect.Complex128 && t.Kind() != reflect.String
}
