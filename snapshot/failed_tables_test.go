package snapshot

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAStoreOpensWholeAfterItsManifestFailedToSync(t *testing.T) {
	dir, after := t.TempDir(), t.TempDir()
	store, err := Open(dir)
	check(t, err)
	capture := &Capture{Epoch: 1}
	section := capture.Items("items", [][]byte{[]byte("saved")})
	_, err = store.Chunks("job").Put(t.Context(), capture)
	check(t, err)
	// Closing moves the memtable to a table. What is left if that fails is the memtable, and a manifest that names the table.
	check(t, os.CopyFS(after, os.DirFS(dir)))
	check(t, store.Close())
	manifest, err := os.ReadFile(filepath.Join(dir, "MANIFEST"))
	check(t, err)
	check(t, os.WriteFile(filepath.Join(after, "MANIFEST"), manifest, 0o600))

	store, err = Open(after)
	check(t, err)
	_, err = store.Chunks("job").Get(t.Context(), section.Chunks[0], nil)
	check(t, err)
	check(t, store.Close())
}
