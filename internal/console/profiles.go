package console

import (
	"fmt"
	"io"
	"net/http"
	"runtime/pprof"
	"runtime/trace"
	"time"
)

// profileRoutes serves what `go tool pprof` asks for. Package net/http/pprof would, but importing it also puts the
// profiles on http.DefaultServeMux, unguarded, in every program that embeds a node.
func profileRoutes(r *router) {
	r.HandleFunc("GET /debug/pprof/{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		for _, profile := range pprof.Profiles() {
			_, _ = fmt.Fprintf(w, "/debug/pprof/%s\n", profile.Name())
		}
		_, _ = fmt.Fprintln(w, "/debug/pprof/profile?seconds=30\n/debug/pprof/trace?seconds=1")
	})
	r.raw(route{method: http.MethodGet, path: "/debug/pprof/{profile}", query: []string{"seconds", "debug"}, long: true, replyType: "application/octet-stream",
		summary: "Give a Go profile of this process, such as heap, goroutine, trace, or profile for the CPU"}, func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/octet-stream")
		if err := writeProfile(w, request); err != nil {
			refuse(w, err)
		}
	})
}

func writeProfile(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("profile")
	switch name {
	case "profile":
		return recordFor(w, r, 30, pprof.StartCPUProfile, pprof.StopCPUProfile)
	case "trace":
		return recordFor(w, r, 1, trace.Start, trace.Stop)
	}
	profile := pprof.Lookup(name)
	if profile == nil {
		return errorf(http.StatusNotFound, "there is no profile %.80q; /debug/pprof/ lists them", name)
	}
	debug, err := wholeNumber(r, "debug", 0)
	if err != nil {
		return err
	} else if debug > 0 {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	}
	_ = profile.WriteTo(w, int(debug)) // It fails only if the client has gone.
	return nil
}

func recordFor(w io.Writer, r *http.Request, defaultSeconds int, start func(io.Writer) error, stop func()) error {
	const mostSeconds = 600
	seconds, err := wholeNumber(r, "seconds", defaultSeconds)
	if err != nil {
		return err
	} else if seconds > mostSeconds {
		return errorf(http.StatusBadRequest, "seconds can be at most %d", mostSeconds)
	} else if err := start(w); err != nil {
		return errorf(http.StatusConflict, "%s; try again when that one is done", err)
	}
	defer stop()
	select {
	case <-time.After(time.Duration(seconds) * time.Second):
	case <-r.Context().Done():
	}
	return nil
}
