package cli

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestTheAPIAsCurlUsesIt(t *testing.T) {
	f := newFolder(t)
	a := f.leadingNode()
	const endless = `{"name": "j", "script": "CREATE TABLE t (k INT) WITH ('connector' = 'datagen', 'rows-per-second' = '5'); ` +
		`CREATE TABLE u (k INT) WITH ('connector' = 'blackhole'); INSERT INTO u SELECT k FROM t -- hunter2"}`
	for _, step := range []struct {
		method, path, body string
		code               int
		reply              string
	}{
		{"GET", "/api/jobs", "", 200, "[]"},
		{"POST", "/api/jobs", endless, 200, `"name":"j"`},
		{"POST", "/api/jobs", endless, 409, `{"error":`},
		{"GET", "/api/jobs", "", 200, `"generation":`},
		{"GET", "/api/jobs/j", "", 200, `"late_rows":0,`},
		{"DELETE", "/api/jobs/j", "", 409, `{"error":`},
		{"POST", "/api/jobs/j/cancel", "", 200, `"state":"cancelled"`},
		{"DELETE", "/api/jobs/j", "", 204, ""},
		{"GET", "/api/jobs/j", "", 404, `{"error":"there is no job`},
		{"POST", "/api/jobs/%FF/cancel", "", 404, `{"error":"there is no job`},
		{"POST", "/api/nodes/z/leave", "", 404, `{"error":"there is no node`},
		{"POST", "/api/recover", "", 409, "needs no recovery"},
		{"GET", "/api/recover", "", 405, "only POST"},
		{"GET", "/api/nothing", "", 404, `{"error":`},
		{"POST", "/api/jobs", "", 400, "one JSON object"},
		{"POST", "/api/jobs", endless + "{}", 400, "more follows"},
		{"POST", "/api/jobs", `{"scrpit": ""}`, 400, "scrpit"},
		{"POST", "/api/jobs", `{"name": "j", "parallelism": -1}`, 400, "parallelism"},
		{"POST", "/api/jobs", `{"name": "j", "dir": "here"}`, 400, "absolute"},
		{"POST", "/api/jobs", `{"name": "../j"}`, 400, "a job's name"},
		{"POST", "/api/jobs", `{"name": "j"}`, 400, "has no INSERT"},
		{"POST", "/api/jobs", `{"name": "j", "script": "SELECT 1"}`, 400, "INSERT them"},
		{"POST", "/api/jobs", `{"script": "` + strings.Repeat("x", 4<<20) + `"}`, 413, "4.0 MiB"},
	} {
		code, reply := a.callHTTP(nil, step.method, step.path, step.body, "Content-Type", "application/x-www-form-urlencoded")
		if code != step.code || !strings.Contains(reply, step.reply) || strings.Contains(reply, "hunter2") || code != http.StatusNoContent && !json.Valid([]byte(reply)) {
			t.Errorf("%s %s %.40s: got %d %s, want %d and %s", step.method, step.path, step.body, code, reply, step.code, step.reply)
		}
	}
}

func TestTheEnvironmentNamesTheServerAndTheSecret(t *testing.T) {
	f := folder{t, t.TempDir()}
	path, _ := f.newSecret("secret")
	t.Setenv("MILLRACE_SECRET_FILE", path)
	a := f.leadingNode()
	t.Setenv("MILLRACE_SERVER", a.api())
	if nodes := testkit.Rows[console.Node](t, testkit.Run(t, f.dir, "nodes", "--format", "json").Out.String()); nodes[0].URL != "https://"+a.api() {
		t.Errorf("got %v, want a node that serves https", nodes)
	}
}
