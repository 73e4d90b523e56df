package console

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/internal/console/web"
)

// guard decides who may use the API: holders of the secret or, if there is none, programs on this machine. A web
// page that is open in a browser here is neither, unless it is the console. The console's own files hold no data, so they need no token.
type guard struct {
	secret *cluster.Secret
	host   string // The name that the server was told to listen at.
}

func (g guard) protect(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		asWrite := *r
		asWrite.Method = http.MethodPost // The check lets every read through, and other origins may not read either.
		switch {
		case isProbe(r):
			next.ServeHTTP(w, r)
		case g.secret != nil && !web.Owns(r) && !g.hasToken(r):
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, errorf(http.StatusUnauthorized, "the bearer token is missing or wrong; `millrace secret --token FILE` prints it"))
		case g.secret == nil && !g.isLocal(r.Host):
			refuse(w, errorf(http.StatusForbidden, "a node with no secret answers only to localhost, not to %.80q", r.Host))
		case origins.Check(&asWrite) != nil && !followsLink(r):
			refuse(w, errorf(http.StatusForbidden, "web pages from other origins may not use this API"))
		case web.Owns(r):
			web.Serve(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// followsLink reports whether a browser is opening the console as a page of its own, which the linking site cannot read.
func followsLink(r *http.Request) bool {
	return r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
}

func (g guard) hasToken(r *http.Request) bool {
	kind, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(kind, "Bearer") && subtle.ConstantTimeCompare([]byte(token), []byte(g.secret.Token())) == 1
}

// isLocal looks nothing up: a page's own name can be made to resolve to loopback, and is then its own origin.
func (g guard) isLocal(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return net.ParseIP(host).IsLoopback() || strings.EqualFold(host, "localhost") || strings.EqualFold(host, g.host)
}
