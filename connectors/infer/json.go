package infer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/millrace-engine/millrace/internal/types"
)

const (
	maxFields = 200 // An object with more keys than this is taken for a map.
	maxDepth  = 20  // What is nested deeper is read as its text.
)

// shape is what the values at one place in the records have been.
type shape struct {
	scalar
	element *shape // Nil unless one was an array.
	members map[string]*shape
	keys    []string // In the order in which they were first seen.
}

func jsonTable(heads []head) (Table, error) {
	var root shape
	for _, h := range heads {
		// The format says where and why a later record is malformed, when the query comes to it.
		if records, err := root.addRecords(h.text); records == 0 && err != nil {
			return Table{}, fmt.Errorf("%s: its first record is not a JSON object: %w", h.path, err)
		}
	}
	return Table{Columns: root.fields(), Options: map[string]string{"json.exact": "true"}}, nil
}

// addRecords reads objects, which may be in arrays, up to the first fault.
func (s *shape) addRecords(text []byte) (records int, err error) {
	in := json.NewDecoder(bytes.NewReader(text))
	in.UseNumber()
	for {
		token, err := in.Token()
		switch {
		case errors.Is(err, io.EOF):
			return records, nil
		case err != nil:
			return records, err
		case token == json.Delim('{'):
			if err := s.addMembers(in, 0); err != nil {
				return records, err
			}
			records++
		case token != json.Delim('[') && token != json.Delim(']'):
			return records, fmt.Errorf("found %.60q", fmt.Sprint(token))
		}
	}
}

// addMembers reads an object from after its opening brace.
func (s *shape) addMembers(in *json.Decoder, depth int) error {
	if s.members == nil {
		s.members = map[string]*shape{}
	}
	for {
		token, err := in.Token()
		key, isKey := token.(string)
		if !isKey {
			return err
		}
		if s.members[key] == nil {
			s.members[key], s.keys = new(shape), append(s.keys, key)
		}
		if err := s.members[key].addValue(in, depth+1); err != nil {
			return err
		}
	}
}

func (s *shape) addElements(in *json.Decoder, depth int) error {
	if s.element == nil {
		s.element = new(shape)
	}
	for in.More() {
		if err := s.element.addValue(in, depth+1); err != nil {
			return err
		}
	}
	_, err := in.Token()
	return err
}

func (s *shape) addValue(in *json.Decoder, depth int) error {
	if depth > maxDepth {
		return in.Decode(new(json.RawMessage))
	}
	token, err := in.Token()
	switch value := token.(type) {
	case bool:
		s.add([]byte("true"), booleans)
	case json.Number:
		s.add([]byte(value), numbers)
	case string:
		s.add([]byte(value), times)
	case json.Delim:
		if value == '{' {
			return s.addMembers(in, depth)
		}
		return s.addElements(in, depth)
	}
	return err
}

func (s *shape) fields() []types.Field {
	fields := make([]types.Field, len(s.keys))
	for i, key := range s.keys {
		fields[i] = types.Field{Name: key, Type: s.members[key].settle()}
	}
	return fields
}

// settle chooses a type. STRING takes any value, as its text.
func (s *shape) settle() types.Type {
	switch isArray, isObject := s.element != nil, s.members != nil; {
	case !isArray && !isObject:
		return s.best()
	case s.seen || isArray && isObject:
		return types.String
	case isArray:
		return types.Array(s.element.settle())
	case len(s.keys) == 0 || len(s.keys) > maxFields:
		return types.Map(types.String, types.String)
	}
	return types.Row(s.fields()...)
}
