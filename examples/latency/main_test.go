package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestWindowsCloseAfterTheRequestsStop(t *testing.T) {
	requests := make(chan Request, 3)
	for _, target := range []string{"/orders/1", "/orders/2", "/orders/3", "/orders/dropped"} {
		measure(routes(), requests).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", target, nil))
	}
	var logged testkit.Output
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- report(ctx, requests, slog.New(slog.NewTextHandler(&logged, nil))) }()
	testkit.Eventually(t, "a window", func() bool { return strings.Contains(logged.String(), `route="GET /orders/{id}" requests=3 p99=`) })
	stop()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
