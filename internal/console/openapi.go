package console

import (
	"cmp"
	"reflect"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// The parts of OpenAPI 3.1 that the API needs.
type (
	document struct {
		OpenAPI    string                          `json:"openapi"`
		Info       map[string]string               `json:"info"`
		Security   []map[string][]string           `json:"security"`
		Paths      map[string]map[string]operation `json:"paths"` // By path, and then method.
		Components struct {
			Schemas         schemas                      `json:"schemas"`
			SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
		} `json:"components"`
	}
	operation struct {
		ID          string             `json:"operationId"`
		Summary     string             `json:"summary"`
		Parameters  []parameter        `json:"parameters,omitempty"`
		RequestBody *payload           `json:"requestBody,omitempty"`
		Responses   map[string]payload `json:"responses"`
	}
	parameter struct {
		Name     string             `json:"name"`
		In       string             `json:"in"`
		Required bool               `json:"required,omitempty"`
		Schema   *jsonschema.Schema `json:"schema"`
	}
	// payload is a request's body or a response.
	payload struct {
		Description string           `json:"description,omitempty"`
		Required    bool             `json:"required,omitempty"`
		Content     map[string]media `json:"content,omitempty"`
	}
	media struct {
		Schema *jsonschema.Schema `json:"schema,omitempty"`
	}
)

// describe returns the OpenAPI document of some routes.
func describe(routes []route) document {
	d := document{OpenAPI: "3.1.0", Info: map[string]string{"title": "Millrace", "version": "1"},
		Security: []map[string][]string{{}, {"token": {}}}, Paths: map[string]map[string]operation{}}
	d.Components.Schemas = schemas{}
	d.Components.SecuritySchemes = map[string]map[string]string{"token": {"type": "http", "scheme": "bearer",
		"description": "Needed if the server has a secret. `millrace secret --token FILE` prints it."}}
	for _, at := range routes {
		if d.Paths[at.path] == nil {
			d.Paths[at.path] = map[string]operation{}
		}
		d.Paths[at.path][strings.ToLower(at.method)] = operationOf(at, d.Components.Schemas)
	}
	return d
}

func operationOf(at route, named schemas) operation {
	content := func(mediaType string, of reflect.Type) map[string]media {
		return map[string]media{cmp.Or(mediaType, "application/json"): {named.of(of)}}
	}
	words := strings.NewReplacer("/{", "-by-", "}", "", "/", "-", ".", "-")
	o := operation{ID: words.Replace(strings.ToLower(at.method) + at.path), Summary: at.summary, Parameters: parametersOf(at),
		Responses: map[string]payload{"default": {Description: "Refused", Content: content("", reflect.TypeFor[Error]())}}}
	if at.reply == reflect.TypeFor[none]() {
		o.Responses["204"] = payload{Description: "Done"}
	} else {
		o.Responses["200"] = payload{Description: "Done", Content: content(at.replyType, at.reply)}
	}
	if exists(at.body) {
		o.RequestBody = &payload{Required: true, Content: content("", at.body)}
		named[at.body.Name()].Required = nil // A field that is left out is zero.
	}
	return o
}

func parametersOf(at route) (parameters []parameter) {
	text := &jsonschema.Schema{Type: "string"}
	for _, match := range regexp.MustCompile(`\{(\w+)}`).FindAllStringSubmatch(at.path, -1) {
		parameters = append(parameters, parameter{Name: match[1], In: "path", Required: true, Schema: text})
	}
	for _, name := range at.query {
		parameters = append(parameters, parameter{Name: name, In: "query", Schema: text})
	}
	return parameters
}
