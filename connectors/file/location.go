package file

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/localfs"
)

// addressOptions can follow a bucket's address, as in s3://bucket/folder?endpoint=host. Credentials cannot, since an
// address is shown and logged.
var addressOptions = []string{"endpoint", "region", "path-style-access", "anonymous"}

func locate(address, dir string, stores []Store) (connectors.Location, error) {
	values := map[string]string{}
	if start, query, found := strings.Cut(address, "?"); found && schemePrefix.MatchString(start) {
		given, err := url.ParseQuery(query)
		for key := range given {
			if values["s3."+key] = given.Get(key); !slices.Contains(addressOptions, key) {
				err = errors.ErrUnsupported
			}
		}
		if address = start; err != nil {
			return nil, fmt.Errorf("%s can be followed only by %s; credentials come from the environment", start, strings.Join(addressOptions, ", "))
		}
	}
	var s settings
	options := connectors.NewOptions(values)
	if !s.findBucket(options, address, stores) {
		s.path = localPath(options, address)
	}
	if fault, found := errors.AsType[*connectors.OptionError](options.Err()); found {
		return nil, fmt.Errorf("the %s %s", strings.TrimPrefix(fault.Key, "s3."), fault.Cause)
	} else if s.bucket != nil {
		return inBucket{s.bucket, s.root, s.path}, options.Err()
	}
	return onDisk(baseDir(dir).resolve(s.path)), options.Err()
}

type onDisk string

func (d onDisk) Path() string                         { return string(d) }
func (d onDisk) String() string                       { return string(d) }
func (d onDisk) Join(name string) connectors.Location { return onDisk(filepath.Join(string(d), name)) }
func (d onDisk) Remove(context.Context) error         { return unlessAbsent(os.Remove(string(d))) }

func (d onDisk) List(context.Context) (names []string, _ error) {
	entries, err := os.ReadDir(string(d))
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, unlessAbsent(err)
}

// Create writes a hidden file and then links it, since a rename would replace a file that is there.
func (d onDisk) Create(_ context.Context, write func(io.Writer) error) error {
	folder := filepath.Dir(string(d))
	if err := makeFolder(folder); err != nil {
		return fmt.Errorf("making %s: %v", folder, err) //nolint:errorlint // A file in its way must not pass for fs.ErrExist.
	}
	draft, err := os.CreateTemp(folder, "."+filepath.Base(string(d))+"-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name()) //nolint:errcheck // One that stays is hidden.
	buffered := bufio.NewWriterSize(draft, 64<<10)
	if err := errors.Join(inOrder(func() error { return write(buffered) }, buffered.Flush, draft.Sync), draft.Close()); err != nil {
		return err
	}
	return inOrder(func() error { return os.Link(draft.Name(), string(d)) }, func() error { return localfs.SyncFolder(folder) })
}

func (d onDisk) Open(context.Context) (io.ReadCloser, int64, error) {
	info, err := os.Stat(string(d))
	if err != nil {
		return nil, 0, err
	} else if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a file: %w", d, fs.ErrNotExist)
	}
	opened, err := os.Open(string(d))
	return opened, info.Size(), err
}

type inBucket struct {
	bucket    Bucket
	root, key string
}

func (b inBucket) String() string                   { return b.root + b.key }
func (b inBucket) Remove(ctx context.Context) error { return b.bucket.Delete(ctx, b.key) }

func (b inBucket) Join(name string) connectors.Location {
	return inBucket{b.bucket, b.root, path.Join(b.key, name)}
}

func (b inBucket) List(ctx context.Context) (names []string, _ error) {
	for object, err := range b.bucket.List(ctx, folderKey(b.key)) {
		if err != nil {
			return nil, err
		} else if name := strings.TrimPrefix(object.Key, folderKey(b.key)); name != "" && !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	return names, nil
}

func (b inBucket) Create(ctx context.Context, write func(io.Writer) error) error {
	return b.bucket.Create(ctx, b.key, write)
}

func (b inBucket) Open(ctx context.Context) (io.ReadCloser, int64, error) {
	for object, err := range b.bucket.List(ctx, b.key) {
		if err != nil {
			return nil, 0, err
		} else if object.Key == b.key {
			const requestBytes = 8 << 20
			whole := io.NewSectionReader(objectReader{ctx, b.bucket, object}, 0, object.Size)
			return io.NopCloser(bufio.NewReaderSize(whole, int(min(object.Size, requestBytes)))), object.Size, nil
		}
		break // A key comes before all that start with it.
	}
	return nil, 0, fmt.Errorf("%s: %w", b, fs.ErrNotExist)
}

type objectReader struct {
	ctx    context.Context
	bucket Bucket
	object Object
}

func (r objectReader) ReadAt(into []byte, offset int64) (int, error) {
	if err := r.bucket.Read(r.ctx, r.object, into, offset); err != nil {
		return 0, err
	}
	return len(into), nil
}
