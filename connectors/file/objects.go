package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/zeebo/xxh3"
)

const (
	blockBytes = 1 << 20
	// cachedBlocks bounds a reader's memory. A file of columns is read in many places at once, and needs a block at each.
	cachedBlocks = 128
	// prefetchBlocks is how far ahead to fetch in a file that is being read in order.
	prefetchBlocks = 8
)

// bucketVolume reads a bucket's objects as files, in blocks. A path is the bucket's address and a key.
type bucketVolume struct {
	*settings
	ctx     context.Context
	objects atomic.Pointer[map[string]Object] // As of the last scan.
	blocks  *lru.Cache[blockKey, block]
}

type blockKey struct {
	identity uint64
	number   int64
}

// block waits for its bytes, which are fetched only once.
type block func() ([]byte, error)

func newBucketVolume(ctx context.Context, s *settings) *bucketVolume {
	blocks, _ := lru.New[blockKey, block](cachedBlocks) // Only a size below one is an error.
	return &bucketVolume{settings: s, ctx: ctx, blocks: blocks}
}

// folderKey returns what the keys in a folder start with.
func folderKey(folder string) string {
	if folder == "" || folder == "." {
		return ""
	}
	return folder + "/"
}

// splitKey returns the folder that a table's objects are in, and the pattern that they match there, if there is one.
func (s *settings) splitKey() (folder, pattern string) {
	if isGlob(s.path) {
		return doublestar.SplitPattern(s.path)
	}
	return s.path, ""
}

// Check implements [connectors.Checker].
func (s *settings) Check(ctx context.Context) error {
	if folder, _ := s.splitKey(); s.bucket != nil {
		for _, err := range s.bucket.List(ctx, folderKey(folder)) {
			return err
		}
	}
	return nil
}

func (b *bucketVolume) scan() (*scan, error) {
	found, objects := &scan{settings: b.settings, files: map[string]version{}}, map[string]Object{}
	add := func(object Object) {
		if path := b.root + object.Key; b.filter == nil || b.filter.MatchString(path) {
			found.files[path], objects[path] = objectVersion(object), object
		}
	}
	folder, pattern := b.splitKey()
	for object, err := range b.bucket.List(b.ctx, folderKey(folder)) {
		if err != nil {
			return nil, err
		}
		selected := b.selects(pattern, strings.TrimPrefix(object.Key, folderKey(folder)))
		if found.matched = found.matched || selected || pattern == ""; selected {
			add(object)
		}
	}
	if !found.matched && pattern == "" {
		for object, err := range b.bucket.List(b.ctx, b.path) {
			if err != nil {
				return nil, err
			}
			if found.matched = object.Key == b.path; found.matched {
				add(object)
			}
			break // A key comes before all that start with it.
		}
	}
	b.objects.Store(&objects)
	return found, nil
}

// selects reports whether a pattern, which can be empty, matches a key or a folder in which the key is not hidden.
func (b *bucketVolume) selects(pattern, key string) bool {
	names := strings.Split(key, "/")
	if names[len(names)-1] == "" { // It stands for an empty folder.
		return false
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	for end := len(names); end > 0; end-- {
		if start := strings.Join(names[:end], "/"); doublestar.MatchUnvalidated(pattern, start) && !b.reachesHidden(pattern, start) {
			return true
		}
		if b.layout.hides(names[end-1]) {
			return false
		}
	}
	return pattern == ""
}

// objectVersion gives each key and content its own identity, since an object is never renamed.
func objectVersion(object Object) version {
	return version{object.Size, object.Modified.UnixNano(), xxh3.HashString(object.Key + "\x00" + object.Tag)}
}

func (b *bucketVolume) stat(path string) (version, error) {
	if object, found := (*b.objects.Load())[path]; found {
		return objectVersion(object), nil
	}
	return version{}, fs.ErrNotExist
}

func (b *bucketVolume) open(path string) (handle, error) {
	object, found := (*b.objects.Load())[path]
	if !found {
		return nil, fmt.Errorf("%s: %w", path, errChanged)
	}
	return &objectFile{volume: b, object: object, listed: objectVersion(object), visited: map[int64]bool{}}, nil
}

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
	for number := range f.visited {
		if len(f.visited) > 1 {
			f.volume.blocks.Remove(blockKey{f.listed.identity, number})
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

// visit fetches as far ahead as reading has come in order, so that a look at one place fetches nothing more.
func (f *objectFile) visit(number int64) block {
	wanted := f.block(number)
	if !f.visited[number] {
		f.visited[number] = true
		for n := int64(1); n <= prefetchBlocks && f.visited[number-n] && (number+n)*blockBytes < f.object.Size; n++ {
			f.block(number + n)
		}
	}
	return wanted
}

// block starts to fetch a block, unless that has been done.
func (f *objectFile) block(number int64) block {
	b, key := f.volume, blockKey{f.listed.identity, number}
	if cached, found := b.blocks.Get(key); found {
		return cached
	}
	fetch := sync.OnceValues(func() ([]byte, error) {
		data := make([]byte, min(blockBytes, f.object.Size-number*blockBytes))
		err := b.bucket.Read(b.ctx, f.object, data, number*blockBytes)
		if err == nil {
			return data, nil
		}
		if b.blocks.Remove(key); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s%s: %w", b.root, f.object.Key, errChanged)
		}
		return nil, errors.New(err.Error()) // A connection that ends early must not pass for the end of the file.
	})
	b.blocks.Add(key, fetch)
	go func() { _, _ = fetch() }() // Whoever needs the block gets its error.
	return fetch
}
