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
	"sync/atomic"

	"github.com/millrace-engine/millrace/cluster"
)

// Client calls the API of one node, or of whichever of several is up. What the node refuses is an [Error].
type Client struct {
	server  string // All of the urls, for messages.
	urls    []string
	reached atomic.Int32 // The place of the last that was connected to.
	token   string       // Empty unless there is TLS to hide it.
	http    http.Client
}

// NewClient returns a client of the server at a URL or a HOST:PORT, or of several with commas between. The secret can be nil.
func NewClient(servers string, secret *cluster.Secret) (*Client, error) {
	transport := &http.Transport{DialContext: (&net.Dialer{Timeout: headerTimeout}).DialContext, TLSHandshakeTimeout: headerTimeout}
	c := &Client{http: http.Client{Transport: transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	encrypted := true
	for server := range strings.SplitSeq(servers, ",") {
		if !strings.Contains(server, "://") {
			server = scheme(secret) + "://" + server
		}
		parsed, err := url.Parse(server)
		if err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, fmt.Errorf("the server must be HOST:PORT, or a URL such as http://%s, or several with commas between", DefaultAddress)
		}
		c.urls, encrypted = append(c.urls, strings.TrimRight(server, "/")), encrypted && parsed.Scheme == "https"
	}
	if c.server = strings.Join(c.urls, " or "); secret != nil && encrypted {
		c.token, transport.TLSClientConfig = secret.Token(), secret.ClientTLS()
	}
	return c, nil
}

// HasSeveral reports whether more than one node may answer.
func (c *Client) HasSeveral() bool { return len(c.urls) > 1 }

func jobPath(name, rest string) string { return "/api/jobs/" + segment(name) + rest }

// segment escapes dots too, so that no name is taken for a step up the path.
func segment(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

// call makes a request that is answered within the server's time limit. The body and the reply can be nil.
func (c *Client) call(ctx context.Context, method, path string, body, into any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout+headerTimeout)
	defer cancel()
	return c.callLong(ctx, method, path, body, into)
}

// callLong is like call, for a request that takes as long as it takes.
func (c *Client) callLong(ctx context.Context, method, path string, body, into any) error {
	reply, err := c.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer reply.Close() //nolint:errcheck // It is only read.
	text, err := io.ReadAll(io.LimitReader(reply, maxReplyBytes))
	if err != nil {
		return c.explain(err)
	} else if into != nil && json.Unmarshal(text, into) != nil {
		return fmt.Errorf("%s answered, but not as a Millrace node would; %s", c.server, giveServer)
	}
	return nil
}

const maxReplyBytes = 256 << 20

// open returns the reply to a request that the server has accepted, as it arrives.
func (c *Client) open(ctx context.Context, method, path string, body any) (_ io.ReadCloser, err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	response, err := c.sendToAny(ctx, method, path, encoded)
	if err != nil {
		return nil, c.explain(err)
	} else if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNoContent {
		return response.Body, nil
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	switch refusal := (&Error{Status: response.StatusCode}); {
	case err != nil:
		return nil, c.explain(err)
	case json.Unmarshal(text, refusal) == nil && refusal.Message != "":
		return nil, refusal
	case bytes.Contains(text, []byte("HTTP request to an HTTPS server")):
		return nil, fmt.Errorf("the node at %s has a secret, and so speaks only https; %s, and put no http:// in --server", c.server, giveSecret)
	}
	return nil, fmt.Errorf("%s answered %s, and not as a Millrace node would; %s", c.server, response.Status, giveServer)
}

// sendToAny goes on to the next node only if it could not connect, so no request takes effect twice.
func (c *Client) sendToAny(ctx context.Context, method, path string, body []byte) (response *http.Response, err error) {
	first := int(c.reached.Load())
	for i := range c.urls {
		place := (first + i) % len(c.urls)
		if response, err = c.send(ctx, method, c.urls[place]+path, body); dialFailure(err) == nil {
			c.reached.Store(int32(place))
			break
		}
	}
	return response, err
}

func (c *Client) send(ctx context.Context, method, address string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return c.http.Do(request)
}

// dialFailure returns why no connection was made, or nil if that is not what went wrong.
func dialFailure(err error) error {
	if network, isNetwork := errors.AsType[*net.OpError](err); isNetwork && network.Op == "dial" {
		return network.Err
	}
	return nil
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
	untrusted := errors.As(err, new(*tls.CertificateVerificationError))
	switch {
	case dialFailure(err) != nil:
		return fmt.Errorf("no node answers at %s (%w); start one with `millrace node`, `millrace local` or `millrace run --http`, or %s", c.server, dialFailure(err), giveServer)
	case untrusted && c.token == "":
		return fmt.Errorf("the node at %s needs a secret; %s", c.server, giveSecret)
	case untrusted:
		return fmt.Errorf("the node at %s has another secret; %s", c.server, giveSecret)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("the node at %s has no secret; leave out --secret-file and MILLRACE_SECRET_FILE, and use http://", c.server)
	}
	return fmt.Errorf("no answer from %s: %w", c.server, err)
}
