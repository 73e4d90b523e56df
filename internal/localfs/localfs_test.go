package localfs

import (
	"os"
	"runtime"
	"testing"
)

func TestAScratchFileLeavesNothing(t *testing.T) {
	folder := t.TempDir()
	wantEmpty := func() {
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("the folder has %v, %v", left, err)
		}
	}
	file, err := Scratch(folder, "rows-")
	if err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS != "windows" {
		wantEmpty()
	}
	read := make([]byte, 4)
	if _, err := file.WriteString("millrace"); err != nil {
		t.Error(err)
	} else if _, err := file.ReadAt(read, 4); err != nil || string(read) != "race" {
		t.Errorf("read %q, %v", read, err)
	}
	if err := file.Close(); err != nil {
		t.Error(err)
	}
	wantEmpty()
}
