package console

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/millrace-engine/millrace/cluster"
)

// Client calls one node's API. What the node refuses is an [Error].
type Client struct {
	server string
	token  string // Empty unless there is TLS to hide it.
	http   http.Client
}

// NewClient returns a client of the server at a URL or a HOST:PORT. The secret can be nil.
func NewClient(server string, secret *cluster.Secret) (*Client, error) {
	if !strings.Contains(server, "://") {
		server = scheme(secret) + "://" + server
	}
	parsed, err := url.Parse(server)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("the server must be HOST:PORT, or a URL such as http://%s", DefaultAddress)
	}
	transport := &http.Transport{DialContext: (&net.Dialer{Timeout: headerTimeout}).DialContext, TLSHandshakeTimeout: headerTimeout}
	c := &Client{server: strings.TrimRight(server, "/"), http: http.Client{Transport: transport, Timeout: requestTimeout + headerTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	if secret != nil && parsed.Scheme == "https" {
		c.token, transport.TLSClientConfig = secret.Token(), secret.ClientTLS()
	}
	return c, nil
}

// Submit starts a job, or resumes one with its name that has ended.
func (c *Client) Submit(ctx context.Context, submission Submission) (job Job, err error) {
	body, err := json.Marshal(submission)
	if err == nil {
		err = c.call(ctx, http.MethodPost, "/api/jobs", body, &job)
	}
	return job, err
}

// Jobs lists the jobs by name.
func (c *Client) Jobs(ctx context.Context) (jobs []Job, err error) {
	err = c.call(ctx, http.MethodGet, "/api/jobs", nil, &jobs)
	return jobs, err
}

// Job describes one job, with its tasks.
func (c *Client) Job(ctx context.Context, name string) (job Job, err error) {
	err = c.call(ctx, http.MethodGet, "/api/jobs/"+segment(name), nil, &job)
	return job, err
}

// Cancel returns once the job has ended.
func (c *Client) Cancel(ctx context.Context, name string) (job Job, err error) {
	err = c.call(ctx, http.MethodPost, "/api/jobs/"+segment(name)+"/cancel", nil, &job)
	return job, err
}

// Delete forgets a job that has ended, and frees its state.
func (c *Client) Delete(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, "/api/jobs/"+segment(name), nil, nil)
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

// segment escapes dots too, so that no name is taken for a step up the path.
func segment(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

func (c *Client) call(ctx context.Context, method, path string, body []byte, into any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.server+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.explain(err)
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	const maxReplyBytes = 256 << 20
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return c.explain(err)
	}
	refusal := &Error{Status: response.StatusCode}
	switch {
	case response.StatusCode == http.StatusNoContent && into == nil:
		return nil
	case response.StatusCode == http.StatusOK && json.Unmarshal(text, into) == nil:
		return nil
	case json.Unmarshal(text, refusal) == nil && refusal.Message != "":
		return refusal
	case bytes.Contains(text, []byte("HTTP request to an HTTPS server")):
		return fmt.Errorf("the node at %s has a secret, and so speaks only https; %s, and put no http:// in --server", c.server, giveSecret)
	}
	return fmt.Errorf("%s answered %s, and not as a Millrace node would; %s", c.server, response.Status, giveServer)
}

const (
	giveSecret = "give its cluster's with --secret-file or MILLRACE_SECRET_FILE"
	giveServer = "give a node's --http address with --server or MILLRACE_SERVER"
)

// explain says what to do about a call that got no answer.
func (c *Client) explain(err error) error {
	if whole, hasURL := errors.AsType[*url.Error](err); hasURL {
		err = whole.Err
	}
	network, isNetwork := errors.AsType[*net.OpError](err)
	untrusted := errors.As(err, new(*tls.CertificateVerificationError))
	switch {
	case isNetwork && network.Op == "dial":
		return fmt.Errorf("no node answers at %s (%w); start one with `millrace node` or `millrace local`, or %s", c.server, network.Err, giveServer)
	case untrusted && c.token == "":
		return fmt.Errorf("the node at %s needs a secret; %s", c.server, giveSecret)
	case untrusted:
		return fmt.Errorf("the node at %s has another secret; %s", c.server, giveSecret)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("the node at %s has no secret; leave out --secret-file and MILLRACE_SECRET_FILE, and use http://", c.server)
	}
	return fmt.Errorf("no answer from %s: %w", c.server, err)
}
