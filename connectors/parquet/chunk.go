package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-engine/millrace/internal/column"
)

// The most that one leaf puts in a batch. Batches are sized to stay far below, so only a freak row gets here.
const (
	maxColumnBytes   = 1 << 30
	maxColumnEntries = 1 << 25
)

var errTooLarge = fmt.Errorf("a few rows hold more than the limit of %d values or %d MiB", maxColumnEntries, maxColumnBytes>>20)

// entries are what one leaf stores for some rows.
type entries struct {
	count int
	// A leaf that is a column by itself has no repetitions, and no definitions unless some row may be NULL.
	definitions, repetitions []int32
	// The values that are not NULL are those of raw, then those that codes stand for.
	raw   *column.Vector
	codes []int32
}

// chunk reads the entries of one leaf in one row group, a page at a time.
type chunk struct {
	node       *node
	nested     bool
	pages      pages
	dictionary *dictionary
	unopened   int64 // How many entries lie in later pages.
	page       dataPage
	entries
}

// dataPage is the unread part of a page.
type dataPage struct {
	left                     int
	definitions, repetitions hybrid
	ahead, aheadBuffer       []int32 // Repetition levels that were decoded to find where a row ends.
	codes                    hybrid
	decode                   decoder // Nil if the page holds codes.
}

// open starts on a row group, at the row after the first skip.
func (c *chunk) open(metadata *format.ColumnChunk, skip int64) error {
	if err := c.pages.open(metadata); err != nil {
		return err
	}
	if metadata.MetaData.Type != c.node.stored.physical {
		return damaged("a row group does not have the type that the schema gives")
	}
	c.dictionary, c.unopened = nil, metadata.MetaData.NumValues
	skip, err := c.nextPage(skip)
	for ; err == nil && skip > 0; skip -= skipRows {
		err = c.read(int(min(skip, skipRows)))
	}
	return err
}

// skipRows is how many rows are decoded at a time on the way to the first that is wanted.
const skipRows = 128

// nextPage opens the next data page, passing unread over those that are known to lie within the next skip rows. It
// returns how many of those rows are left.
func (c *chunk) nextPage(skip int64) (int64, error) {
	for c.unopened > 0 {
		if err := c.pages.advance(); err != nil {
			return 0, err
		}
		if c.pages.header.Type == format.DictionaryPage {
			if err := c.openDictionary(); err != nil {
				return 0, err
			}
		}
		count, rows := c.pageSize()
		if count < 0 || count > c.unopened {
			return 0, damaged("a page has more values than its row group")
		}
		c.unopened -= count
		if rows > 0 && rows <= skip {
			skip -= rows
		} else if count > 0 {
			return skip, c.openPage(int32(count))
		}
	}
	return 0, errShortColumn
}

var errShortColumn = damaged("a column has fewer rows than its row group")

// pageSize returns how many entries and rows the current page has. rows is 0 if its header does not tell.
func (c *chunk) pageSize() (count, rows int64) {
	switch header := &c.pages.header; header.Type {
	case format.DataPage:
		count = int64(header.DataPageHeader.V.NumValues)
	case format.DataPageV2:
		count, rows = int64(header.DataPageHeaderV2.V.NumValues), int64(header.DataPageHeaderV2.V.NumRows)
	}
	if c.node.repetition == 0 {
		rows = count
	}
	return count, rows
}

func (c *chunk) openDictionary() error {
	if c.dictionary != nil {
		return damaged("a column has two dictionaries in one row group")
	}
	body, err := c.pages.body()
	if err == nil {
		c.dictionary, err = readDictionary(c.node.stored, &c.pages.header.DictionaryPageHeader.V, body)
	}
	return err
}

func (c *chunk) openPage(count int32) error {
	body, err := c.pages.body()
	if err != nil {
		return err
	}
	page, leaf := &c.page, c.node
	*page = dataPage{left: int(count), aheadBuffer: page.aheadBuffer}
	if c.pages.header.Type == format.DataPageV2 {
		header := &c.pages.header.DataPageHeaderV2.V
		middle := int(header.RepetitionLevelsByteLength)
		end := middle + int(header.DefinitionLevelsByteLength)
		if middle < 0 || end < middle || end > len(body) {
			return errShortPage
		}
		page.repetitions = levelsIn(body[:middle], leaf.repetition, count)
		page.definitions = levelsIn(body[middle:end], leaf.present, count)
		return c.openValues(header.Encoding, body[end:])
	}
	header := &c.pages.header.DataPageHeader.V
	if page.repetitions, body, err = cutLevels(body, header.RepetitionLevelEncoding, leaf.repetition, count); err != nil {
		return err
	}
	if page.definitions, body, err = cutLevels(body, header.DefinitionLevelEncoding, leaf.present, count); err != nil {
		return err
	}
	return c.openValues(header.Encoding, body)
}

