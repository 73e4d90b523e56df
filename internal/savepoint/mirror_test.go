package savepoint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/s3"
	"github.com/millrace-engine/millrace/internal/s3test"
	"github.com/millrace-engine/millrace/messages"
)

func onDiskAndOnS3(t *testing.T, test func(*testing.T, connectors.Location)) {
	t.Run("disk", func(t *testing.T) { test(t, at(t.TempDir())) })
	t.Run("s3", func(t *testing.T) {
		folder := s3test.New(t)
		t.Setenv("AWS_ACCESS_KEY_ID", s3test.AccessKey)
		t.Setenv("AWS_SECRET_ACCESS_KEY", s3test.SecretKey)
		test(t, must(Locate(file.Connector(s3.Store()).Locate, folder.Path("kept")+"?path-style-access=true&endpoint="+folder.Endpoint, "")))
		if uploads := folder.Uploads(); len(uploads) > 0 {
			t.Errorf("%v are left unfinished", uploads)
		}
	})
}

func TestAFileAppearsWholeAndIsNeverReplaced(t *testing.T) {
	onDiskAndOnS3(t, func(t *testing.T, folder connectors.Location) {
		h, large := newHost(t, nil).started(), strings.Repeat("0123456789", 1<<20)
		check(t, errors.Join(h.commit("a", large), h.commit("b", "small")))
		file := must(NewTarget(t.Context(), "a/", folder)).File("job", 2)
		wantError(t, file.Create(t.Context(), func(to io.Writer) error {
			must(io.WriteString(to, large))
			return io.ErrNoProgress
		}), io.ErrNoProgress.Error())
		if _, _, err := file.Open(t.Context()); !errors.Is(err, fs.ErrNotExist) || len(must(folder.List(t.Context()))) > 0 {
			t.Fatalf("a failed write has left something: %v", err)
		}
		must(Write(t.Context(), file, "job", h.Own, h.chunks))
		check(t, h.commit("b", "other"))
		_, err := Write(t.Context(), file, "job", h.Own, h.chunks)
		wantError(t, err, "is there already")
		heir := newHost(t, nil)
		heir.Savepoint = folder
		heir.started().want(large, "small")
	})
}

func TestTheLatestStartOwnsACheckpointFolder(t *testing.T) {
	onDiskAndOnS3(t, func(t *testing.T, folder connectors.Location) {
		first := newHost(t, folder).started()
		check(t, errors.Join(first.commit("a", "one"), first.mirror.Published(t.Context()), first.commit("b", "two")))
		second := newHost(t, folder).started()
		if second.want("one", "two"); second.Own.Id != first.Own.Id || second.Own.Generation <= first.Own.Generation || second.Own.Published {
			t.Fatalf("%v follows %v", second.Own, first.Own)
		}
		// The first is stopped while the number that it wants is taken, and again once that file has been deleted.
		for _, text := range []string{"three", "four"} {
			err := first.commit("b", "stale")
			if wantError(t, err, "has taken over"); !errors.As(err, new(connectors.Permanent)) {
				t.Error("the job would be restarted, and take the folder back")
			}
			check(t, errors.Join(second.commit("b", text), second.mirror.Published(t.Context())))
		}
		check(t, first.Forget(t.Context()))
		if first.started().want("one", "four"); !first.Own.Published {
			t.Error("the output would be published again")
		}
		wantError(t, second.commit("b", "stale"), "has taken over")
		check(t, first.Forget(t.Context()))
		newHost(t, folder).started().want()
	})
}

func bytesIn(dir string) (bytes int64, files int) {
	for _, entry := range must(os.ReadDir(filepath.Join(dir, "job"))) {
		bytes, files = bytes+must(entry.Info()).Size(), files+1
	}
	return bytes, files
}

func TestACheckpointHasOnlyWhatChangedAndTheFolderStaysSmall(t *testing.T) {
	dir, megabyte := t.TempDir(), strings.Repeat("x", 1<<20)
	h := newHost(t, at(dir)).started()
	check(t, h.commit("large", megabyte))
	for i := range 20 {
		check(t, errors.Join(h.commit("small", fmt.Sprint(i)), h.mirror.Published(t.Context())))
		if bytes, files := bytesIn(dir); files != 3 || bytes > 1<<20+1000 || h.mirror.sizes[h.mirror.number] > 1000 {
			t.Fatalf("the folder has %d bytes in %d files, and the last has %d", bytes, files, h.mirror.sizes[h.mirror.number])
		}
	}
	// A few bytes that stay do not keep a large file for ever.
	for number := range h.mirror.sizes {
		h.mirror.sizes[number] += 1 << 30
	}
	check(t, h.commit("small", "last"))
	if _, files := bytesIn(dir); files != 1 {
		t.Errorf("the folder has %d files", files)
	}
	check(t, errors.Join(os.RemoveAll(dir), h.commit("small", "after tidying")))
	newHost(t, at(dir)).started().want(megabyte, "after tidying")
}

func TestStateThatIsBehindOrDamagedIsHealedAndARollbackIsNotUndone(t *testing.T) {
	h := newHost(t, at(t.TempDir())).started()
	check(t, h.commit("a", "one"))
	earlier := advanced(h.Own, 1_000_000) // As after a recovery.
	check(t, h.commit("a", "two"))
	h.Own = earlier
	if h.started().want("two"); h.Own.Generation <= earlier.Generation {
		t.Errorf("generation %d has been used", h.Own.Generation)
	}
	clear(h.chunks)
	h.Suspect = true
	h.started().want("two")

	check(t, h.commit("b", "three"))
	h.Own = advanced(h.Own, 1)
	h.Own.Committed = &messages.Manifest{Generation: h.Own.Generation, Epoch: h.Own.Committed.Epoch + 1, Parts: h.Own.Committed.Parts[:1]}
	h.started().want("two")
	newHost(t, h.Checkpoints).started().want("two")
}

func TestAFolderIsNotTakenFromAnotherJobOrByOneThatDoesNotFit(t *testing.T) {
	h := newHost(t, at(t.TempDir())).started()
	check(t, h.commit("a", "one"))
	path := h.save()
	check(t, h.commit("a", "two"))

	stranger, _ := saved(t)
	stranger.Checkpoints = h.Checkpoints
	wantError(t, stranger.begin(), "checkpoints of another job")
	misfit := newHost(t, h.Checkpoints)
	misfit.Fits = func(*messages.JobRecord) error { return errors.New("it would lose state") }
	wantError(t, misfit.begin(), "would lose state")
	wantError(t, newHost(t, h.Checkpoints).from(path).begin(), "state in its checkpoint folder")
	check(t, h.commit("a", "three"))

	path = h.save()
	heir := newHost(t, h.Checkpoints).from(path).started()
	check(t, heir.commit("a", "four"))
	newHost(t, h.Checkpoints).from(path).started().want("four")
}
