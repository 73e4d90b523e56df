package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
)

const (
	blockBytes = 1 << 20
	// cachedBlocks bounds a reader's memory. A file of columns is read in many places at once, and needs a block at each.
	cachedBlocks = 160
	// A file that is being read in order is fetched up to aheadBlocks ahead, with up to runBlocks in a request.
	aheadBlocks, runBlocks = 16, 8
)

type blockKey struct {
	identity uint64
	number   int64
}

// block waits for its bytes, which are fetched only once.
type block func() ([]byte, error)

// objectFile is an open object. Its first failure is the answer to every later read.
type objectFile struct {
	volume  *bucketVolume
	object  Object
	listed  version
	visited map[int64]bool
	err     error
}

func (f *objectFile) version() (version, error) { return f.listed, f.err }
func (f *objectFile) bornNanos() int64          { return 0 }

// Close keeps the first block of a file that was only peeked at, and any that were fetched ahead.
func (f *objectFile) Close() error {
	f.volume.opened.Add(-1)
	for number := range f.visited {
		if len(f.visited) > 1 {
			f.volume.blocks.Remove(f.key(number))
		}
	}
	return nil
}

func (f *objectFile) ReadAt(into []byte, offset int64) (n int, _ error) {
	for n < len(into) && f.err == nil {
		at := offset + int64(n)
		if at >= f.object.Size {
			return n, io.EOF
		}
		var data []byte
		if data, f.err = f.visit(at / blockBytes)(); f.err == nil {
			n += copy(into[n:], data[at%blockBytes:])
		}
	}
	return n, f.err
}

func (f *objectFile) key(number int64) blockKey { return blockKey{f.listed.identity, number} }

func (f *objectFile) visit(number int64) block {
	wanted, cached := f.volume.blocks.Get(f.key(number))
	if !cached {
		wanted = f.fetch(number, 1)
	}
	if !f.visited[number] {
		f.visited[number] = true
		f.prefetch(number)
	}
	return wanted
}

// prefetch goes as far ahead as reading has come in order, so that a look at one place fetches nothing more. Open
// files share the cache, with room to spare, so that no block is pushed out before its turn.
func (f *objectFile) prefetch(number int64) {
	var ahead int64
	for limit := min(aheadBlocks, cachedBlocks/4/f.volume.opened.Load()); ahead < limit && f.visited[number-ahead-1]; {
		ahead++
	}
	for next := number + 1; next <= number+ahead && next*blockBytes < f.object.Size; next++ {
		if !f.volume.blocks.Contains(f.key(next)) {
			f.fetch(next, min(ahead, runBlocks))
		}
	}
}

// fetch starts one request for some blocks, and returns the first.
func (f *objectFile) fetch(first, count int64) block {
	b, length := f.volume, min(count*blockBytes, f.object.Size-first*blockBytes)
	run := sync.OnceValues(func() ([]byte, error) {
		data := make([]byte, length)
		return data, b.bucket.Read(b.ctx, f.object, data, first*blockBytes)
	})
	go func() { _, _ = run() }() // Whoever needs a block gets the error.
	blockAt := func(start int64) block {
		return func() ([]byte, error) {
			data, err := run()
			if err == nil {
				return data[start:min(start+blockBytes, length)], nil
			}
			if b.blocks.Remove(f.key(first + start/blockBytes)); errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("%s%s: %w", b.root, f.object.Key, errChanged)
			}
			return nil, errors.New(err.Error()) // A connection that ends early must not pass for the end of the file.
		}
	}
	for start := int64(0); start < length; start += blockBytes {
		b.blocks.Add(f.key(first+start/blockBytes), blockAt(start))
	}
	return blockAt(0)
}
