package console

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"
)

// route describes an endpoint, both to serve it and for the OpenAPI document.
type route struct {
	method, path, summary string
	query                 []string // The names of its query parameters.
	long                  bool     // It has no time limit, and ends when its client hangs up.
	// A raw route says what it takes and gives. For the others, that follows from their functions.
	body, reply reflect.Type
	replyType   string // If it is not application/json.
}

// none is the body of a request, or of a reply, that has none.
type none struct{}

// router sends each request to its endpoint, and answers in JSON when there is none.
type router struct {
	*http.ServeMux
	routes []route
	byPath map[string]methods
}

func newRouter() *router {
	r := &router{ServeMux: http.NewServeMux(), byPath: map[string]methods{}}
	r.HandleFunc("/api/", func(w http.ResponseWriter, request *http.Request) {
		refuse(w, errorf(http.StatusNotFound, "there is nothing at %.80q; /api/openapi.json lists what there is", request.URL.Path))
	})
	r.raw(route{method: http.MethodGet, path: "/api/openapi.json", summary: "Describe this API"}, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, describe(r.routes))
	})
	return r
}

// raw adds an endpoint that writes its own reply.
func (r *router) raw(at route, handler http.HandlerFunc) {
	if r.byPath[at.path] == nil {
		r.byPath[at.path] = methods{}
		r.Handle(at.path, r.byPath[at.path])
	}
	r.routes = append(r.routes, at)
	r.byPath[at.path][at.method] = func(w http.ResponseWriter, request *http.Request) {
		if at.long {
			connection := http.NewResponseController(w)
			_, _ = connection.SetReadDeadline(time.Time{}), connection.SetWriteDeadline(time.Time{}) // They fail only if it has closed.
			handler(w, request)
			return
		}
		ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
		defer cancel()
		handler(w, request.WithContext(ctx))
	}
}

func get[Reply any](r *router, at route, answer func(*http.Request) (Reply, error)) {
	at.method = http.MethodGet
	add(r, at, func(request *http.Request, _ none) (Reply, error) { return answer(request) })
}

func post[Body, Reply any](r *router, at route, answer func(*http.Request, Body) (Reply, error)) {
	at.method = http.MethodPost
	add(r, at, answer)
}

// add adds an endpoint that takes and gives JSON.
func add[Body, Reply any](r *router, at route, answer func(*http.Request, Body) (Reply, error)) {
	at.body, at.reply = reflect.TypeFor[Body](), reflect.TypeFor[Reply]()
	r.raw(at, func(w http.ResponseWriter, request *http.Request) {
		var body Body
		if exists(at.body) {
			if err := decodeBody(request, &body); err != nil {
				refuse(w, err)
				return
			}
		}
		switch answered, err := answer(request, body); {
		case err != nil:
			refuse(w, err)
		case exists(at.reply):
			reply(w, http.StatusOK, answered)
		default:
			w.WriteHeader(http.StatusNoContent)
		}
	})
}

func exists(body reflect.Type) bool { return body != nil && body != reflect.TypeFor[none]() }

// methods are the endpoints of one path.
type methods map[string]http.HandlerFunc

func (m methods) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if endpoint := m[r.Method]; endpoint != nil {
		endpoint(w, r)
		return
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	w.Header().Set("Allow", allowed)
	refuse(w, errorf(http.StatusMethodNotAllowed, "%s takes only %s", r.Pattern, allowed))
}