func (c *chunk) openValues(encoding format.Encoding, data []byte) (err error) {
	switch {
	case len(data) == 0: // A page of nothing but NULL need not have its encoding's header.
		c.page.decode = func(*column.Vector, int) error { return errShortPage }
	case !isCoded(encoding):
		c.page.decode, err = newDecoder(c.node.stored, encoding, data)
	case c.dictionary == nil || data[0] > 32:
		err = damaged("a page does not fit its dictionary")
	default:
		c.page.codes = hybrid{width: int(data[0]), data: data[1:]}
	}
	return err
}

// read replaces the entries with those of the next rows.
func (c *chunk) read(rows int) (err error) {
	c.raw.Reset()
	c.count, c.definitions, c.repetitions, c.codes = 0, c.definitions[:0], c.repetitions[:0], c.codes[:0]
	// The last row of a list may go on in the next page.
	for rows > 0 || c.node.repetition > 0 && (c.page.left > 0 || c.unopened > 0) {
		if c.page.left == 0 {
			if _, err := c.nextPage(0); err != nil {
				return err
			}
		}
		n := min(rows, c.page.left)
		if !c.nested {
			rows -= n
		} else if n, rows, err = c.readRepetitions(rows); err != nil || n == 0 {
			return err
		}
		if err := c.readEntries(n); err != nil {
			return err
		}
	}
	return nil
}

// readRepetitions takes levels from the page until one would start a row beyond those wanted, or sooner. It returns
// how many it took, and how many rows are still to start.
func (c *chunk) readRepetitions(rows int) (n, rowsLeft int, err error) {
	page := &c.page
	if len(page.ahead) == 0 {
		if page.aheadBuffer, err = page.repetitions.read(page.aheadBuffer[:0], min(page.left, column.BatchRows)); err != nil {
			return 0, 0, err
		}
		page.ahead = page.aheadBuffer
	}
	for ; n < len(page.ahead) && (rows > 0 || page.ahead[n] != 0); n++ {
		if page.ahead[n] == 0 {
			rows--
		}
	}
	if c.count == 0 && page.ahead[0] != 0 || !allBelow(page.ahead[:n], int(c.node.repetition)+1) {
		return 0, 0, errLevels
	}
	if c.count+n > maxColumnEntries {
		return 0, 0, errTooLarge
	}
	c.repetitions, page.ahead = append(c.repetitions, page.ahead[:n]...), page.ahead[n:]
	return n, rows, nil
}

var errLevels = damaged("the record of which values are NULL or nested makes no sense")

// readEntries takes the definition levels and the values of the page's next n entries.
func (c *chunk) readEntries(n int) error {
	present, err := c.readDefinitions(n)
	c.count, c.page.left = c.count+n, c.page.left-n
	if err != nil || present == 0 {
		return err
	}
	if c.page.decode == nil {
		c.codes, err = c.dictionary.readCodes(c.codes, &c.page.codes, present)
		return err
	}
	if err := c.flatten(); err != nil {
		return err
	}
	return c.page.decode(c.raw, present)
}

// readDefinitions returns how many of the next n entries have a value.
func (c *chunk) readDefinitions(n int) (present int, err error) {
	greatest := c.node.present
	if !c.nested && len(c.definitions) == 0 {
		if present = c.page.definitions.skipRepeats(greatest, n); present == n {
			return n, nil
		}
		fill(column.Grow(&c.definitions, c.count+present), greatest)
	}
	if c.definitions, err = c.page.definitions.read(c.definitions, n-present); err != nil {
		return 0, err
	}
	levels := c.definitions[c.count+present:]
	if !allBelow(levels, int(greatest)+1) {
		return 0, errLevels
	}
	for _, level := range levels {
		if level == greatest {
			present++
		}
	}
	return present, nil
}

// flatten moves the values that are held as codes into raw.
func (c *chunk) flatten() error {
	if len(c.codes) == 0 {
		return nil
	}
	codes := c.codes
	c.codes = codes[:0]
	return c.dictionary.expand(c.raw, codes)
}

// isDrained reports whether every entry was read.
func (c *chunk) isDrained() bool { return c.page.left == 0 && c.unopened == 0 }
