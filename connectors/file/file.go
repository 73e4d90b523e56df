// Package file is the 'filesystem' connector. Its source reads a file, a folder or a glob, once or as they change,
// and can resume from any position. Its sink is exactly once: rows are staged out of sight, and shown when their epoch
// commits. What is inside a file is the business of its format, and how to reach a bucket that of a [Store].
//
// Start at [Read], [Watch] and [Write] for Go jobs, or [Connector] for SQL. The other names here serve package s3 and
// the engine, and are not a stable API.
package file

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/millrace-engine/millrace/connectors"
)

// Connector returns the 'filesystem' connector, for local paths and those of the given stores.
func Connector(stores ...Store) connectors.Connector {
	return connectors.Connector{
		Name:     "filesystem",
		Source:   func(table connectors.Table) (connectors.Source, error) { return newSource(table, stores) },
		Sink:     func(table connectors.Table) (connectors.Sink, error) { return newSink(table, stores) },
		Locate:   func(address, dir string) (connectors.Location, error) { return locate(address, dir, stores) },
		Metadata: metadata,
	}
}

// settings are a table's options. One table can be both read and written, so both sides ask for all of them.
type settings struct {
	connectors.Hider
	written string // The 'path' option, as it was given.
	path    string // The same with no scheme, and no bucket.
	dir     baseDir
	bucket  Bucket // Nil if the files are local.
	root    string // The bucket's address, which a key can follow.
	format  connectors.Format
	layout  layout

	filter   *regexp.Regexp // Nil if every file is read.
	interval time.Duration  // Zero if the table is not watched.

	mode        connectors.OutputMode
	atLeastOnce bool
	compression compression
	rolling     rollingPolicy
	commit      commitPolicy
}

func (s *settings) String() string { return s.written + " (" + s.format.Name + ")" }

// onDisk returns what [connectors.OnDisk] asks for. For a glob, it is the folder that the pattern starts in.
func (s *settings) onDisk() string {
	path := s.path
	if isGlob(path) {
		path, _ = doublestar.SplitPattern(filepath.ToSlash(path))
	}
	return s.dir.resolve(filepath.FromSlash(path))
}

var outputModes = map[string]connectors.OutputMode{
	"append": connectors.Append, "update": connectors.Update, "complete": connectors.Complete,
}

func readSettings(table connectors.Table, stores []Store) (s settings, err error) {
	options := table.Options
	path := options.Required("path")
	s = settings{
		Hider:       options,
		written:     options.Written("path"),
		dir:         baseDir(table.Dir),
		filter:      options.Pattern("source.path.regex-pattern"),
		interval:    options.Duration("source.monitor-interval", 0),
		mode:        outputModes[options.Choice("output-mode", "append", "update", "complete")],
		atLeastOnce: options.Choice("sink.delivery-guarantee", "exactly-once", "at-least-once") == "at-least-once",
		compression: readCompression(options),
		rolling:     readRollingPolicy(options),
		commit:      readCommitPolicy(table),
	}
	if _, watched := options.Lookup("source.monitor-interval"); watched && s.interval == 0 {
		options.Fail("source.monitor-interval", "must be more than zero")
	}
	if !s.findBucket(options, path, stores) {
		s.path = localPath(options, path)
	}
	options.Ignore("sink.parallelism", "sink.shuffle-by-partition.enable", "source.report-statistics")
	if s.layout, err = newLayout(table); err != nil {
		return s, err
	}
	if s.format, err = table.Format(""); err != nil {
		return s, err
	}
	return s, options.Err()
}

var bucketName = regexp.MustCompile(`^[\w.-]+$`)

func (s *settings) findBucket(options *connectors.Options, path string, stores []Store) (found bool) {
	scheme, rest, _ := strings.Cut(path, "://")
	at := slices.IndexFunc(stores, func(store Store) bool { return slices.Contains(store.Schemes, strings.ToLower(scheme)) })
	if at < 0 || scheme == path {
		return false
	}
	name, key, _ := strings.Cut(rest, "/")
	if !bucketName.MatchString(name) {
		options.Fail("path", "must be like %s://BUCKET/FOLDER; the server and the credentials have options of their own", scheme)
	}
	s.root, s.path, s.bucket = scheme+"://"+name+"/", strings.Trim(key, "/"), stores[at].Bucket(name, options)
	return true
}

// schemePrefix takes two letters or more, since one is a Windows drive.
var schemePrefix = regexp.MustCompile(`^(?i:(file):(?://)?|([a-z][a-z0-9+.-]+)://)`)

func localPath(options *connectors.Options, written string) string {
	path := written
	if match := schemePrefix.FindStringSubmatch(written); match != nil {
		if match[1] == "" {
			options.Fail("path", "has the scheme '%s', which is not supported here; give a local path", match[2])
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
	} else if path != "" && os.IsPathSeparator(path[0]) { // On Windows, /data is at the root of the directory's drive.
		return filepath.VolumeName(string(d)) + path
	}
	return filepath.Join(string(d), path)
}
