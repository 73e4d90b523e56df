package file

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// A job that saves nothing has no heir to clear up after it. It locks a file in its staging folder for as long as it
// lives, and then says in another which machine it is on, since some file systems do not share locks between machines.
// All of this is only tidiness, so a step that fails leaves the folder where it is.
const (
	leaseName = ".lease"
	hostName  = ".transient"
)

func (s *staging) takeLease() {
	s.lease = flock.New(filepath.Join(s.own(), leaseName))
	host, err := os.Hostname()
	if locked, _ := s.lease.TryLock(); locked && err == nil {
		_ = os.WriteFile(filepath.Join(s.own(), hostName), []byte(host), 0o666)
	}
}

// removeAbandoned removes the staging folders of this machine's transient jobs that have died.
func (s *staging) removeAbandoned() {
	entries, _ := os.ReadDir(s.folder)
	for _, entry := range entries {
		if folder := filepath.Join(s.folder, entry.Name()); entry.IsDir() && strings.HasPrefix(entry.Name(), stagingPrefix) && isAbandoned(folder) {
			_ = os.RemoveAll(folder)
		}
	}
}

func isAbandoned(folder string) bool {
	host, _ := os.Hostname()
	if owner, err := os.ReadFile(filepath.Join(folder, hostName)); err != nil || string(owner) != host {
		return false
	}
	lease := flock.New(filepath.Join(folder, leaseName))
	defer closeReadOnly(lease)
	free, _ := lease.TryLock()
	return free
}
