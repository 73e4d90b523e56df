package file

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/failpoint"
	"github.com/millrace-engine/millrace/messages"
)

// withdrawnFolder is where the output of epochs that were rolled back goes, inside a sink's folder.
const withdrawnFolder = ".withdrawn"

// Shelf is the files that are on show in a sink's folder. Their names are below it, and have forward slashes.
type Shelf interface {
	// Revoke discards what any of the job's sinks has staged here since a generation, or for a whole table's name.
	Revoke(after uint64, table string) error
	// Sizes lists the files whose names start with some text. It need not look in folders that are no partition's.
	Sizes(start string) (map[string]int64, error)
	// Copy makes one file the first bytes of another, in a single step.
	Copy(from, to string, length int64) error
	// Move puts files, whose sizes are given, under the same names in a folder.
	Move(sizes map[string]int64, folder string) error
}

// Bookmark implements [connectors.Bookmarker]. It is the last file that was begun.
func (w *writer) Bookmark() []byte {
	return bookmark(&messages.FilePart{Generation: w.author.Generation, Number: w.begun, Name: w.table, Replaces: w.mode == connectors.Complete})
}

// Bookmark implements [connectors.Bookmarker]. It is as much of the one file as has been written.
func (w *directWriter) Bookmark() []byte {
	mark := &messages.FilePart{Generation: w.staging.Generation}
	if w.output != nil {
		mark.Name, mark.KeptBytes = w.output.part.Name, w.output.stored.bytes
	}
	return bookmark(mark)
}

func bookmark(last *messages.FilePart) []byte {
	encoded, _ := proto.Marshal(last) // A name that is not UTF-8 has already failed to be staged.
	return encoded
}

// BookmarkAfter returns the bookmark that a sink's generation has once it has begun so many files.
func BookmarkAfter(generation, files uint64) []byte {
	return bookmark(&messages.FilePart{Generation: generation, Number: files})
}

// lastBegun reads a bookmark. For a sink that the job did not have, it comes after all of the epoch's generation.
func lastBegun(epoch connectors.Published) *messages.FilePart {
	mark := &messages.FilePart{Generation: epoch.EpochGeneration}
	if len(epoch.Bookmark) > 0 {
		_ = proto.Unmarshal(epoch.Bookmark, mark) // Its manifest has a checksum.
	}
	return mark
}

// later reports whether a file was begun after an epoch, by this sink or, in a later generation, by any of the job's.
func (a Author) later(name string, epoch connectors.Published) bool {
	mark := lastBegun(epoch)
	if a.AfterGeneration(name, mark.Generation) {
		return true
	}
	generation, number, ours := a.parse(path.Base(name))
	return ours && len(epoch.Bookmark) > 0 && generation == mark.Generation && (number > mark.Number || number == 0 && mark.KeptBytes == 0)
}

// AfterGeneration reports whether any of the job's sinks named a file in a later generation than the given one.
func (a Author) AfterGeneration(name string, after uint64) bool {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	a.Sink, _ = strconv.Atoi(stem[strings.LastIndexByte(stem, '-')+1:]) // A name with no number fails the parse.
	generation, ours := a.GenerationOf(name)
	return ours && generation > after
}

// Withdraw implements [connectors.Withdrawer].
func (overwritingSink) Withdraw(context.Context, connectors.WithdrawRequest) (string, error) {
	return "", connectors.Permanent{Err: errors.New("an INSERT OVERWRITE cannot be rolled back, since the rows that it replaces are not kept")}
}

// Withdraw implements [connectors.Withdrawer]. A text file that was open at the epoch is left with the rows that it
// had then, as a restart would leave it. A whole table that the job had then is only copied, for its caller to replace.
func (s *sink) Withdraw(ctx context.Context, request connectors.WithdrawRequest) (what string, err error) {
	committed, carried, err := inheritance(request.WriteRequest)
	if err != nil {
		return "", err
	}
	w := &withdrawal{writer: newWriter(s, request.WriteRequest), epoch: request.Published, carried: carried,
		aside: fmt.Sprintf("%s/%s-after-epoch-%d/", withdrawnFolder, request.JobID, request.Epoch)}
	if err := w.place(ctx); err != nil {
		return "", err
	}
	if s.mode == connectors.Complete { // Its name does not tell one rollback's table from another's.
		w.aside += ordinal(request.Generation) + "/"
	}
	if request.DryRun {
		err = w.plan()
		return w.describe("would be"), err
	}
	if err := w.fence(ctx, committed); err != nil {
		return "", err
	}
	err = errors.Join(inOrder(w.plan, w.carryOut), w.staging.Leave(true))
	return w.describe("were"), err
}

