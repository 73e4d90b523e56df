package shell

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

const keptEntries = 1000

// History is what has been typed. It is saved in a file that only its owner can read, one quoted entry a line. An
// entry that holds a secret can be recalled until the shell ends, and is never saved.
type History struct {
	path    string // "" if nothing is saved.
	entries []string
}

// OpenHistory loads the user's history. With an error, the history still works, and saves nothing.
func OpenHistory() (*History, error) {
	folder, err := os.Getenv("XDG_STATE_HOME"), error(nil)
	if folder == "" {
		folder, err = os.UserConfigDir()
	}
	h := new(History)
	if err == nil {
		err = h.load(filepath.Join(folder, "millrace", "history"))
	}
	return h, err
}

func (h *History) load(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := errors.Join(appendTo(path, ""), os.Chmod(path, 0o600)); err != nil {
		return err
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	lines := strings.SplitAfter(string(saved), "\n")
	if len(lines) > 2*keptEntries { // Seldom, since another shell may be adding to it.
		lines = lines[len(lines)-keptEntries:]
		if err := os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600); err != nil {
			return err
		}
	}
	for _, line := range lines {
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			h.entries = append(h.entries, entry)
		}
	}
	h.path = path
	return nil
}

func appendTo(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// Write adds an entry, and returns how many there are.
func (h *History) Write(entry string) (_ int, err error) {
	entry = strings.TrimSpace(entry)
	h.entries = append(h.entries, entry)
	if h.path != "" && ast.NewSource("", entry).Redacted() == entry {
		err = appendTo(h.path, strconv.Quote(entry)+"\n")
	}
	return len(h.entries), err
}

// GetLine returns an entry, counting from the oldest.
func (h *History) GetLine(at int) (string, error) {
	if at < 0 || at >= len(h.entries) {
		return "", fmt.Errorf("the history has no entry %d", at)
	}
	return h.entries[at], nil
}

// Len returns how many entries there are.
func (h *History) Len() int { return len(h.entries) }

// Dump returns the entries, as the line editor requires.
func (h *History) Dump() any { return h.entries }
