package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"strconv"

	jsonformat "github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/deadletter"
	"github.com/millrace-engine/millrace/internal/query"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/types"
)

// Script is SQL to be checked or run.
type Script struct {
	Text string `json:"script"`
	Dir  string `json:"dir" doc:"What relative paths are relative to: by default the job's, or else the server's working directory"`
	Job  string `json:"job" doc:"A job whose result tables and dead_letters the script can read, in batch mode"`
}

// Query is a script with one SELECT.
type Query struct {
	Script
	Limit   int  `json:"limit" doc:"The most rows that the result can have at once; 0 for no limit"`
	Batches bool `json:"batches" doc:"Give rows as the command line of the same build reads them"`
}

// Checked is what planning a script found.
type Checked struct {
	Errors  []Fault `json:"errors" doc:"The first, if there is one"`
	Inserts bool    `json:"inserts" doc:"It writes, and so is to be submitted and not queried"`
}

// Fault is an error at a place in a script, counted in characters from 1.
type Fault struct {
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// Table is one that a job writes.
type Table struct {
	Name       string   `json:"name"`
	Columns    []Column `json:"columns"`
	Key        []string `json:"key" doc:"The columns that a lookup goes by"`
	Unreadable string   `json:"unreadable,omitempty" doc:"Why it can only be tailed"`
}

// Column is a name and a SQL type.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Found is the rows that have a key.
type Found struct {
	Columns []Column          `json:"columns"`
	Epoch   uint64            `json:"epoch"`
	Rows    []json.RawMessage `json:"rows" doc:"Each an array of values"`
	Notices []string          `json:"notices,omitempty"`
}

// noticeHeader says why a list may lack something.
const noticeHeader = "Millrace-Notice"

func (e endpoints) queryRoutes(r *router) {
	const table = "/api/jobs/{name}/tables/{table}"
	line := reflect.TypeFor[ResultLine]()
	post(r, route{path: "/api/sql/check", summary: "Plan a script, and say where it is wrong"}, e.check)
	r.raw(route{method: http.MethodPost, path: "/api/sql/query", summary: "Run a SELECT, and stream its rows", long: true,
		body: reflect.TypeFor[Query](), reply: line, replyType: jsonLines}, e.query)
	get(r, route{path: "/api/jobs/{name}/tables", summary: "List the tables that a job writes"}, e.tables)
	r.raw(route{method: http.MethodGet, path: table + "/lookup", summary: "Find a table's rows by key, as of the last committed epoch",
		query: []string{"key", "by", "batches"}, reply: reflect.TypeFor[Found]()}, e.lookup)
	r.raw(route{method: http.MethodGet, path: table + "/tail", summary: "Stream the rows that reach a table", long: true,
		query: []string{"batches"}, reply: line, replyType: jsonLines}, e.tail)
	r.raw(route{method: http.MethodGet, path: "/api/jobs/{name}/dead-letters", summary: "List a job's latest late rows and bad records, newest first",
		query: []string{"limit"}, reply: reflect.TypeFor[[]deadletter.Letter]()}, e.deadLetters)
}

func (e endpoints) request(ctx context.Context, script Script) (request query.Request, err error) {
	if script.Job != "" && script.Dir == "" {
		job, err := e.Entry(ctx, script.Job)
		if err != nil {
			return request, err
		}
		script.Dir = job.Spec.Dir
	}
	script.Dir, err = absolute(script.Dir)
	return query.Request{Script: script.Text, Dir: script.Dir, Job: script.Job}, err
}

func (e endpoints) check(r *http.Request, script Script) (Checked, error) {
	request, err := e.request(r.Context(), script)
	if err != nil {
		return Checked{}, err
	}
	inserts, fault, err := e.queries.Check(r.Context(), request)
	checked := Checked{Errors: []Fault{}, Inserts: inserts}
	if placed, is := errors.AsType[*ast.Error](fault); is && placed.Source != nil {
		line, column := placed.LineAndColumn()
		checked.Errors = append(checked.Errors, Fault{line, column, placed.Cause.Error()})
	} else if fault != nil {
		checked.Errors = append(checked.Errors, Fault{1, 1, fault.Error()})
	}
	return checked, err
}

func (e endpoints) query(w http.ResponseWriter, r *http.Request) {
	var asked Query
	if err := decodeBody(r, &asked); err != nil {
		refuse(w, err)
		return
	}
	request, err := e.request(r.Context(), asked.Script)
	if request.Limit = asked.Limit; err == nil && asked.Limit < 0 {
		err = errorf(http.StatusBadRequest, "the limit cannot be negative; 0 is no limit")
	}
	out, truncated := &resultWriter{to: w, batches: asked.Batches}, false
	if err == nil {
		truncated, err = e.queries.Run(r.Context(), request, out)
	}
	out.end(truncated, err)
}

func (e endpoints) tables(r *http.Request) ([]Table, error) {
	found, err := e.queries.Tables(r.Context(), nameIn(r))
	tables := make([]Table, len(found))
	for i, t := range found {
		tables[i] = Table{Name: t.Name, Columns: columnsOf(t.Columns), Unreadable: t.Unreadable}
		for _, place := range t.Key {
			tables[i].Key = append(tables[i].Key, t.Columns[place].Name)
		}
	}
	return tables, err
}

func columnsOf(fields []types.Field) []Column {
	columns := make([]Column, len(fields))
	for i, field := range fields {
		columns[i] = Column{field.Name, field.Type.String()}
	}
	return columns
}

func (e endpoints) lookup(w http.ResponseWriter, r *http.Request) {
	asked := r.URL.Query()
	found, err := e.queries.Lookup(r.Context(), query.Lookup{Job: nameIn(r), Table: r.PathValue("table"), By: asked["by"], Key: asked["key"]})
	out := &resultWriter{to: w, batches: true}
	switch {
	case err != nil:
		out.end(false, err)
	case asked.Has("batches"):
		err = cmp.Or(out.Begin(found.Header), out.Rows(found.Rows))
		for _, notice := range found.Notices {
			err = cmp.Or(err, out.Notice(notice))
		}
		out.end(false, err)
	default:
		reply(w, http.StatusOK, Found{columnsOf(found.Columns), found.Epoch, arraysOf(found.Header, found.Rows), found.Notices})
	}
}

func arraysOf(header query.Header, rows *column.Batch) []json.RawMessage {
	values, arrays := jsonformat.NewValues(header.Columns, header.Zone), make([]json.RawMessage, rows.Len)
	values.Bind(rows)
	for row := range arrays {
		arrays[row] = values.Append(nil, row)
	}
	return arrays
}

func (e endpoints) tail(w http.ResponseWriter, r *http.Request) {
	out := &resultWriter{to: w, batches: r.URL.Query().Has("batches")}
	out.end(false, e.queries.Tail(r.Context(), nameIn(r), r.PathValue("table"), out))
}

func (e endpoints) deadLetters(w http.ResponseWriter, r *http.Request) {
	const most = 10_000
	limit, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), "100"))
	if err != nil || limit < 1 || limit > most {
		refuse(w, errorf(http.StatusBadRequest, "the limit must be from 1 to %d; for more, query the table dead_letters", most))
		return
	}
	letters, notice, err := e.queries.DeadLetters(r.Context(), nameIn(r), limit)
	if err != nil {
		refuse(w, err)
		return
	} else if notice != "" {
		w.Header().Set(noticeHeader, notice)
	}
	reply(w, http.StatusOK, orEmpty(letters))
}

// Tables lists those that a job writes.
func (c *Client) Tables(ctx context.Context, job string) (tables []Table, err error) {
	err = c.call(ctx, http.MethodGet, jobPath(job, "/tables"), nil, &tables)
	return tables, err
}

// Query runs a SELECT.
func (c *Client) Query(ctx context.Context, asked Query, to query.Receiver) (truncated bool, err error) {
	asked.Batches = true
	return c.receive(ctx, http.MethodPost, "/api/sql/query", asked, to)
}

// Lookup finds rows by key.
func (c *Client) Lookup(ctx context.Context, lookup query.Lookup, to query.Receiver) error {
	asked := url.Values{"key": lookup.Key, "by": lookup.By, "batches": {"true"}}
	_, err := c.receive(ctx, http.MethodGet, jobPath(lookup.Job, "/tables/"+segment(lookup.Table)+"/lookup?"+asked.Encode()), nil, to)
	return err
}

// Tail gives the rows that reach a table, until its job or ctx ends.
func (c *Client) Tail(ctx context.Context, job, table string, to query.Receiver) error {
	_, err := c.receive(ctx, http.MethodGet, jobPath(job, "/tables/"+segment(table)+"/tail?batches=true"), nil, to)
	return err
}
