// Service is an HTTP service with an engine inside it. POST /orders?shop=S&cents=N answers once the order is safe on
// disk, with the shop's running total at GET /totals/S. Its state outlives a restart.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/stream"
)

// Order is a sale, or the total of a shop's sales.
type Order struct {
	Shop  string
	Cents int64
}

type service struct {
	*millrace.Engine
	*http.ServeMux
	orders stream.Inbox[Order]
	totals sync.Map // The latest of each shop that has had an order since the service started.
}

func open(ctx context.Context, dataDir string) (*service, error) {
	metrics := prometheus.NewRegistry()
	engine, err := millrace.Open(ctx, millrace.Config{DataDir: dataDir, Logger: slog.Default(), Metrics: metrics})
	if err != nil {
		return nil, err
	}
	s := &service{Engine: engine, ServeMux: http.NewServeMux()}
	s.HandleFunc("POST /orders", s.takeOrder)
	s.HandleFunc("GET /totals/{shop}", s.showTotal)
	s.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))

	job := stream.NewJob("totals")
	byShop := stream.KeyBy(stream.From(job, "orders", s.orders.Source()), func(o Order) string { return o.Shop })
	totals := stream.Reduce(byShop, "sum", func(total, o Order) Order { return Order{o.Shop, total.Cents + o.Cents} })
	totals.To("latest", stream.Each(stream.AtOnce, func(_ context.Context, total Order) error {
		s.totals.Store(total.Shop, total.Cents)
		return nil
	}))
	if _, err := engine.Start(job); err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return s, nil
}

func (s *service) takeOrder(w http.ResponseWriter, r *http.Request) {
	cents, err := strconv.ParseInt(r.FormValue("cents"), 10, 32)
	if err != nil {
		http.Error(w, "cents must be a whole number", http.StatusBadRequest)
	} else if err := s.orders.Send(r.Context(), Order{r.FormValue("shop"), cents}); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

func (s *service) showTotal(w http.ResponseWriter, r *http.Request) {
	if cents, known := s.totals.Load(r.PathValue("shop")); known {
		_, _ = fmt.Fprintln(w, cents)
	} else {
		http.NotFound(w, r)
	}
}

func serve() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	s, err := open(ctx, "out/service")
	if err != nil {
		return err
	}
	server := &http.Server{Addr: "127.0.0.1:8080", Handler: http.NewCrossOriginProtection().Handler(s), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err = server.ListenAndServe(); errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, s.Close())
}

func main() {
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}
