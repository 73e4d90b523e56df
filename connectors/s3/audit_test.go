package s3

import (
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
)

func TestAFolderSaysWhatItHasAndWhoSignedIt(t *testing.T) {
	f := newFolder(t)
	sink, err := connector.Sink(f.table())
	f.must(err)
	want := func(rows bool, signatures ...string) {
		t.Helper()
		has, err := sink.(connectors.Auditable).HasRows(t.Context())
		f.must(err)
		got, err := sink.(connectors.Auditable).Signatures(t.Context())
		if f.must(err); has != rows || !slices.Equal(got, signatures) {
			t.Fatalf("it has rows: %v, and the signatures %q", has, got)
		}
	}
	f.Put("t2/other", "a\n")
	f.Put("t/.withdrawn/part-j_old-0000000001-0000000001-0.raw", "a\n")
	signing := connector
	signing.Sink = func(table connectors.Table) (connectors.Sink, error) {
		plain, err := connector.Sink(table)
		return plain.(connectors.Auditable).Signed("by_me"), err
	}
	job := sourcetest.NewWriter(t, signing, f.table())
	job.Stage(false, lines("a"))
	want(false)
	job.Restart()
	want(true, "by_me")
}
