// Package deadletter reads back the late rows and bad records that jobs have kept in a folder. Finding lines is apart
// from decoding them, since on a cluster those happen on different nodes. Start at [Read].
package deadletter

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/internal/text"
)

// Take is given whole lines of a file, which it may keep. A file can come in several pieces.
type Take func(file string, lines []byte) error

// pieceBytes is about how much of a file is in one piece.
const pieceBytes = 1 << 20

// Read gives all of a job's letters, oldest first; or, if newest is above zero, just so many of the latest.
func Read(dir, jobID string, newest int, take Take) error {
	files, err := list(dir, jobID)
	if newest > 0 {
		slices.Reverse(files)
	}
	for wanted := newest; len(files) > 0 && err == nil && (newest == 0 || wanted > 0); files = files[1:] {
		name := files[0].Name()
		err = readFile(filepath.Join(dir, name), wanted, func(lines []byte) error {
			wanted = max(0, wanted-bytes.Count(lines, []byte("\n")))
			return take(name, lines)
		})
	}
	return err
}

func list(dir, jobID string) (files []fs.FileInfo, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "part-"+jobID+"-") {
			continue
		}
		if info, err := entry.Info(); err == nil { // Otherwise its retention has just ended.
			files = append(files, info)
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return files, unlessAbsent(err)
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// readFile gives all of a file, or its last lines if that number is above zero.
func readFile(path string, last int, take func([]byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return unlessAbsent(err)
	}
	defer file.Close() //nolint:errcheck // It is only read.
	if last > 0 {
		if err := seekLastLines(file, last); err != nil {
			return err
		}
	}
	for reader := bufio.NewReader(file); ; {
		piece, err := io.ReadAll(io.LimitReader(reader, pieceBytes))
		if err != nil || len(piece) == 0 {
			return err
		}
		rest, err := reader.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err := take(append(piece, rest...)); err != nil {
			return err
		}
	}
}

func seekLastLines(file *os.File, lines int) error {
	end, err := file.Seek(0, io.SeekEnd)
	block, start := make([]byte, 64<<10), int64(0)
	for end--; end > 0 && err == nil && start == 0; { // The last byte ends a line, and starts none.
		from := max(0, end-int64(len(block)))
		_, err = file.ReadAt(block[:end-from], from)
		for ; end > from && start == 0; end-- {
			if block[end-from-1] != '\n' {
				continue
			}
			if lines--; lines == 0 {
				start = end
			}
		}
	}
	_, seekErr := file.Seek(start, io.SeekStart)
	return cmp.Or(err, seekErr)
}

// Letter is a row that a job could not use.
type Letter struct {
	Reason string    `json:"reason" enum:"late,bad"`
	Source *string   `json:"source" doc:"The file or partition that it came from, if that is known."`
	Line   *int64    `json:"line" doc:"Its line or offset there."`
	Cause  string    `json:"cause"`
	Record string    `json:"record"`
	SeenAt time.Time `json:"seen_at"`
}

// Decode returns the letters in some lines.
func Decode(file string, lines []byte) (letters []Letter, err error) {
	for line := range bytes.Lines(lines) {
		var saved struct {
			Letter
			SeenAt string `json:"seen_at"`
		}
		if err := json.Unmarshal(line, &saved); err != nil {
			return nil, fmt.Errorf("the dead letters in %s are damaged (%w); move that file away", file, err)
		}
		seconds, nanos, _, _ := text.ParseTimestamp([]byte(saved.SeenAt))
		saved.Letter.SeenAt = time.Unix(seconds, nanos).UTC()
		letters = append(letters, saved.Letter)
	}
	return letters, nil
}
