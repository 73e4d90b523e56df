package sourcetest

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Epoch returns what a manifest would hold of the last epoch, which has been published.
func (w *Writer) Epoch() connectors.WithdrawRequest {
	return connectors.WithdrawRequest{WriteRequest: w.Request, Published: connectors.Published{Epoch: w.epoch,
		EpochGeneration: w.Request.Generation, Bookmark: w.Writer.(connectors.Bookmarker).Bookmark()}}
}

// RollBack withdraws what followed an epoch, and checks that a dry run foretells that and a second call adds nothing.
func (w *Writer) RollBack(to connectors.WithdrawRequest) (what string) {
	w.t.Helper()
	w.Request.Generation++
	w.Request.Unpublished, w.Request.Carried, to.Generation = nil, to.Carried, w.Request.Generation
	var said [3]string
	for i := range said {
		var err error
		to.DryRun = i == 0
		said[i], err = w.sink.(connectors.Withdrawer).Withdraw(w.t.Context(), to)
		w.must(err)
	}
	if strings.Replace(said[0], "would be", "were", 1) != said[1] || said[2] != "" {
		w.t.Fatalf("a dry run, a rollback and its repeat said %q", said)
	}
	return said[1]
}

// Folder is where a file connector writes, for [TestWithdrawal].
type Folder struct {
	Connector connectors.Connector
	Table     func(options ...string) connectors.Table // Of [Line].
	Files     func() map[string]string                 // The content of every file, by its name in the folder.
}

// TestWithdrawal takes sinks that write folders through rollbacks.
func TestWithdrawal(t *testing.T, newFolder func(*testing.T) Folder) {
	const rolling, success = "sink.rolling-policy.rollover-interval=1 h", "sink.partition-commit.policy.kind=success-file"
	run := func(name string, test func(shelf)) {
		t.Run(name, func(t *testing.T) { test(shelf{newFolder(t), t}) })
	}
	run("twice, past a stale writer and another job's files", func(s shelf) {
		other := s.writer()
		other.Stop()
		other.Request.JobID, other.Request.Generation = "other", 7
		other.Restart()
		job := s.writer()
		job.Commit(rowsOf("a"))
		first := job.Epoch()
		job.Commit(rowsOf("b"))
		second := job.Epoch()
		job.Commit(rowsOf("c"))
		other.Commit(rowsOf("theirs"))
		job.Restart()
		job.Commit(rowsOf("d"))
		job.Stage(false, rowsOf("unpublished"))
		stale, parts := job.Writer, job.Request.Unpublished
		if what := job.RollBack(second); !strings.Contains(what, "in 2 files, were moved to ") || !strings.HasSuffix(what, "/.withdrawn/j-after-epoch-2/") {
			s.t.Errorf("it said %q", what)
		}
		if stale.Publish(parts) == nil {
			s.t.Error("a stale writer has published")
		}
		s.want("a b theirs", "c d")
		job.Restart()
		job.Commit(rowsOf("e"))
		job.RollBack(first)
		s.want("a theirs", "b c d e")
	})
	run("a file that was open", func(s shelf) {
		job := s.writer(rolling)
		job.Commit(rowsOf("a"))
		first := job.Epoch()
		job.Commit(rowsOf("b"))
		second := job.Epoch()
		job.Commit(rowsOf("c"))
		job.Stop()
		job.RollBack(second)
		s.want("a b", "a b c")
		job.RollBack(first)
		job.Restart()
		job.Commit(rowsOf("d"))
		job.Stop()
		s.want("a d", "a a b b c")
	})
	run("a file that is still open", func(s shelf) {
		job := s.writer(rolling)
		job.Commit(rowsOf("a"))
		first := job.Epoch()
		job.Commit(rowsOf("b"))
		job.RollBack(first)
		job.Restart()
		job.Stop()
		s.want("a", "")
	})
	run("partitions and success files", func(s shelf) {
		table := s.Table(success, "sink.partition-commit.trigger=partition-time")
		table.Columns, table.Partitions = []types.Field{Line[0], {Name: "k", Type: types.String}}, []string{"k"}
		job := NewWriter(s.t, s.Connector, table)
		in := func(day, row string) *column.Batch {
			return &column.Batch{Len: 1, Columns: []*column.Vector{rowsOf(row).Columns[0], rowsOf(day).Columns[0]}}
		}
		job.Watermark = 1
		job.Commit(in("1970-01-01", "done"), in("1970-01-02 10:00:00", "pending"))
		epoch := job.Epoch()
		job.Watermark = windowing.End
		job.Commit(in("1970-01-01", "late"), in("1970-01-03 10:00:00", "new"))
		job.RollBack(epoch)
		s.want("done pending", "late new")
		markers := slices.DeleteFunc(slices.Collect(maps.Keys(s.Files())), func(name string) bool { return name[0] == '.' || !strings.HasSuffix(name, "_SUCCESS") })
		if !slices.Equal(markers, []string{"k=1970-01-01/_SUCCESS"}) {
			s.t.Errorf("the success files are %q", markers)
		}
	})
	run("a sink that was removed and then added again", func(s shelf) {
		job := s.writer()
		job.Commit(rowsOf("a"))
		job.Stop()
		without := connectors.WithdrawRequest{WriteRequest: connectors.WriteRequest{JobID: "j", Sink: 1}, Published: connectors.Published{Epoch: 9, EpochGeneration: 2}}
		job.Request.Generation, job.Request.Sink = 2, 3
		job.Restart()
		job.Commit(rowsOf("b"))
		job.Stage(false, rowsOf("unpublished"))
		stale, parts := job.Writer, job.Request.Unpublished
		if job.RollBack(without); stale.Publish(parts) == nil {
			s.t.Error("a stale writer has published")
		}
		s.want("a", "b")
	})
	run("a whole table", func(s shelf) {
		job := s.writer("output-mode=complete")
		job.Commit(rowsOf("a"))
		epoch := job.Epoch()
		job.Commit(rowsOf("b"))
		job.RollBack(epoch)
		job.Restart()
		job.Commit(rowsOf("c"))
		s.want("c", "b")
		epoch.Bookmark = nil
		job.RollBack(epoch)
		s.want("", "b c")
	})
}

type shelf struct {
	Folder
	t *testing.T
}

func (s shelf) writer(options ...string) *Writer {
	return NewWriter(s.t, s.Connector, s.Table(options...))
}

// want checks the lines that are on show, and those that have been moved aside.
func (s shelf) want(shown, aside string) {
	s.t.Helper()
	var lines [2][]string
	for name, content := range s.Files() {
		if strings.HasPrefix(name, ".withdrawn/") {
			lines[1] = append(lines[1], strings.Fields(content)...)
		} else if name[0] != '.' {
			lines[0] = append(lines[0], strings.Fields(content)...)
		}
	}
	for i, want := range []string{shown, aside} {
		if slices.Sort(lines[i]); strings.Join(lines[i], " ") != want {
			s.t.Fatalf("%q are on show and %q aside, want %q and %q", lines[0], lines[1], shown, aside)
		}
	}
}

func rowsOf(line string) *column.Batch {
	rows := column.NewBatch(types.Of(Line))
	rows.Columns[0].AppendString(line)
	rows.Len = 1
	return rows
}
