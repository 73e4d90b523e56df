package console

import (
	"context"
	"maps"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/query"
)

// endpoints answers requests from a runtime.
type endpoints struct {
	control.Plane
	node    *cluster.Node // Nil in one process.
	program program.Program
	queries *query.Service
	url     string
}

func (e endpoints) routes() http.Handler {
	r := newRouter()
	get(r, route{path: "/api/info", summary: "Say what is serving the API"}, e.info)
	e.jobRoutes(r)
	e.changeRoutes(r)
	e.savepointRoutes(r)
	e.nodeRoutes(r)
	e.monitoringRoutes(r)
	e.queryRoutes(r)
	return r
}

func (e endpoints) info(*http.Request) (info Info, err error) {
	info = Info{Mode: "process", Node: engine.NodeName, GoJobs: slices.AppendSeq([]string{}, maps.Keys(e.program.Jobs))}
	if slices.Sort(info.GoJobs); e.node != nil {
		info.Mode, info.Node = "cluster", e.node.Name()
	}
	if build, known := debug.ReadBuildInfo(); known {
		info.Version = build.Main.Version
	}
	if info.Build, err = e.program.Version(); err == nil {
		info.Dir, err = os.Getwd()
	}
	return info, err
}

// Info says what is serving the API.
func (c *Client) Info(ctx context.Context) (info Info, err error) {
	err = c.call(ctx, http.MethodGet, "/api/info", nil, &info)
	return info, err
}

// nameIn returns the name in a request's path, as text that protobuf can carry.
func nameIn(r *http.Request) string { return strings.ToValidUTF8(r.PathValue("name"), "?") }
