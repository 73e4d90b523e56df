package cli

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestRequestsAndRepliesFitTheOpenAPIDocument(t *testing.T) {
	f := newFolder(t)
	n := f.leadingNode()
	f.script(watched+", 'on-error' = 'dead-letter'", "", perMinute)
	f.write("in/1.csv", minute(1, "x")+minute(2, "x")+"bad\n")
	n.ask(0, "submit", "job.sql")
	f.awaitSums("x=1")

	var document struct {
		Components struct{ Schemas map[string]*jsonschema.Schema }
		Paths      map[string]map[string]struct {
			Responses map[string]struct {
				Content map[string]struct{ Schema *jsonschema.Schema }
			}
		}
	}
	_, text := n.callHTTP(nil, "GET", "/api/openapi.json", "")
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, "#/components/schemas/", "#/$defs/")), &document); err != nil {
		t.Fatal(err)
	}
	fits := func(schema *jsonschema.Schema, text string) error {
		schema.Defs = document.Components.Schemas
		return must(schema.Resolve(nil)).Validate(testkit.Rows[any](t, text)[0])
	}
	var checked int
	for path, methods := range document.Paths {
		schema := methods["get"].Responses["200"].Content["application/json"].Schema
		if schema == nil {
			continue
		}
		code, reply := n.callHTTP(nil, "GET", strings.NewReplacer("{name}", "job", "{table}", "sums", "lookup", "lookup?key=x").Replace(path), "")
		if err := fits(schema, reply); err != nil || code != http.StatusOK {
			t.Errorf("%s gave %d %.300s: %v", path, code, reply, err)
		}
		checked++
	}
	if checked < 10 {
		t.Errorf("only %d replies have a schema", checked)
	}

	for _, body := range []any{console.Submission{}, console.Update{}, console.Script{}, console.Query{}, console.Rollback{}, console.Scale{}, console.SavepointRequest{}} {
		if err := fits(&jsonschema.Schema{Ref: "#/$defs/" + reflect.TypeOf(body).Name()}, string(must(json.Marshal(body)))+"\n"); err != nil {
			t.Errorf("%T: %v", body, err)
		}
	}

	info := document.Paths["/api/info"]["get"].Responses["200"].Content["application/json"].Schema
	_, reply := n.callHTTP(nil, "GET", "/api/info", "")
	for _, edit := range [][2]string{{`"cluster"`, `"herd"`}, {`"mode":"cluster",`, ""}, {`"go_jobs":[]`, `"go_jobs":[1]`}} {
		if fits(info, strings.Replace(reply, edit[0], edit[1], 1)) == nil {
			t.Errorf("the schema of /api/info allows %q in place of %q", edit[1], edit[0])
		}
	}
	if submission := document.Components.Schemas["Submission"]; len(submission.Required) > 0 || submission.Properties["from_savepoint"].Description == "" {
		t.Errorf("a submission's fields should be optional and described: %s", must(json.Marshal(submission)))
	}
}
