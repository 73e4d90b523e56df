package s3

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/s3test"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
)

// connector asks for tiny pages, so that every listing has several.
var connector = file.Connector(file.Store{Schemes: Store().Schemes, Bucket: func(name string, options *connectors.Options) file.Bucket {
	b := newBucket(name, options).(*bucket)
	b.pageSize = 2
	return b
}})

// TestMain leaves the client no credentials but those that a test gives it, and no metadata service to ask.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

type folder struct {
	*s3test.Folder
	t *testing.T
}

func newFolder(t *testing.T) folder { return folder{s3test.New(t), t} }

func (f folder) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// table is lines in the folder "t", unless options say otherwise.
func (f folder) table(options ...string) connectors.Table {
	return sourcetest.Table(sourcetest.Line, append([]string{"path=" + f.Path("t"), "format=raw", "s3.endpoint=" + f.Endpoint,
		"s3.path.style.access=true", "s3.access-key=" + s3test.AccessKey, "s3.secret-key=" + s3test.SecretKey}, options...)...)
}

func (f folder) reader(options ...string) *sourcetest.Job {
	return sourcetest.NewJob(f.t, connector, f.table(options...))
}

func (f folder) writer(options ...string) *sourcetest.Writer {
	return sourcetest.NewWriter(f.t, connector, f.table(options...))
}

func (f folder) wantRows(options []string, rows ...string) {
	f.t.Helper()
	reader := f.reader(options...)
	reader.Want(reader.CatchUp(), rows...)
}

func (f folder) wantNoUploads() {
	f.t.Helper()
	if left := f.Uploads(); len(left) > 0 {
		f.t.Fatalf("uploads to %q are left", left)
	}
}

func lines(rows ...string) *column.Batch {
	batch := column.NewBatch(types.Of(sourcetest.Line))
	for _, row := range rows {
		batch.Columns[0].AppendString(row)
	}
	batch.Len = len(rows)
	return batch
}

// bulk returns lines of about so many bytes in all.
func bulk(bytes int) (rows []string) {
	for i := range bytes / 1000 {
		rows = append(rows, fmt.Sprintf("%0999d", i))
	}
	return rows
}

func TestPaths(t *testing.T) {
	f := newFolder(t)
	for _, name := range []string{"t/a.csv", "t/deep/b.csv", "t/deep/c d+é&.txt", "t/_SUCCESS", "t/.hidden/e.csv", "t-old/f.csv", "t.csv"} {
		f.Put(name, name)
	}
	for path, want := range map[string][]string{
		"t": {"t/a.csv", "t/deep/b.csv", "t/deep/c d+é&.txt"}, "t/deep/": {"t/deep/b.csv", "t/deep/c d+é&.txt"}, "t.csv": {"t.csv"},
		"t/**/*.csv": {"t/a.csv", "t/deep/b.csv"}, "t-*": {"t-old/f.csv"}, "t/_*": {"t/_SUCCESS"},
	} {
		f.wantRows([]string{"path=" + strings.Replace(f.Path(path), "s3:", "s3a:", 1)}, want...)
	}
	sourcetest.WantError(t, f.reader("path="+f.Path("t/a")).CatchUp(), "does not exist")
}

func TestWatchingAndResuming(t *testing.T) {
	f, big := newFolder(t), bulk(3<<20)
	job := f.reader("source.monitor-interval=1 ms")
	job.Want(job.CatchUp())
	f.Put("t/b", strings.Join(big, "\n"))
	ready, err := job.Poll()
	f.must(err)
	_, err = job.Read(ready[0])
	f.must(err)
	job.Stop()
	job.Want(job.CatchUp(), big...)

	f.Put("t/a", "one\n")
	f.Delete("t/b")
	job.Want(job.CatchUp(), "one")
	f.Put("t/a", "one\ntwo\n")
	job.Want(job.CatchUp(), "two")
	f.Put("t/a", "one\nthree\n")
	sourcetest.WantError(t, job.CatchUp(), f.Path("t/a"), "rewritten")
}

