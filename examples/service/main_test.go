package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestTotalsOutliveARestart(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	dir := t.TempDir()
	for _, want := range []string{"350\n", "700\n"} {
		s, err := open(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		ask := func(method, target string) string {
			reply := httptest.NewRecorder()
			if s.ServeHTTP(reply, httptest.NewRequest(method, target, nil)); reply.Code != http.StatusOK {
				t.Fatalf("%s: %d %s", target, reply.Code, reply.Body)
			}
			return reply.Body.String()
		}
		for _, order := range []string{"shop=mill&cents=100", "shop=forge&cents=7", "shop=mill&cents=250"} {
			ask("POST", "/orders?"+order)
		}
		if got := ask("GET", "/totals/mill"); got != want {
			t.Errorf("the total is %q, want %q", got, want)
		}
		testkit.Eventually(t, "the metrics", func() bool {
			return strings.Contains(ask("GET", "/metrics"), `millrace_job_rows_read_total{job_name="totals"} 3`)
		})
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
