// Package file is the 'filesystem' connector. Its source reads a file, a folder or a glob, once or as they change,
// and can resume from any position. Its sink is exactly once: rows are staged under hidden names, and renamed when
// their epoch commits. What is inside a file is the business of its format.
package file

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/millrace-engine/millrace/connectors"
)

// Connector returns the 'filesystem' connector.
func Connector() connectors.Connector {
	return connectors.Connector{Name: "filesystem", Source: newSource, Sink: newSink}
}

const gzipSuffix = ".gz"

// settings are a table's options. One table can be both read and written, so both sides ask for all of them.
type settings struct {
	written string // The 'path' option, as it was given.
	path    string // The same with no scheme.
	dir     baseDir
	format  connectors.Format

	filter   *regexp.Regexp // Nil if every file is read.
	interval time.Duration  // Zero if the table is not watched.

	mode        connectors.OutputMode
	atLeastOnce bool
	gzip        bool
}

func (s *settings) String() string { return s.written + " (" + s.format.Name + ")" }

// Path implements [connectors.OnDisk]. For a glob, it is the folder that the pattern starts in.
func (s *settings) Path() string {
	path := s.path
	if isGlob(path) {
		path, _ = doublestar.SplitPattern(filepath.ToSlash(path))
	}
	return s.dir.resolve(filepath.FromSlash(path))
}

var outputModes = map[string]connectors.OutputMode{
	"append": connectors.Append, "update": connectors.Update, "complete": connectors.Complete,
}

func readSettings(table connectors.Table) (settings, error) {
	options := table.Options
	path := options.Required("path")
	s := settings{
		written:     options.Written("path"),
		dir:         baseDir(table.Dir),
		filter:      options.Pattern("source.path.regex-pattern"),
		interval:    options.Duration("source.monitor-interval", 0),
		mode:        outputModes[options.Choice("output-mode", "append", "update", "complete")],
		atLeastOnce: options.Choice("sink.delivery-guarantee", "exactly-once", "at-least-once") == "at-least-once",
		gzip:        options.Choice("compression", "none", "gzip") == "gzip",
	}
	if _, watched := options.Lookup("source.monitor-interval"); watched && s.interval == 0 {
		options.Fail("source.monitor-interval", "must be more than zero")
	}
	s.path = localPath(options, path)
	options.Ignore("sink.rolling-policy.", "sink.parallelism", "sink.shuffle-by-partition.enable",
		"auto-compaction", "compaction.", "source.report-statistics")
	if len(table.Partitions) > 0 {
		return s, errors.New("PARTITIONED BY is not supported for files; keep the columns in the files themselves")
	}
	var err error
	if s.format, err = table.Format(""); err != nil {
		return s, err
	}
	return s, options.Err()
}

// schemePrefix takes two letters or more, since one is a Windows drive.
var schemePrefix = regexp.MustCompile(`^(?i:(file):(?://)?|([a-z][a-z0-9+.-]+)://)`)

func localPath(options *connectors.Options, written string) string {
	path := written
	if match := schemePrefix.FindStringSubmatch(written); match != nil {
		if match[1] == "" {
			options.Fail("path", "has the scheme '%s', which is not supported; give a local path or a file:// one", match[2])
		}
		path = written[len(match[0]):]
		if drive := strings.TrimPrefix(path, "/"); len(filepath.VolumeName(drive)) == len("C:") {
			path = drive
		}
	}
	if path == "" {
		options.Fail("path", "is empty; give a file or a folder")
	}
	return filepath.Clean(path)
}

// baseDir is what relative paths are relative to. Messages and positions keep paths as the user wrote them.
type baseDir string

func (d baseDir) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(string(d), path)
}
