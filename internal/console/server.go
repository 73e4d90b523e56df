package console

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/query"
)

// The limits on a request.
const (
	maxBodyBytes   = 4 << 20
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	requestTimeout = time.Minute
)

// Server is the HTTP API. It listens before there is a node, which needs its URL.
type Server struct {
	URL string

	listener net.Listener
	guard    guard
	http     http.Server
}

// Listen opens the API's port, which must be on loopback unless there is a secret. If the address is that of every
// interface, the URL has publicHost, or else the machine's name.
func Listen(address, publicHost string, secret *cluster.Secret) (*Server, error) {
	resolved, err := cluster.ResolveListener(address, secret)
	if err != nil {
		return nil, err
	}
	machine, _ := os.Hostname()              // Without it there is one name fewer to be reached by.
	host, _, _ := net.SplitHostPort(address) // It has been resolved.
	if resolved.IP == nil || resolved.IP.IsUnspecified() {
		host = cmp.Or(publicHost, machine)
	}
	s := &Server{guard: guard{secret: secret, host: host}}
	if secret != nil {
		if s.http.TLSConfig, err = secret.ServerTLS(host, publicHost, machine, "localhost", "127.0.0.1", "::1"); err != nil {
			return nil, err
		}
	}
	if s.listener, err = net.ListenTCP("tcp", resolved); err != nil {
		return nil, fmt.Errorf("serving the HTTP API: %w", err)
	}
	s.URL = scheme(secret) + "://" + net.JoinHostPort(host, strconv.Itoa(s.listener.Addr().(*net.TCPAddr).Port))
	if secret != nil {
		s.listener = tls.NewListener(s.listener, s.http.TLSConfig)
	}
	return s, nil
}

func scheme(secret *cluster.Secret) string {
	if secret == nil {
		return "http"
	}
	return "https"
}

// Service is what a server answers for.
type Service struct {
	Runtime query.Runtime // A [cluster.Node], or one process.
	Program program.Program
	Infer   query.Infer
	Log     *slog.Logger
}

// Serve answers until the server is closed or fails.
func (s *Server) Serve(service Service) error {
	e := endpoints{Plane: control.Plane{Runtime: service.Runtime}, program: service.Program, url: s.URL}
	e.node, _ = service.Runtime.(*cluster.Node)
	e.queries = query.NewService(service.Runtime, service.Program)
	e.queries.Infer = service.Infer
	defer e.queries.Close()
	s.http.Handler = s.guard.protect(http.MaxBytesHandler(e.routes(), maxBodyBytes))
	s.http.MaxHeaderBytes, s.http.ReadHeaderTimeout, s.http.IdleTimeout = maxHeaderBytes, headerTimeout, requestTimeout
	// The connection outlasts the request, so that one which runs out of time can be told so.
	s.http.ReadTimeout, s.http.WriteTimeout = requestTimeout+headerTimeout, requestTimeout+headerTimeout
	s.http.ErrorLog = slog.NewLogLogger(service.Log.Handler(), slog.LevelWarn)
	return s.http.Serve(s.listener)
}

// Direct returns a server that has no port, and its one client.
func Direct() (*Server, *Client) {
	pipes := bufconn.Listen(64 << 10)
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return pipes.DialContext(ctx) }
	return &Server{listener: pipes}, &Client{server: "http://localhost", urls: []string{"http://localhost"}, http: http.Client{Transport: &http.Transport{DialContext: dial}}}
}

// Close gives the replies that are under way a moment to finish, and then cuts them off.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
	_ = s.listener.Close() // In case it never served.
}
