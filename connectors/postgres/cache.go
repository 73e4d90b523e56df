package postgres

import (
	"container/list"
	"time"

	"github.com/millrace-engine/millrace/connectors"
)

// caching is a table's options as the right side of a lookup join. A limit of zero is no limit.
type caching struct {
	mode                    string
	maxRows                 int64
	afterWrite, afterAccess time.Duration
	missingKeys             bool
}

const noCache, partialCache, fullCache = "NONE", "PARTIAL", "FULL"

// defaultCacheRows bounds a cache that was given only a time.
const defaultCacheRows = 1_000_000

func readCaching(options *connectors.Options) caching {
	old, partial := options.Under("lookup.cache."), options.Under("lookup.partial-cache.")
	c := caching{
		mode:        options.Choice("lookup.cache", noCache, partialCache, fullCache),
		maxRows:     partial.Int("max-rows", old.Int("max-rows", 0)),
		afterWrite:  partial.Duration("expire-after-write", old.Duration("ttl", 0)),
		afterAccess: partial.Duration("expire-after-access", 0),
		missingKeys: partial.Bool("cache-missing-key", old.Bool("caching-missing-key", true)),
	}
	if _, chosen := options.Lookup("lookup.cache"); !chosen && old.Int("max-rows", 0) > 0 {
		c.mode, c.afterWrite = partialCache, old.Duration("ttl", 10*time.Second)
	}
	if c.mode == partialCache && c.maxRows <= 0 {
		if c.maxRows = defaultCacheRows; c.afterWrite == 0 && c.afterAccess == 0 {
			options.Fail("lookup.cache", "is 'PARTIAL', which needs 'lookup.partial-cache.max-rows', or a time after which rows expire")
		}
	}
	return c
}

// cache has the rows of the keys that were used last. It reads no clock.
type cache struct {
	caching
	entries map[string]*list.Element
	recent  list.List // Of *entry, the latest first.
	rows    int64
}

type entry struct {
	key           string
	rows          [][][]byte
	written, read time.Time
}

// weight counts a key that has no rows as one.
func (e *entry) weight() int64 { return int64(max(len(e.rows), 1)) }

func (c *cache) get(key []byte, now time.Time) (rows [][][]byte, found bool) {
	at := c.entries[string(key)]
	if at == nil {
		return nil, false
	}
	e := at.Value.(*entry)
	if c.afterWrite > 0 && now.Sub(e.written) >= c.afterWrite || c.afterAccess > 0 && now.Sub(e.read) >= c.afterAccess {
		c.remove(at)
		return nil, false
	}
	e.read = now
	c.recent.MoveToFront(at)
	return e.rows, true
}

// put takes a key that get did not find.
func (c *cache) put(key string, rows [][][]byte, now time.Time) {
	if c.mode != partialCache || len(rows) == 0 && !c.missingKeys {
		return
	}
	e := &entry{key, rows, now, now}
	c.entries[key] = c.recent.PushFront(e)
	for c.rows += e.weight(); c.rows > c.maxRows; {
		c.remove(c.recent.Back())
	}
}

func (c *cache) remove(at *list.Element) {
	e := c.recent.Remove(at).(*entry)
	delete(c.entries, e.key)
	c.rows -= e.weight()
}
