package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/millrace-engine/millrace/internal/monitor"
)

func (e endpoints) monitoringRoutes(r *router) {
	about := func(topic monitor.Topic, summary string, query ...string) route {
		return route{path: "/api/jobs/{name}/" + string(topic), summary: summary, query: query}
	}
	lines := func(report monitor.Report) []monitor.Line { return report.Lines }
	get(r, about(monitor.StatusTopic, "Say in words what a job is doing, and what holds its output back"),
		answering(e, monitor.StatusTopic, func(report monitor.Report) monitor.Status { return report.Status }))
	get(r, about(monitor.GraphTopic, "Give a job's stages, with their rates, watermarks and back-pressure"),
		answering(e, monitor.GraphTopic, func(report monitor.Report) monitor.Graph { return report.Graph }))
	get(r, about(monitor.HistoryTopic, "Give a job's rates and lag for each recent second, after a time in milliseconds", "after"),
		answering(e, monitor.HistoryTopic, func(report monitor.Report) []monitor.Point { return report.History }))
	get(r, about(monitor.ProgressTopic, "Give a record of each of a job's recent epochs, after some epoch", "after"),
		answering(e, monitor.ProgressTopic, func(report monitor.Report) []monitor.Record { return report.Progress }))
	get(r, about(monitor.LogsTopic, "Give what a job has lately logged on any node, after some sequence number", "after"), answering(e, monitor.LogsTopic, lines))
	get(r, about(monitor.OutputTopic, "Give some of the rows that a job has lately printed, after some sequence number", "after"), answering(e, monitor.OutputTopic, lines))

	registry := prometheus.NewRegistry()
	registry.MustRegister(&monitor.Collector{Jobs: e.Watched, Now: time.Now},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	r.raw(plainText("/metrics", "Give metrics for Prometheus: those of this process, and of the jobs that it coordinates"),
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP)
	r.raw(plainText(healthPath, "Answer 200 while the process serves requests; it needs no token"), probe(func() bool { return true }))
	r.raw(plainText(readyPath, "Answer 200 while the node is in a cluster that has a leader, and else 503; it needs no token"), probe(e.Ready))
	profileRoutes(r)
}

func plainText(path, summary string) route {
	return route{method: http.MethodGet, path: path, summary: summary, replyType: "text/plain"}
}

func answering[Reply any](e endpoints, topic monitor.Topic, part func(monitor.Report) Reply) func(*http.Request) (Reply, error) {
	return func(r *http.Request) (reply Reply, err error) {
		question := monitor.Question{Topic: topic}
		if question.After, err = wholeNumber(r, "after", 0); err != nil {
			return reply, err
		}
		report, err := e.Report(r.Context(), nameIn(r), question)
		return part(report), err
	}
}

func wholeNumber(r *http.Request, parameter string, otherwise int) (int64, error) {
	text := r.URL.Query().Get(parameter)
	n, err := strconv.ParseInt(cmp.Or(text, strconv.Itoa(otherwise)), 10, 64)
	if err != nil || n < 0 {
		return 0, errorf(http.StatusBadRequest, "%s is %.80q, and must be a whole number", parameter, text)
	}
	return n, nil
}

const healthPath, readyPath = "/healthz", "/readyz"

// isProbe reports whether a request is for an endpoint that tells anyone one bit, and nothing more.
func isProbe(r *http.Request) bool {
	return r.Method == http.MethodGet && (r.URL.Path == healthPath || r.URL.Path == readyPath)
}

func probe(passes func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if passes() {
			_, _ = fmt.Fprintln(w, "ok")
		} else {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
		}
	}
}

// Status says in words what a job is doing.
func (c *Client) Status(ctx context.Context, name string) (status monitor.Status, err error) {
	err = c.call(ctx, http.MethodGet, jobPath(name, "/status"), nil, &status)
	return status, err
}

// Graph returns a job's stages.
func (c *Client) Graph(ctx context.Context, name string) (graph monitor.Graph, err error) {
	err = c.call(ctx, http.MethodGet, jobPath(name, "/graph"), nil, &graph)
	return graph, err
}

// Progress returns the records of a job's recent epochs that follow some epoch.
func (c *Client) Progress(ctx context.Context, name string, after int64) (records []monitor.Record, err error) {
	err = c.call(ctx, http.MethodGet, jobPath(name, fmt.Sprintf("/progress?after=%d", after)), nil, &records)
	return records, err
}

// Lines returns a job's recent logs or output, after some sequence number.
func (c *Client) Lines(ctx context.Context, name string, topic monitor.Topic, after int64) (lines []monitor.Line, err error) {
	err = c.call(ctx, http.MethodGet, jobPath(name, fmt.Sprintf("/%s?after=%d", topic, after)), nil, &lines)
	return lines, err
}