// withdrawal is one sink's return to an epoch.
type withdrawal struct {
	*writer
	epoch   connectors.Published
	carried []*messages.FileCarry
	aside   string

	sizes          map[string]int64
	later, markers map[string]int64 // To be moved.
	cut            map[string]int64 // To be copied, and then left with this many bytes.
}

// fence starts by leaving, in case an earlier attempt died with this generation's number.
func (w *withdrawal) fence(ctx context.Context, committed []*messages.FilePart) error {
	table := ""
	if w.mode == connectors.Complete {
		table = w.table
	}
	return inOrder(func() error { return w.staging.Leave(true) }, func() error { return w.place(ctx) },
		func() error { return w.staging.TakeOver(committed) }, func() error { return w.staging.Revoke(lastBegun(w.epoch).Generation, table) })
}

func (w *withdrawal) plan() (err error) {
	w.later, w.markers, w.cut = map[string]int64{}, map[string]int64{}, map[string]int64{}
	if w.mode == connectors.Complete {
		return w.planTable()
	}
	if w.sizes, err = w.staging.Sizes(""); err != nil {
		return err
	}
	logged, emptied, kept := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, carry := range w.carried {
		logged[carry.Part.GetName()] = len(carry.Rows) > 0 // The epoch has its rows, which an heir writes again.
	}
	for name, size := range w.sizes {
		switch folder, base := path.Split(name); {
		case slices.ContainsFunc(strings.Split(folder, "/"), func(step string) bool { return step != "" && !isPartition(step) }):
			delete(w.sizes, name)
		case logged[name], w.author.later(name, w.epoch) && strings.Contains(base, "."+w.format.Name):
			w.later[name], emptied[folder] = size, true
		case !isHidden(base):
			kept[folder] = true
		}
	}
	for name, size := range w.sizes {
		if folder, base := path.Split(name); emptied[folder] && !kept[folder] && size == 0 && (base[0] == '_' || base == w.commit.marker) {
			w.markers[name] = 0
		}
	}
	w.planCut(lastBegun(w.epoch))
	for _, carry := range w.carried {
		w.planCut(carry.Part)
		if _, shown := w.sizes[carry.Partition+w.commit.marker]; shown && carry.UncommittedMillis != 0 {
			w.markers[carry.Partition+w.commit.marker] = 0
		}
	}
	return nil
}

func isPartition(folder string) bool { return strings.Contains(folder, "=") }

func (w *withdrawal) planCut(open *messages.FilePart) {
	if open.GetKeptBytes() > 0 && w.sizes[open.Name] > open.KeptBytes {
		w.cut[open.Name] = open.KeptBytes
	}
}

func (w *withdrawal) planTable() (err error) {
	if w.sizes, err = w.staging.Sizes(w.table); err != nil {
		return err
	}
	size, shown := w.sizes[w.table]
	if mark := lastBegun(w.epoch); shown && mark.Replaces && mark.Name == w.table {
		copies, err := w.staging.Sizes(w.aside)
		if _, copied := copies[w.aside+w.table]; !copied {
			w.cut[w.table] = size
		}
		return err
	} else if shown {
		w.later[w.table] = size
	}
	return nil
}

// carryOut takes success files first, so that none vouches for a partition that has lost a file.
func (w *withdrawal) carryOut() error {
	if err := w.staging.Move(w.markers, w.aside); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(w.cut)) {
		err := w.staging.Copy(name, w.aside+name, w.sizes[name])
		if err == nil && w.cut[name] < w.sizes[name] {
			err = w.staging.Copy(w.aside+name, name, w.cut[name])
		}
		if err != nil {
			return err
		}
	}
	failpoint.Reach("in-withdrawal")
	return w.staging.Move(w.later, w.aside)
}

func (w *withdrawal) describe(were string) string {
	files, folder := len(w.later)+len(w.markers)+len(w.cut), w.written
	if files == 0 {
		return ""
	}
	if w.mode == connectors.Complete && strings.HasSuffix(folder, w.table) {
		folder = strings.TrimSuffix(folder, w.table)
	} else {
		folder = strings.TrimSuffix(folder, "/") + "/"
	}
	return fmt.Sprintf("the rows of later epochs, in %s, %s moved to %s%s", english.Plural(files, "file", ""), were, folder, w.aside)
}
