package expr

import "github.com/millrace-engine/millrace/internal/column"

// entriesPerRow bounds the waste: a dictionary is evaluated whole once the rows seen with it number this share of
// its entries.
const entriesPerRow = 4

// dictionaryCache holds an expression's value for each entry of its one column's dictionary.
type dictionaryCache struct {
	expr    *Expr
	program *Program
	input   column.Batch

	dictionary *column.Vector
	rowsSeen   int
	tried      bool
	values     *column.Vector // Nil if they are not computed yet, or some entry failed: no row need use that one.
}

// perDictionary computes e once for each dictionary when its one column is coded, and otherwise row by row.
func (s *scope) perDictionary(e *Expr, rowWise computation) computation {
	var cache *dictionaryCache
	var codes *node
	var out column.Vector
	index := e.columns[0]
	return func() (*column.Vector, error) {
		in := s.batch.Columns[index]
		if in.Dictionary == nil {
			return rowWise()
		}
		if cache == nil {
			cache, codes = &dictionaryCache{expr: e}, s.compile(Column(index, "", in.Type))
		}
		values := cache.valuesFor(in.Dictionary, s.count)
		if values == nil {
			return rowWise()
		}
		coded, err := codes.eval()
		if err != nil {
			return nil, err
		}
		out.Type, out.Layout, out.Dictionary, out.Codes = e.Type, values.Layout, values, coded.Codes
		return &out, nil
	}
}

func (c *dictionaryCache) valuesFor(dictionary *column.Vector, rows int) *column.Vector {
	if dictionary != c.dictionary {
		c.dictionary, c.rowsSeen, c.tried, c.values = dictionary, 0, false, nil
	}
	if c.rowsSeen += rows; c.tried || dictionary.Len() > c.rowsSeen*entriesPerRow {
		return c.values
	}
	index := c.expr.columns[0]
	if c.program == nil {
		c.program, c.input.Columns = Compile(c.expr), make([]*column.Vector, index+1)
	}
	c.tried, c.input.Len, c.input.Columns[index] = true, dictionary.Len(), dictionary
	if results, err := c.program.Eval(&c.input); err == nil {
		c.values = results[0]
	}
	return c.values
}
