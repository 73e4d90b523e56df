package parquet

import "github.com/millrace-engine/millrace/internal/column"

// An assembler builds one declared column, or a part of one, from the entries that its leaves have just read.
type assembler interface {
	// assemble fills an empty vector, which is to have n rows.
	assemble(into *column.Vector, n int) error
}

// absent stands for what the file does not have.
type absent struct{}

func (absent) assemble(into *column.Vector, n int) error {
	for range n {
		into.AppendNull()
	}
	return nil
}

// group assembles an array, a map or a row.
type group struct {
	path  string
	node  *node
	guide *entries // Those of any leaf below the node tell its shape.
	parts []assembler
}

func (g *group) assemble(into *column.Vector, n int) error {
	if markNulls(&into.Nulls, g.node, g.guide) != n {
		return inColumn(g.path, errLevels)
	}
	if into.Layout == column.Lists {
		into.Offsets = g.offsets(into.Offsets)
		n = into.Offsets[n]
	}
	for i, part := range g.parts {
		if err := part.assemble(into.Children[i], n); err != nil {
			return err
		}
	}
	return nil
}

// offsets appends where each list ends.
func (g *group) offsets(ends []int) []int {
	element, elements := g.node.children[0], 0
	for i, definition := range g.guide.definitions {
		repetition := g.guide.repetitions[i]
		if g.node.startsAt(definition, repetition) {
			ends = append(ends, elements)
		}
		if element.startsAt(definition, repetition) && len(ends) > 1 {
			elements++
			ends[len(ends)-1] = elements
		}
	}
	return ends
}

// markNulls notes which of a node's values are NULL, and returns how many values it has.
func markNulls(nulls *column.Bitmap, of *node, guide *entries) (n int) {
	if len(guide.definitions) == 0 {
		return guide.count
	}
	for i, definition := range guide.definitions {
		if len(guide.repetitions) == 0 || of.startsAt(definition, guide.repetitions[i]) {
			if definition < of.present {
				nulls.Add(n)
			}
			n++
		}
	}
	return n
}

// scalar assembles the values of one leaf.
type scalar struct {
	chunk
	path    string // Its name, after those of the columns and fields that hold it.
	convert converter
	misfits []misfit // Those of the latest batch.

	// A column of strings is handed on coded. shared is the converted form of sharedFrom, with NULL as its last
	// entry, or nil if some entry does not fit.
	shared     *column.Vector
	sharedFrom *dictionary
}

func (s *scalar) assemble(into *column.Vector, n int) error {
	s.misfits = s.misfits[:0]
	if !s.nested && into.Layout == column.Strings && s.raw.Len() == 0 && s.share(into) {
		s.assembleCoded(into)
		return nil
	}
	if err := s.flatten(); err != nil {
		return inColumn(s.path, err)
	}
	s.convert(into, s.raw, &s.misfits)
	s.placeMisfits()
	present := into.Len()
	if markNulls(&into.Nulls, s.node, &s.entries) != n {
		return inColumn(s.path, errLevels)
	}
	if present < n {
		spreadVector(into, n)
	}
	return nil
}

// borrow trades memory with the empty vector that the next entries are for, which assemble trades back. The leaf's
// own was last used for another lane, and writing over what another core has cached is several times slower.
func (s *scalar) borrow(into *column.Vector) {
	s.codes, into.Codes = into.Codes, s.codes[:0]
	if s.raw.Reset(); into.Layout == s.raw.Layout {
		take(into, s.raw, nil)
	}
}

// share reports whether the row group has a dictionary that vectors like v can refer to.
func (s *scalar) share(v *column.Vector) bool {
	if s.dictionary != nil && s.sharedFrom != s.dictionary {
		raw := *s.dictionary.raw // Converters of strings do not write to their input, so its memory can be shared.
		var misfits []misfit
		s.shared, s.sharedFrom = column.New(v.Type), s.dictionary
		s.convert(s.shared, &raw, &misfits)
		if s.shared.AppendNull(); len(misfits) > 0 {
			s.shared = nil
		}
	}
	return s.dictionary != nil && s.shared != nil
}

func (s *scalar) assembleCoded(into *column.Vector) {
	into.Dictionary = s.shared
	if len(s.codes) == s.count {
		into.Codes, s.codes = s.codes, into.Codes
		return
	}
	null, codes := int32(s.shared.Len()-1), s.codes
	for i, out := 0, column.Grow(&into.Codes, s.count); i < len(out); i++ {
		if out[i] = null; s.definitions[i] == s.node.present {
			out[i], codes = codes[0], codes[1:]
		}
	}
}

// placeMisfits changes the place of each misfit from one among the values to one among the rows.
func (s *scalar) placeMisfits() {
	misfits, row, value := s.misfits, -1, 0
	for i := 0; i < len(s.definitions) && len(misfits) > 0; i++ {
		if !s.nested || s.repetitions[i] == 0 {
			row++
		}
		if s.definitions[i] == s.node.present {
			if misfits[0].at == value {
				misfits[0].at, misfits = row, misfits[1:]
			}
			value++
		}
	}
}

// spreadVector moves a vector's values apart to make n rows, leaving a place for each that is marked NULL.
func spreadVector(v *column.Vector, n int) {
	switch v.Layout {
	case column.Bools:
		v.Bools = spread(v.Bools, v.Nulls, n)
	case column.Ints:
		v.Ints = spread(v.Ints, v.Nulls, n)
	case column.Floats:
		v.Floats = spread(v.Floats, v.Nulls, n)
	case column.Decimals:
		v.Decimals = spread(v.Decimals, v.Nulls, n)
	case column.Strings:
		from := len(v.Offsets) - 1
		v.Offsets = column.Resize(v.Offsets, n+1)
		for row := n; row > from; row-- {
			if v.Offsets[row] = v.Offsets[from]; !v.IsNull(row - 1) {
				from--
			}
		}
	}
}

func spread[T any](values []T, nulls column.Bitmap, n int) []T {
	var zero T
	left := len(values)
	values = column.Resize(values, n)
	for row := n - 1; row >= left; row-- {
		if nulls.Has(row) {
			values[row] = zero
		} else {
			left--
			values[row] = values[left]
		}
	}
	return values
}
