// Package console is the HTTP API and the web console that a node or a process serves, and the API's client. It owns the
// JSON that crosses the wire and who may ask for it, and leaves every decision to package control. Start at [Listen] or [NewClient].
package console

import (
	"strings"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/windowing"
)

// DefaultAddress is where a node serves the API unless it is told otherwise.
const DefaultAddress = "127.0.0.1:8081"

// Info says what is serving the API.
type Info struct {
	Mode    string   `json:"mode" enum:"process,cluster"`
	Version string   `json:"version"`
	Build   string   `json:"build" doc:"Names the code, a user's own included"`
	Node    string   `json:"node"`
	GoJobs  []string `json:"go_jobs" doc:"The names of the compiled-in jobs"`
	Dir     string   `json:"dir" doc:"What relative paths are relative to, unless a request says"`
}

// Submission asks for a job. Scripts can hold passwords, so no reply has one.
type Submission struct {
	Name          string            `json:"name"`
	Script        string            `json:"script"`
	ScriptName    string            `json:"script_name"` // For messages.
	Init          string            `json:"init"`        // A script that comes first, and only declares and sets things.
	InitName      string            `json:"init_name"`
	GoJob         string            `json:"go_job"` // The name of a compiled-in job, in place of a script.
	Args          map[string]string `json:"args"`
	Dir           string            `json:"dir"` // What relative paths are relative to.
	Parallelism   uint32            `json:"parallelism"`
	DropState     bool              `json:"drop_state"`
	FromSavepoint string            `json:"from_savepoint" doc:"The path of a savepoint to start from, on the server or on S3"`
}

// Spec returns what nodes build the job from.
func (s Submission) Spec() *messages.JobSpec {
	return &messages.JobSpec{Name: s.Name, Script: s.Script, ScriptName: s.ScriptName, Init: s.Init, InitName: s.InitName,
		GoJob: s.GoJob, Args: s.Args, Dir: s.Dir, Parallelism: s.Parallelism}
}

// JobState is how far a job is: starting, running, recovering, or one of those below.
type JobState string

// The states in which a job is not running.
const (
	Paused    JobState = "paused"
	Finished  JobState = "finished"
	Failed    JobState = "failed"
	Cancelled JobState = "cancelled"
)

// Job describes a job.
type Job struct {
	Name              string   `json:"name"`
	ID                string   `json:"id"`
	State             JobState `json:"state"`
	Detail            string   `json:"detail"` // Why it failed, or what it is waiting for.
	Epoch             uint64   `json:"epoch"`
	Generation        uint64   `json:"generation"`
	Revision          uint32   `json:"revision"`
	Parallelism       uint32   `json:"parallelism"`
	GoJob             string   `json:"go_job,omitempty"`
	Copies            uint32   `json:"copies"`
	StateBytes        uint64   `json:"state_bytes"`
	SubmittedAtMillis int64    `json:"submitted_at_millis"`
	Counts
	Tasks []Task `json:"tasks,omitempty"` // Only when one job is asked for.
}

// Task describes one actor of a job's latest generation.
type Task struct {
	Identity      string `json:"identity"`
	Kind          string `json:"kind"`
	Label         string `json:"label"`
	Node          string `json:"node"`
	FirstKeyGroup uint32 `json:"first_key_group"`
	EndKeyGroup   uint32 `json:"end_key_group"` // One past its last.
	StateBytes    uint64 `json:"state_bytes"`
	Counts
	Watermark *int64 `json:"watermark"` // In milliseconds; nil until it has one.
}

// Counts are what a job or a task has done in the latest generation.
type Counts struct {
	RowsRead     uint64 `json:"rows_read"`
	BytesRead    uint64 `json:"bytes_read"`
	BytesFound   uint64 `json:"bytes_found"`
	RowsReceived uint64 `json:"rows_received"`
	RowsWritten  uint64 `json:"rows_written"`
	LateRows     uint64 `json:"late_rows"`
	BadRecords   uint64 `json:"bad_records"`
	FutureRows   uint64 `json:"future_rows"`
}

// Node describes a node, as the one that is asked sees it.
type Node struct {
	Name    string            `json:"name"`
	ID      string            `json:"id"`
	Address string            `json:"address"`
	URL     string            `json:"url"`
	Build   string            `json:"build"`
	State   cluster.NodeState `json:"state"`
	Role    cluster.NodeRole  `json:"role"`
	Tasks   int               `json:"tasks"`
	Self    bool              `json:"self"` // It is the one that was asked.
}

// Recovery is the outcome of giving a cluster a new quorum.
type Recovery struct {
	Survivor string `json:"survivor"` // The node whose catalog was kept.
}

// Error is a request that the server refused.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

func jobOf(s *messages.JobStatus) Job {
	return Job{Name: s.GetName(), ID: s.GetId(), State: JobState(strings.ToLower(s.GetState().String())), Detail: s.GetDetail(),
		Epoch: s.GetEpoch(), Generation: s.GetGeneration(), Revision: s.GetRevision(), Parallelism: s.GetParallelism(), GoJob: s.GetGoJob(),
		Copies: s.GetCopies(), StateBytes: s.GetStateBytes(),
		SubmittedAtMillis: s.GetSubmittedAtMillis(), Counts: countsOf(s.GetCounts())}
}

func taskOf(s *messages.TaskStatus) Task {
	task := Task{Identity: s.Identity, Kind: s.Kind, Label: s.Label, Node: s.Node, FirstKeyGroup: s.FirstKeyGroup,
		EndKeyGroup: s.EndKeyGroup, StateBytes: s.StateBytes, Counts: countsOf(s.Counts)}
	if s.Counts != nil && s.Counts.Watermark != windowing.Beginning {
		task.Watermark = new(s.Counts.Watermark)
	}
	return task
}

func countsOf(c *messages.Counts) Counts {
	return Counts{RowsRead: c.GetRowsRead(), BytesRead: c.GetBytesRead(), BytesFound: c.GetBytesFound(), RowsReceived: c.GetRowsReceived(),
		RowsWritten: c.GetRowsWritten(), LateRows: c.GetLateRows(), BadRecords: c.GetBadRecords(), FutureRows: c.GetFutureRows()}
}
