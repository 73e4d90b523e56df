package file

import (
	"context"
	"fmt"
	"io"
	"iter"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

// Store is a system that keeps files as objects in buckets.
type Store struct {
	Schemes []string
	// Bucket reads a table's options, and does no I/O.
	Bucket func(name string, options *connectors.Options) Bucket
}

// Bucket holds objects, which appear whole and can only be replaced whole. It is safe for concurrent use.
type Bucket interface {
	// List yields the objects whose keys start with a prefix, in the order of their keys.
	List(ctx context.Context, prefix string) iter.Seq2[Object, error]
	// Read fills a buffer from an offset. If the object is gone or has been replaced, it returns fs.ErrNotExist.
	Read(ctx context.Context, object Object, into []byte, offset int64) error
	// Create makes an object, or returns fs.ErrExist if there is one with its key.
	Create(ctx context.Context, key string, write func(io.Writer) error) error
	Delete(ctx context.Context, key string) error
	// Staging returns where an author's parts wait. Their keys are the prefix and their names.
	Staging(ctx context.Context, prefix string, author Author) (Staging, error)
}

// Object is one version of a file in a bucket.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
	Tag      string // Changes with its content.
}

// Staging keeps one generation's files out of sight until their epoch commits.
type Staging interface {
	Shelf
	// TakeOver comes first. It fences earlier generations, publishes what they committed and discards the rest.
	TakeOver(committed []*messages.FilePart) error
	// Create starts a file. The draft notes in the part whatever is needed to publish it.
	Create(part *messages.FilePart) (Draft, error)
	// Sync returns once all that drafts have kept or finished is durable, and noted in their parts.
	Sync() error
	// Publish shows parts, and can be repeated. A marker is shown only after the parts before it.
	Publish(parts []*messages.FilePart) error
	// Leave ends the generation. With abort, it discards what is staged.
	Leave(abort bool) error
}

// Draft is a file being written.
type Draft interface {
	io.Writer
	// Keep lets a later generation publish what has been written so far, whatever is written next.
	Keep() error
	Finish() error
	// Drop gives up a draft that is not finished, but for what it has kept.
	Drop() error
}

// Author is one generation of one sink. The names of its parts are like no other's, and sort in the order in which
// the job began them.
type Author struct {
	Job        string
	Sink       int
	Generation uint64
}

func (a Author) name(number uint64) string {
	return fmt.Sprintf("part-%s-%s-%s-%d", a.Job, ordinal(a.Generation), ordinal(number), a.Sink)
}

// GenerationOf returns which generation of the same sink named a file, if one did.
func (a Author) GenerationOf(name string) (generation uint64, ours bool) {
	generation, _, ours = a.parse(path.Base(name))
	return generation, ours
}

func (a Author) parse(name string) (generation, number uint64, ours bool) {
	stem, _, _ := strings.Cut(name, ".")
	if fields := strings.Split(strings.TrimPrefix(stem, "part-"+a.Job+"-"), "-"); len(fields) == 3 {
		a.Generation, _ = strconv.ParseUint(fields[0], 10, 64) // A name with no number fails the comparison.
		number, _ = strconv.ParseUint(fields[1], 10, 64)
	}
	return a.Generation, number, a.name(number) == stem
}

// Superseded returns the error for finding the work of a later generation.
func (a Author) Superseded(folder string, later uint64) error {
	return fmt.Errorf("%s is being written by a later start of this job (generation %d; this is %d)", folder, later, a.Generation)
}

// ordinal pads a number so that the order of names is the order of numbers.
func ordinal(n uint64) string { return fmt.Sprintf("%010d", n) }

// Lost returns the error for a part that was committed and cannot be found.
func Lost(staged, published string) error {
	return fmt.Errorf("a file that the job committed is neither staged as %s nor published as %s. "+
		"Put it back, or start the job afresh with an empty data directory", staged, published)
}
