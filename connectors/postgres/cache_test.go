package postgres

import (
	"container/list"
	"testing"
	"time"
)

func TestCacheDropsWhatIsOldOrLeastUsed(t *testing.T) {
	c := cache{caching: caching{mode: partialCache, maxRows: 3, afterWrite: 10 * time.Second, afterAccess: 6 * time.Second, missingKeys: true},
		entries: map[string]*list.Element{}}
	put := func(key string, rows int) { c.put(key, make([][][]byte, rows), time.Unix(0, 0)) }
	has := func(key string, second int64, want bool) {
		t.Helper()
		if _, found := c.get([]byte(key), time.Unix(second, 0)); found != want {
			t.Errorf("at %d s, %s is cached: %t", second, key, found)
		}
	}
	put("a", 1)
	put("b", 2)
	has("a", 0, true)
	put("missing", 0)
	has("b", 0, false)
	has("a", 5, true)
	has("missing", 6, false)
	has("a", 9, true)
	has("a", 10, false)
	put("large", 4)
	has("large", 0, false)
}