func TestAnObjectThatChangesIsNeverMixedWithTheOldOne(t *testing.T) {
	f, content := newFolder(t), strings.Join(bulk(3<<20), "\n")
	f.Put("t/a", content)
	job := f.reader()
	ready, err := job.Poll()
	f.must(err)
	then, err := job.Read(ready[0])
	f.Put("t/a", strings.ReplaceAll(content, "0", "x"))
	for err == nil && then == connectors.More {
		then, err = job.Read(ready[0])
	}
	if sourcetest.WantError(t, err, "changed while it was being read"); strings.Contains(strings.Join(job.Rows, ""), "x") {
		t.Fatal("rows came from both")
	}
}

func TestWriteAndReadBack(t *testing.T) {
	for _, options := range [][]string{{"format=json"}, {"format=csv", "compression=zstd"}, {"format=parquet", "parquet.compression=uncompressed"}} {
		f, rows := newFolder(t), bulk(11<<20)
		job := f.writer(options...)
		job.Stage(false, lines(rows[:6000]...), lines(rows[6000:]...))
		if shown := f.Objects(); len(shown) > 0 {
			t.Fatalf("%v are seen before they are published", shown)
		}
		job.Publish()
		f.must(job.Writer.Write(lines("never staged")))
		f.must(job.Writer.Close(false))
		f.wantRows(options, rows...)
		f.wantNoUploads()
	}
}

func TestAnHeirPublishesOnceAndFences(t *testing.T) {
	f := newFolder(t)
	job := f.writer()
	job.Stage(false, lines("a"))
	f.must(job.Writer.Write(lines("lost")))
	uncommitted, err := job.Writer.Stage(2)
	f.must(err)
	for range 5 {
		f.must(job.Writer.Write(lines("lost too")))
		_, err = job.Writer.Stage(2)
		f.must(err)
	}
	f.must(job.Writer.Write(lines("open")))
	paused := job.Restart()
	f.wantNoUploads()
	before := f.Objects()

	job.Restart()
	f.must(paused.Publish(job.Request.Unpublished))
	sourcetest.WantError(t, paused.Publish(uncommitted), "neither staged")
	_, err = paused.Stage(3)
	sourcetest.WantError(t, err, "taken over")
	if f.wantRows(nil, "a"); !maps.Equal(before, f.Objects()) {
		t.Fatal("a published object has changed")
	}

	f.Delete(slices.Collect(maps.Keys(before))[0])
	sourcetest.WantError(t, paused.Publish(job.Request.Unpublished), "neither staged")
}

func TestAnOpenFileIsPublishedAsItsEpochLeftIt(t *testing.T) {
	for _, size := range []int{1000, 6 << 20} {
		f, rows := newFolder(t), bulk(size)
		job := f.writer("sink.rolling-policy.rollover-interval=1 h")
		job.Commit(lines(rows...))
		job.Commit(lines("kept"))
		f.must(job.Writer.Write(lines(bulk(6 << 20)...)))
		f.must(job.Writer.Write(lines("lost")))
		job.Writer.(connectors.Carrier).Reach(0, true)
		_, err := job.Writer.Stage(3)
		f.must(err)
		f.must(job.Restart().Close(false))
		job.Restart()
		job.Commit(lines("next"))
		job.Stop()
		f.wantRows(nil, append(rows, "kept", "next")...)
		f.wantNoUploads()
	}
}

