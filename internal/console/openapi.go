package console

import (
	"cmp"
	"reflect"
	"regexp"

	"github.com/danielgtaylor/huma/v2"
)

// describe returns the OpenAPI document of some routes. Schemas come from the Go types, and their `doc` and `enum` tags.
func describe(routes []route) *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	document := &huma.OpenAPI{OpenAPI: "3.1.0", Info: &huma.Info{Title: "Millrace", Version: "1"},
		Security: []map[string][]string{{}, {"token": {}}},
		Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
			"token": {Type: "http", Scheme: "bearer", Description: "Needed if the server has a secret. `millrace secret --token FILE` prints it."}}}}
	content := func(mediaType string, of reflect.Type) map[string]*huma.MediaType {
		media := new(huma.MediaType)
		if of != nil {
			media.Schema = schemas.Schema(of, true, "")
		}
		return map[string]*huma.MediaType{cmp.Or(mediaType, "application/json"): media}
	}
	for _, at := range routes {
		operation := &huma.Operation{Method: at.method, Path: at.path, Summary: at.summary, OperationID: huma.GenerateOperationID(at.method, at.path, &none{}),
			Parameters: parametersOf(at), Responses: map[string]*huma.Response{"default": {Description: "Refused", Content: content("", reflect.TypeFor[Error]())}}}
		if at.reply == reflect.TypeFor[none]() {
			operation.Responses["204"] = &huma.Response{Description: "Done"}
		} else {
			operation.Responses["200"] = &huma.Response{Description: "Done", Content: content(at.replyType, at.reply)}
		}
		if exists(at.body) {
			operation.RequestBody = &huma.RequestBody{Required: true, Content: content("", at.body)}
			schemas.Schema(at.body, false, "").Required = nil // A field that is left out is zero.
		}
		document.AddOperation(operation)
	}
	return document
}

func parametersOf(at route) (parameters []*huma.Param) {
	text := &huma.Schema{Type: huma.TypeString}
	for _, match := range regexp.MustCompile(`\{(\w+)}`).FindAllStringSubmatch(at.path, -1) {
		parameters = append(parameters, &huma.Param{Name: match[1], In: "path", Required: true, Schema: text})
	}
	for _, name := range at.query {
		parameters = append(parameters, &huma.Param{Name: name, In: "query", Schema: text})
	}
	return parameters
}
