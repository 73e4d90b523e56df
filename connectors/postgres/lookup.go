package postgres

import (
	"bytes"
	"container/list"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// Searches implements [connectors.Searchable].
func (s *source) Searches(column int) bool {
	return s.caching.mode != fullCache && !s.Columns[column].Type.IsNested()
}

// OpenFinder implements [connectors.Searchable].
func (s *source) OpenFinder(ctx context.Context, request connectors.FindRequest) (connectors.Finder, error) {
	f := &finder{source: s, session: session{server: s.server, ctx: ctx}, decoder: s.newDecoder(column.Pick(s.Columns, request.Columns)),
		cache: cache{caching: s.caching, entries: map[string]*list.Element{}}}
	if err := f.persist(func() error { return f.prepare(request) }); err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	return f, nil
}

// finder answers from its cache, and asks for all the other keys of a batch in one query.
type finder struct {
	*source
	decoder *decoder
	query   string
	wires   []wire

	mutex sync.Mutex
	session
	cache cache
}

func (f *finder) prepare(request connectors.FindRequest) error {
	table, columns, err := f.readable(f.ctx, f.conn)
	if err != nil {
		return err
	}
	key := column.Pick(columns, request.Keys)
	f.wires = make([]wire, len(key))
	for i, t := range request.KeyTypes {
		if f.wires[i] = wireFor(t, key[i].Type, f.Zone); !t.IsTimestamp() {
			f.wires[i] = wireFor(t, "", f.Zone) // The widest, since a key need not fit the column.
		}
	}
	f.query = fmt.Sprintf("SELECT %s, k.place FROM unnest(%s) WITH ORDINALITY k (%s, place) JOIN %s t ON %s",
		qualified(column.Pick(columns, request.Columns)),
		joined(f.wires, ", ", func(i int, w wire) string { return fmt.Sprintf("$%d::%s[]", i+1, w.name) }),
		joined(key, ", ", func(i int, _ attribute) string { return fmt.Sprint("c", i) }), table,
		joined(key, " AND ", func(i int, a attribute) string { return matches(a, fmt.Sprint("k.c", i), request.KeyTypes[i]) }))
	return nil
}

// matches returns the condition that a column has a key. Text matches only the same text, as it does in the engine,
// and text that is no value of the column's type matches nothing.
func matches(a attribute, key string, t types.Type) string {
	name := "t." + quote(a.Name)
	sameText := fmt.Sprintf(`%s IS NOT NULL AND concat(%[1]s) COLLATE "C" = %s`, name, key)
	switch {
	case !t.IsText():
		return name + " = " + key
	case a.Array:
		return sameText
	case a.Textual:
		return fmt.Sprintf("%s = %s::%s AND %s", name, key, a.Cast, sameText)
	case a.Type == "uuid":
		return fmt.Sprintf("%s = CASE WHEN %s ~ '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN %[2]s::uuid END", name, key)
	}
	return sameText
}

// Find implements [connectors.Finder].
func (f *finder) Find(keys []*column.Vector) (connectors.Chunk, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	found, now := &chunk{decoder: f.decoder}, time.Now()
	add := func(rows [][][]byte) {
		for _, row := range rows {
			found.add(column.Insert, row, nil)
		}
	}
	var missing []string
	var key []byte
	arrays, ends := make([][]byte, len(keys)), make([]int, len(keys)+1)
	for row := range keys[0].Len() {
		var possible bool
		if key, possible = f.encode(key[:0], ends[1:], keys, row); !possible {
			continue
		}
		if rows, cached := f.cache.get(key, now); cached {
			add(rows)
			continue
		}
		missing = append(missing, string(key))
		for i := range arrays {
			arrays[i] = append(arrays[i], key[ends[i]:ends[i+1]]...)
		}
	}
	answers, err := f.ask(arrays, len(missing))
	if err != nil {
		return nil, fmt.Errorf("cannot look up rows in %s: %w", f.source, err)
	}
	for i, rows := range answers {
		add(rows)
		f.cache.put(missing[i], rows, now)
	}
	return found, nil
}

// encode adds a key's fields, and notes where each ends. A key that Postgres cannot hold is in none of its rows.
func (f *finder) encode(dst []byte, ends []int, keys []*column.Vector, row int) (_ []byte, possible bool) {
	for i, w := range f.wires {
		var err error
		if dst, err = w.appendField(dst, keys[i], row); err != nil || keys[i].IsNull(row) {
			return dst, false
		}
		ends[i] = len(dst)
	}
	return dst, true
}

// ask returns the rows of each key, given the elements of an array for each of the key's columns.
func (f *finder) ask(arrays [][]byte, count int) (answers [][][][]byte, err error) {
	if count == 0 {
		return nil, nil
	}
	for i, w := range f.wires {
		arrays[i] = append(w.appendArrayHead(nil, count), arrays[i]...)
	}
	err = f.persist(func() error {
		answers = make([][][][]byte, count)
		result := f.conn.PgConn().ExecParams(f.ctx, f.query, arrays, nil, []int16{pgx.BinaryFormatCode}, nil)
		for result.NextRow() {
			values := result.Values()
			place, _ := strconv.Atoi(string(values[len(values)-1])) // It is the ordinality.
			row := slices.Clone(values[:len(values)-1])
			for i := range row {
				row[i] = bytes.Clone(row[i])
			}
			answers[place-1] = append(answers[place-1], row)
		}
		_, err := result.Close()
		return err
	})
	return answers, err
}

// Close implements [connectors.Finder].
func (f *finder) Close() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.disconnect()
}
