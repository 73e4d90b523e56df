package file

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/zeebo/xxh3"
)

// bucketVolume reads a bucket's objects as files, in blocks. A path is the bucket's address and a key.
type bucketVolume struct {
	*settings
	ctx     context.Context
	objects atomic.Pointer[map[string]Object] // As of the last scan.
	opened  atomic.Int64
	blocks  *lru.Cache[blockKey, block]
}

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
	b.opened.Add(1)
	return &objectFile{volume: b, object: object, listed: objectVersion(object), visited: map[int64]bool{}}, nil
}