func TestPartitionsAndSuccessFiles(t *testing.T) {
	f := newFolder(t)
	table := func() connectors.Table {
		table := f.table("sink.partition-commit.policy.kind=success-file")
		table.Columns, table.Partitions = []types.Field{sourcetest.Line[0], {Name: "k", Type: types.String}}, []string{"k"}
		return table
	}
	rows := lines("a", "b")
	rows.Columns = append(rows.Columns, lines("../x y", "é").Columns...)
	sourcetest.NewWriter(t, connector, table()).Commit(rows)
	const part = "/part-j-0000000001-000000000"
	want := []string{"t/k=..%2Fx y/_SUCCESS", "t/k=..%2Fx y" + part + "1-0.raw", "t/k=é/_SUCCESS", "t/k=é" + part + "2-0.raw"}
	if got := slices.Sorted(maps.Keys(f.Objects())); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	reader := sourcetest.NewJob(t, connector, table())
	reader.Want(reader.CatchUp(), "a,../x y", "b,é")
}

func TestComplete(t *testing.T) {
	f := newFolder(t)
	job := f.writer("output-mode=complete", "path="+f.Path("t/table.raw"))
	job.Commit(lines("a"))
	job.Stage(false, lines("b"))
	older := job.Request.Unpublished
	f.must(job.Writer.Write(lines("lost")))
	paused := job.Restart()
	f.wantRows(nil, "b")
	job.Commit(lines("c"))
	f.must(paused.Publish(older))
	f.wantRows(nil, "c")
	job.Commit(lines())
	if f.wantNoUploads(); f.Get("t/table.raw") != "" {
		t.Fatal("the table is not empty")
	}
}

// TestTheServerKeepsItsSide checks what the fencing assumes of the server.
func TestTheServerKeepsItsSide(t *testing.T) {
	f := newFolder(t)
	name, prefix, _ := strings.Cut(strings.TrimPrefix(f.Path(""), "s3://"), "/")
	opened, err := newBucket(name, f.table().Options).Staging(t.Context(), prefix, file.Author{})
	f.must(err)
	s, part := opened.(*staging), &messages.FilePart{Name: "a"}
	draft, err := s.Create(part)
	f.must(err)
	_, err = io.WriteString(draft, "staged")
	f.must(errors.Join(err, draft.Finish(), s.Sync()))

	f.Put("a", "there first")
	sourcetest.WantError(t, s.complete(part, nil), "PreconditionFailed")
	sourcetest.WantError(t, s.complete(part, new(`"another"`)), "PreconditionFailed")
	f.Delete("a")
	_, err = s.sendPiece(t.Context(), part, 1, []byte("from a paused writer"))
	f.must(err)
	if err := s.complete(part, nil); codeOf(err) != "InvalidPart" && f.Get("a") != "staged" {
		t.Fatalf("the object holds %q, and the error is %v", f.Get("a"), err)
	}
}

func wantNoSecret(t *testing.T, err error, want string) {
	t.Helper()
	if sourcetest.WantError(t, err, want); strings.Contains(err.Error(), "hush") {
		t.Errorf("%v shows a secret", err)
	}
}

func TestBadOptions(t *testing.T) {
	for option, want := range map[string]string{
		"s3.access-key=a": "is required", "s3.secret-key=hush": "is required", "s3.endpoint=http://me:hush@127.0.0.1": "with no password",
		"path=s3://me:hush@bucket/t": "BUCKET/FOLDER", "sink.delivery-guarantee=at-least-once": "in a bucket",
	} {
		_, err := connector.Sink(sourcetest.Table(sourcetest.Line, "path=s3://bucket/t", "format=raw", option))
		wantNoSecret(t, err, want)
	}
}

func TestCredentials(t *testing.T) {
	f := newFolder(t)
	check := func(options ...string) error {
		return f.reader(options...).Source.(connectors.Checker).Check(t.Context())
	}
	none := []string{"s3.access-key=", "s3.secret-key="}
	for want, options := range map[string][]string{
		"check the secret key": {"s3.secret-key=hush"}, "check the access key": {"s3.access-key=hush"}, "no credentials": none,
		"AccessDenied": append(none, "s3.anonymous=true"), "create the bucket": {"path=s3://absent/t"},
	} {
		wantNoSecret(t, check(options...), want)
	}
	t.Setenv("AWS_ACCESS_KEY_ID", s3test.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", s3test.SecretKey)
	f.must(check(none...))
}
