package http

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/textchunk"
)

const (
	headerTimeout, bodyTimeout = 10 * time.Second, time.Minute
	maxBodyValues              = 1 << 26 // NULLs too, which take no room in the body.
	maxHeaderBytes             = 16 << 10
	// leastCostBytes is what even a tiny request counts as while it waits, for its connection and its goroutine.
	leastCostBytes = 16 << 10
	// shutdownTimeout is how long the last answers have to get out.
	shutdownTimeout = time.Second
)

// refusal is an answer other than success.
type refusal struct {
	status int
	cause  string
}

func (r *reader) serve(listener net.Listener) {
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	go func() { r.failed <- r.server.Serve(listener) }()
}

// Close answers every request that is still waiting.
func (r *reader) Close() error {
	close(r.closed)
	if r.epochTimer.Stop(); r.server == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if r.server.Shutdown(ctx) != nil {
		return r.server.Close()
	}
	return nil
}

func (r *reader) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	refused := r.screen(request)
	if refused == nil {
		refused = r.take(request)
	}
	if refused == nil {
		w.WriteHeader(http.StatusOK)
		return
	}
	switch refused.status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	}
	http.Error(w, refused.cause, refused.status)
}

// screen judges a request by its head.
func (r *reader) screen(request *http.Request) *refusal {
	given, wanted := sha256.Sum256([]byte(request.Header.Get("Authorization"))), sha256.Sum256([]byte("Bearer "+r.token))
	switch encoding := request.Header.Get("Content-Encoding"); {
	case request.Header["Origin"] != nil: // A browser sends one with every POST, even from a page whose name leads here.
		return &refusal{http.StatusForbidden, "requests from web pages are refused"}
	case r.token != "" && subtle.ConstantTimeCompare(given[:], wanted[:]) == 0:
		return &refusal{http.StatusUnauthorized, "send the table's token, as Authorization: Bearer TOKEN"}
	case request.URL.Path != r.path:
		return &refusal{http.StatusNotFound, "this is not the table's path"}
	case request.Method != http.MethodPost:
		return &refusal{http.StatusMethodNotAllowed, "send rows with POST"}
	case encoding != "" && encoding != "identity":
		return &refusal{http.StatusUnsupportedMediaType, "send the body uncompressed"}
	case request.ContentLength > r.maxBodyBytes:
		return r.tooLarge()
	}
	return nil
}

func (r *reader) tooLarge() *refusal {
	return &refusal{http.StatusRequestEntityTooLarge,
		fmt.Sprintf("the body is over the table's 'max-body-size', %s; send it in parts", humanize.IBytes(uint64(r.maxBodyBytes)))}
}

// take returns nil once a request's rows are committed. It waits even if the client does not, since they still take room.
func (r *reader) take(request *http.Request) *refusal {
	room := r.maxBodyBytes // Until its length is known.
	if request.ContentLength >= 0 {
		room = r.cost(request.ContentLength)
	}
	if !r.room.TryAcquire(room) {
		return &refusal{http.StatusTooManyRequests, "as much is waiting as the table's 'max-waiting-size' allows; send it again soon"}
	}
	defer func() { r.room.Release(room) }()
	body, err := io.ReadAll(io.LimitReader(request.Body, r.maxBodyBytes+1))
	switch {
	case err != nil:
		return &refusal{http.StatusBadRequest, "the body cannot be read: " + err.Error()}
	case int64(len(body)) > r.maxBodyBytes:
		return r.tooLarge()
	case textchunk.Values(body, len(r.request.Columns)) > maxBodyValues:
		return &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body's records times the table's columns are over %d; send it in parts", maxBodyValues)}
	}
	r.room.Release(room - r.cost(int64(len(body))))
	room = r.cost(int64(len(body)))
	chunk, err := r.accept(body)
	if err != nil {
		return &refusal{http.StatusBadRequest, err.Error()}
	}
	if chunk == nil {
		return nil
	}
	return r.await(r.enqueue(chunk, keyOf(request, body)))
}

func (r *reader) cost(bodyBytes int64) int64 {
	return min(max(bodyBytes, leastCostBytes), r.maxBodyBytes)
}

// accept makes one chunk of a body, so that no epoch has only part of it. It is nil if there are no records.
func (r *reader) accept(body []byte) (connectors.Chunk, error) {
	cutter := textchunk.Cutter{Name: "body", Format: r.format, Columns: r.request.Columns, Input: bytes.NewReader(body), Whole: true}
	chunk, err := cutter.Next(len(body))
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if err == nil && chunk != nil {
		err = r.request.Vet(chunk)
	}
	return chunk, err
}

// keyOf covers the body too, so that a key which is used again for other rows cannot make them vanish.
func keyOf(request *http.Request, body []byte) key {
	given := request.Header.Get("Idempotency-Key")
	if given == "" {
		return key{}
	}
	return xxh3.Hash128Seed(body, xxh3.HashString(given)).Bytes()
}

func (r *reader) await(committed <-chan struct{}) *refusal {
	select {
	case <-committed:
	case <-r.closed:
	}
	select {
	case <-committed:
		return nil
	default:
		return &refusal{http.StatusServiceUnavailable, "the job stopped, and cannot say whether these rows are committed; send them again"}
	}
}
