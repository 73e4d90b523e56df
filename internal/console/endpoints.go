package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/messages"
)

// endpoints answers requests from a node.
type endpoints struct {
	node *cluster.Node
	url  string
}

func (e endpoints) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/api/jobs", methods{http.MethodGet: e.jobs, http.MethodPost: e.submit})
	mux.Handle("/api/jobs/{name}", methods{http.MethodGet: e.job, http.MethodDelete: e.delete})
	mux.Handle("/api/jobs/{name}/cancel", methods{http.MethodPost: e.cancel})
	mux.Handle("/api/nodes", methods{http.MethodGet: e.nodes})
	mux.Handle("/api/nodes/{name}/leave", methods{http.MethodPost: e.leave})
	mux.Handle("/api/recover", methods{http.MethodPost: e.recover})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, errorf(http.StatusNotFound, "there is nothing at %.80q; try /api/jobs or /api/nodes", r.URL.Path))
	})
	return mux
}

func (e endpoints) submit(r *http.Request) (any, error) {
	var s Submission
	err := decodeBody(r, &s)
	if err == nil && s.Dir == "" {
		s.Dir, err = os.Getwd() // Each node has its own, and the job needs one.
	}
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(s.Dir) {
		return nil, errorf(http.StatusBadRequest, "dir is %.80q, and must be an absolute path", s.Dir)
	}
	job, err := e.node.Submit(r.Context(), &messages.SubmitRequest{Spec: s.Spec(), DropState: s.DropState})
	return jobOf(job), err
}

func (e endpoints) jobs(r *http.Request) (any, error) {
	jobs := []Job{}
	for _, job := range e.node.Jobs(r.Context()) {
		jobs = append(jobs, jobOf(job))
	}
	return jobs, nil
}

func (e endpoints) job(r *http.Request) (any, error) {
	found, err := e.node.Job(r.Context(), nameIn(r))
	job := jobOf(found)
	for _, task := range found.GetTasks() {
		job.Tasks = append(job.Tasks, taskOf(task))
	}
	return job, err
}

func (e endpoints) cancel(r *http.Request) (any, error) {
	job, err := e.node.Cancel(r.Context(), nameIn(r))
	return jobOf(job), err
}

func (e endpoints) delete(r *http.Request) (any, error) {
	return nil, e.node.Delete(r.Context(), nameIn(r))
}

func (e endpoints) nodes(*http.Request) (any, error) {
	nodes := []Node{}
	for _, n := range e.node.Nodes() {
		nodes = append(nodes, Node{Name: n.Name, ID: n.ID, Address: n.Address, URL: n.URL, Build: n.Build, State: n.State,
			Role: n.Role, Tasks: n.Tasks, Self: n.Name == e.node.Name() && n.URL == e.url})
	}
	return nodes, nil
}

func (e endpoints) leave(r *http.Request) (any, error) {
	return nil, e.node.Leave(r.Context(), nameIn(r))
}

func (e endpoints) recover(r *http.Request) (any, error) {
	survivor, err := e.node.Recover(r.Context())
	return Recovery{survivor}, err
}

// nameIn returns the name in a request's path, as text that protobuf can carry.
func nameIn(r *http.Request) string { return strings.ToValidUTF8(r.PathValue("name"), "?") }

// methods are the endpoints of one path. Each returns what to send as JSON, or nil for no content.
type methods map[string]func(*http.Request) (any, error)

func (m methods) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	endpoint := m[r.Method]
	if endpoint == nil {
		allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
		w.Header().Set("Allow", allowed)
		refuse(w, errorf(http.StatusMethodNotAllowed, "%s takes only %s", r.Pattern, allowed))
		return
	}
	switch body, err := endpoint(r); {
	case err != nil:
		refuse(w, err)
	case body == nil:
		w.WriteHeader(http.StatusNoContent)
	default:
		reply(w, http.StatusOK, body)
	}
}

// decodeBody does not look at the content type, since curl's default is that of a form.
func decodeBody(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		}
		err = cmp.Or(err, errors.New("more follows it"))
	}
	if errors.As(err, new(*http.MaxBytesError)) {
		return errorf(http.StatusRequestEntityTooLarge, "a request is at most %s", humanize.IBytes(maxBodyBytes))
	}
	return errorf(http.StatusBadRequest, "the body must be one JSON object: %.200s", err)
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}

var httpStatus = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.NotFound:           http.StatusNotFound,
	codes.AlreadyExists:      http.StatusConflict,
	codes.FailedPrecondition: http.StatusConflict,
	codes.Unavailable:        http.StatusServiceUnavailable,
	codes.Canceled:           http.StatusServiceUnavailable,
	codes.DeadlineExceeded:   http.StatusGatewayTimeout,
}

// refuse sends an [Error], or one of the cluster's.
func refuse(w http.ResponseWriter, err error) {
	refusal, isOurs := errors.AsType[*Error](err)
	if !isOurs {
		cause := status.Convert(err)
		refusal = &Error{cmp.Or(httpStatus[cause.Code()], http.StatusInternalServerError), cause.Message()}
		if cause.Code() == codes.DeadlineExceeded {
			refusal.Message = fmt.Sprintf("the request was not done within %s, and may still take effect", requestTimeout)
		}
	}
	reply(w, refusal.Status, refusal)
}

func errorf(code int, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}
