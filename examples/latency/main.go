// Latency is an HTTP service that measures itself. Every five seconds it logs how many requests each route had in the
// last minute, and the 99th percentile of how long they took.
package main

import (
	"context"
	"log"
	"log/slog"
	"net/http"
	"time"

	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

// Request is one that has been answered.
type Request struct {
	Route string
	Took  time.Duration
}

// Load sums up a route's requests in one window.
type Load struct {
	Requests int64
	P99      time.Duration
}

func measure(next http.Handler, requests chan<- Request) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		next.ServeHTTP(w, r)
		select {
		case requests <- Request{r.Pattern, time.Since(began)}:
		default: // Losing a measurement is better than holding up a reply.
		}
	})
}

func report(ctx context.Context, requests <-chan Request, logger *slog.Logger) error {
	job := stream.NewJob("latency")
	byRoute := stream.KeyBy(stream.From(job, "requests", stream.Channel(requests)), func(r Request) string { return r.Route })
	loads := stream.Aggregate(byRoute.Window(windowing.Hopping(time.Minute, 5*time.Second)), "load", agg.Combine2(
		agg.Count[Request](),
		agg.ApproxQuantile(0.99, func(r Request) time.Duration { return r.Took }),
		func(n int64, p99 float64) Load { return Load{n, time.Duration(p99)} },
	))
	loads.To("log", stream.Each(stream.AtOnce, func(_ context.Context, p stream.Pane[string, Load]) error {
		logger.Info("the last minute", "route", p.Key, "requests", p.Value.Requests, "p99", p.Value.P99)
		return nil
	}))
	return job.Run(ctx)
}

func routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /orders/{id}", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	return mux
}

func main() {
	requests := make(chan Request, 10_000)
	go func() { log.Fatal(report(context.Background(), requests, slog.Default())) }()
	server := &http.Server{Addr: "127.0.0.1:8080", Handler: measure(routes(), requests), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
