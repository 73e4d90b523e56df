// Package frame is Millrace's DataFrame API, and its SQL from Go. Frames, SQL and the typed streams of package stream
// are steps of one [stream.Job], and convert into one another. A frame's steps are planned exactly as the SQL that they
// stand for is, so they are as fast, and a query over a file and one over a stream differ only in how they read and write.
//
// Start at [NewSession] and [Read]. Adding a step never fails: mistakes are collected with their places in the
// program, and the job's Err and Run return them.
package frame

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/stream"
)

// Session holds a job's tables, views and functions. It is for one goroutine.
type Session struct {
	job   *bridge.Job
	sql   *sql.Session
	views int
}

// Option is a setting of a session's job.
type Option func(*Session)

// Batch makes results final: each is emitted once, at the end of input, and no row is late. Every source must end.
func Batch() Option { return func(s *Session) { s.job.Graph().Batch = true } }

// Zone sets the time zone that windows follow and times are written in. The default is UTC.
func Zone(zone *time.Location) Option { return func(s *Session) { s.job.Graph().Zone = zone } }

// StateTTL drops a key of an aggregation, a join or a deduplication that has been untouched for so long.
func StateTTL(ttl time.Duration) Option { return func(s *Session) { s.job.Graph().StateTTL = ttl } }

// Connectors lets CREATE TABLE in [Session.Exec] use some connectors and formats. [Read] and [Write] bring their own.
func Connectors(registry connectors.Registry) Option {
	return func(s *Session) { s.sql.Link(registry) }
}

// NewSession returns a session that adds its steps to a job.
func NewSession(job *stream.Job, options ...Option) *Session {
	s := &Session{job: (*bridge.Job)(job)}
	s.sql, _ = sql.NewSession(sql.Config{Stdout: os.Stdout, Stderr: os.Stderr, Dir: s.job.Config().Dir}) // Only an init script can fail.
	for _, option := range options {
		option(s)
	}
	return s
}

// Register lets SQL, [Call] and [Expr] use Go functions by their names.
func (s *Session) Register(functions ...Function) {
	for _, function := range functions {
		s.sql.Register(sql.Function(function))
	}
}

// Exec takes SQL that declares tables, views and functions, and adds any INSERT in it to the job.
func (s *Session) Exec(script string) {
	if s.job.Err() == nil {
		s.check(s.sql.CompileInto(s.job.Graph(), "sql", script))
	}
}

// SQL returns the result of a query over the session's tables and views.
func (s *Session) SQL(query string) Frame {
	if s.job.Err() != nil {
		return Frame{session: s}
	}
	parsed, err := parse(query)
	if !s.check(err) {
		return Frame{session: s}
	}
	columns, err := s.sql.Columns(parsed)
	s.check(err)
	s.views++
	view := fmt.Sprint("frame$", s.views)
	s.Exec("CREATE VIEW " + ast.Quote(view) + " AS\n" + query)
	return Frame{session: s, view: view, columns: columns}
}

// Table returns the rows of a table or a view.
func (s *Session) Table(name string) Frame { return s.SQL("SELECT * FROM " + ast.Quote(name)) }

func parse(query string) (*ast.Query, error) {
	statements, err := parser.Parse("sql", query)
	if err != nil {
		return nil, err
	}
	if len(statements) == 1 {
		if parsed, isQuery := statements[0].(*ast.Query); isQuery {
			return parsed, nil
		}
	}
	return nil, errors.New("it must be one query; Exec takes other statements")
}

// check records a mistake, at the place in the user's program that made it, unless err is nil.
func (s *Session) check(err error) (ok bool) { return err == nil || s.job.Check(caller(), err) }

func caller() string {
	const ours = "github.com/millrace-engine/millrace/frame."
	callers := make([]uintptr, 16)
	for frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)]); ; {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, ours) {
			return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
}
