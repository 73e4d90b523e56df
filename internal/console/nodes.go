package console

import (
	"context"
	"net/http"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/messages"
)

func (e endpoints) nodeRoutes(r *router) {
	get(r, route{path: "/api/nodes", summary: "List the nodes, as this one sees them"}, e.nodes)
	post(r, route{path: "/api/nodes/{name}/leave", summary: "Take a node out of the cluster for good"}, e.leave)
	post(r, route{path: "/api/recover", summary: "Give a cluster that has lost its quorum for good a new one"}, e.recover)
}

func (e endpoints) nodes(r *http.Request) ([]Node, error) {
	if e.node == nil {
		self := Node{Name: engine.NodeName, URL: e.url, State: cluster.Alive, Role: cluster.Leader, Self: true}
		for _, job := range e.Jobs(r.Context()) {
			if job.State < messages.JobState_FINISHED {
				self.Tasks += len(job.Tasks)
			}
		}
		return []Node{self}, nil
	}
	nodes := []Node{}
	for _, n := range e.node.Nodes() {
		nodes = append(nodes, Node{Name: n.Name, ID: n.ID, Address: n.Address, URL: n.URL, Build: n.Build, State: n.State,
			Role: n.Role, Tasks: n.Tasks, Self: n.Name == e.node.Name() && n.URL == e.url})
	}
	return nodes, nil
}

var errNoCluster = errorf(http.StatusConflict, "this is one process, not a node of a cluster")

func (e endpoints) leave(r *http.Request, _ none) (none, error) {
	if e.node == nil {
		return none{}, errNoCluster
	}
	return none{}, e.node.Leave(r.Context(), nameIn(r))
}

func (e endpoints) recover(r *http.Request, _ none) (Recovery, error) {
	if e.node == nil {
		return Recovery{}, errNoCluster
	}
	survivor, err := e.node.Recover(r.Context())
	return Recovery{survivor}, err
}

// Nodes lists the nodes by name.
func (c *Client) Nodes(ctx context.Context) (nodes []Node, err error) {
	err = c.call(ctx, http.MethodGet, "/api/nodes", nil, &nodes)
	return nodes, err
}

// Leave returns once the node is out of the cluster.
func (c *Client) Leave(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodPost, "/api/nodes/"+segment(name)+"/leave", nil, nil)
}

// Recover gives a cluster that has lost its quorum a new one.
func (c *Client) Recover(ctx context.Context) (recovery Recovery, err error) {
	err = c.call(ctx, http.MethodPost, "/api/recover", nil, &recovery)
	return recovery, err
}
