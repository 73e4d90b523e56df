package console

import (
	"context"
	"encoding/json"
	"net/http"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Update asks for a job to be replaced. Its name is the one in the path.
type Update struct {
	Submission
	DryRun bool `json:"dry_run" doc:"Only say what would be kept, new and dropped"`
}

// Updated is what an update does to a job's state, in the query's own terms.
type Updated struct {
	Job     Job      `json:"job"`
	Kept    []string `json:"kept"`
	Added   []string `json:"added"`
	Dropped []string `json:"dropped"`
}

// Epoch is one that a job can go back to.
type Epoch struct {
	Epoch         uint64   `json:"epoch"`
	LastEpoch     uint64   `json:"last_epoch" doc:"The epochs up to this one changed nothing"`
	Generation    uint64   `json:"generation"`
	Revision      uint32   `json:"revision" doc:"Rises when the job's script or arguments change"`
	TakenAtMillis int64    `json:"taken_at_millis"`
	StateBytes    uint64   `json:"state_bytes"`
	Current       bool     `json:"current"`
	Offsets       []Offset `json:"offsets" doc:"The last 100, by source and split"`
	Splits        int      `json:"splits" doc:"How many offsets it has in all"`
	Fault         string   `json:"fault,omitempty" doc:"Why its offsets could not be read"`
}

// Offset is how far one split of a source had been read.
type Offset struct {
	Source string `json:"source"`
	Split  string `json:"split"`
	Offset string `json:"offset"`
}

// Rollback asks for a job to go back to an epoch.
type Rollback struct {
	Epoch  uint64 `json:"epoch"`
	DryRun bool   `json:"dry_run" doc:"Only say what would be withdrawn or repeated"`
}

// RolledBack says what became of each sink's later output.
type RolledBack struct {
	Job     Job      `json:"job"`
	Effects []string `json:"effects"`
}

func (e endpoints) changeRoutes(r *router) {
	post(r, route{path: "/api/jobs/{name}/update", summary: "Replace a job's script or arguments, and keep its state"}, e.update)
	get(r, route{path: "/api/jobs/{name}/epochs", summary: "List the epochs that a job can go back to, newest first"}, e.epochs)
	post(r, route{path: "/api/jobs/{name}/rollback", summary: "Pause a job at an earlier epoch, and withdraw its later output", long: true}, e.rollback)
	get(r, route{path: "/api/jobs/{name}/manifest", summary: "Give a job's last manifest, for another build to compare itself with"}, e.manifest)
}

func (e endpoints) update(r *http.Request, u Update) (_ Updated, err error) {
	if u.Name = nameIn(r); u.Dir != "" {
		if u.Dir, err = absolute(u.Dir); err != nil {
			return Updated{}, err
		}
	}
	job, fit, err := e.Update(r.Context(), control.Request{Spec: u.Spec(), DropState: u.DropState, Savepoint: u.FromSavepoint}, u.DryRun)
	return Updated{jobOf(job), orEmpty(fit.Kept), orEmpty(fit.Added), orEmpty(fit.Dropped)}, err
}

func (e endpoints) epochs(r *http.Request) ([]Epoch, error) {
	const maxOffsets = 100
	found, err := e.Epochs(r.Context(), nameIn(r))
	epochs := []Epoch{}
	for _, f := range found {
		m := f.Manifest
		epoch := Epoch{Epoch: m.Epoch, LastEpoch: f.LastEpoch, Generation: m.Generation, Revision: m.Revision, TakenAtMillis: m.TakenAtMillis,
			Current: f.Current, Offsets: []Offset{}, Splits: len(f.Offsets)}
		for ref := range snapshot.Refs(m.Parts...) {
			epoch.StateBytes += ref.Size
		}
		for _, offset := range f.Offsets[max(0, len(f.Offsets)-maxOffsets):] {
			epoch.Offsets = append(epoch.Offsets, Offset(offset))
		}
		if f.Fault != nil {
			epoch.Fault = f.Fault.Error()
		}
		epochs = append(epochs, epoch)
	}
	return epochs, err
}

func (e endpoints) rollback(r *http.Request, to Rollback) (RolledBack, error) {
	effects, err := e.Rollback(r.Context(), nameIn(r), to.Epoch, to.DryRun)
	if err != nil {
		return RolledBack{}, err
	}
	job, err := e.Job(r.Context(), nameIn(r))
	return RolledBack{jobOf(job), orEmpty(effects)}, err
}

func (e endpoints) manifest(r *http.Request) (json.RawMessage, error) {
	job, err := e.Entry(r.Context(), nameIn(r))
	if err != nil {
		return nil, err
	}
	return protojson.Marshal(job.Record.Committed)
}

// orEmpty keeps a list that has nothing from being null.
func orEmpty[Item any](items []Item) []Item { return append([]Item{}, items...) }

// Update replaces a job's script or arguments.
func (c *Client) Update(ctx context.Context, update Update) (updated Updated, err error) {
	err = c.call(ctx, http.MethodPost, jobPath(update.Name, "/update"), update, &updated)
	return updated, err
}

// Epochs lists those that a job can go back to, newest first.
func (c *Client) Epochs(ctx context.Context, name string) (epochs []Epoch, err error) {
	err = c.call(ctx, http.MethodGet, jobPath(name, "/epochs"), nil, &epochs)
	return epochs, err
}

// Rollback pauses a job at an earlier epoch.
func (c *Client) Rollback(ctx context.Context, name string, to Rollback) (done RolledBack, err error) {
	err = c.callLong(ctx, http.MethodPost, jobPath(name, "/rollback"), to, &done)
	return done, err
}

// Manifest returns that of a job's last epoch.
func (c *Client) Manifest(ctx context.Context, name string) (*messages.Manifest, error) {
	var text json.RawMessage
	if err := c.call(ctx, http.MethodGet, jobPath(name, "/manifest"), nil, &text); err != nil {
		return nil, err
	}
	manifest := new(messages.Manifest)
	return manifest, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, manifest)
}
