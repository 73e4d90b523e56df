// Package web is the console that a browser shows: plain ES modules, embedded in the binary. It owns those files and
// what a browser may do with them. They hold no data, and use only the public HTTP API. Start at static/app.js.
package web

import (
	"bytes"
	"embed"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

//go:embed static
var files embed.FS

// policy lets the page load and call only its own origin, and makes any parsing of text as HTML an error.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Owns reports whether a request is for the page or one of its files.
func Owns(r *http.Request) bool {
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && (r.URL.Path == "/" || strings.HasPrefix(r.URL.Path, "/static/"))
}

// Serve answers a request that the package [Owns].
func Serve(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name = "static/index.html"
	}
	content, err := files.ReadFile(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-cache") // A new binary's files are used at once.
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, xxh3.Hash(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
