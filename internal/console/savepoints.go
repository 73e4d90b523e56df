package console

import (
	"context"
	"net/http"
)

// SavepointRequest asks for a savepoint.
type SavepointRequest struct {
	Path string `json:"path" doc:"A new file, or a folder, on the server or on S3"`
	Stop bool   `json:"stop" doc:"Cancel the job at the savepoint's epoch"`
}

// Savepoint describes one that has been written.
type Savepoint struct {
	Path  string `json:"path"`
	Epoch uint64 `json:"epoch"`
	Bytes int64  `json:"bytes"`
}

func (e endpoints) savepointRoutes(r *router) {
	post(r, route{path: "/api/jobs/{name}/savepoint", summary: "Write a job's state to one portable file", long: true}, e.savepoint)
}

func (e endpoints) savepoint(r *http.Request, request SavepointRequest) (Savepoint, error) {
	saved, err := e.Savepoint(r.Context(), nameIn(r), request.Path, e.program.Connectors.Locator(), request.Stop)
	return Savepoint(saved), err
}

// Savepoint writes a job's state to a file.
func (c *Client) Savepoint(ctx context.Context, name string, request SavepointRequest) (saved Savepoint, err error) {
	err = c.callLong(ctx, http.MethodPost, jobPath(name, "/savepoint"), request, &saved)
	return saved, err
}
