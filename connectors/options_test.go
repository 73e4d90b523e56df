package connectors

import (
	"strconv"
	"sync"
	"testing"
)

// Unguarded, this ends the process with "concurrent map writes".
func TestOptionsCanBeReadByManyAtOnce(t *testing.T) {
	const readers, keys = 8, 5000
	values := map[string]string{}
	for key := range keys {
		values[strconv.Itoa(key)] = "given"
	}
	options := NewOptions(values)
	var reading sync.WaitGroup
	for first := range readers {
		reading.Go(func() {
			for key := first; key < keys; key += readers {
				options.Required(strconv.Itoa(key))
			}
		})
	}
	reading.Wait()
	if err := options.CheckKnown(); err != nil {
		t.Error(err)
	}
}
