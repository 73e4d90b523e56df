package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/dustin/go-humanize"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// decodeBody does not look at the content type, since curl's default is that of a form.
func decodeBody(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		}
		err = cmp.Or(err, errors.New("more follows it"))
	}
	if errors.As(err, new(*http.MaxBytesError)) {
		return errorf(http.StatusRequestEntityTooLarge, "a request is at most %s", humanize.IBytes(maxBodyBytes))
	}
	return errorf(http.StatusBadRequest, "the body must be one JSON object: %.200s", err)
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}

var httpStatus = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.NotFound:           http.StatusNotFound,
	codes.AlreadyExists:      http.StatusConflict,
	codes.FailedPrecondition: http.StatusConflict,
	codes.Unavailable:        http.StatusServiceUnavailable,
	codes.Canceled:           http.StatusServiceUnavailable,
	codes.DeadlineExceeded:   http.StatusGatewayTimeout,
}

// refuse sends an [Error], or one that has a gRPC status code.
func refuse(w http.ResponseWriter, err error) {
	refusal, isOurs := errors.AsType[*Error](err)
	if !isOurs {
		cause := status.Convert(err)
		refusal = &Error{cmp.Or(httpStatus[cause.Code()], http.StatusInternalServerError), cause.Message()}
		if cause.Code() == codes.DeadlineExceeded {
			refusal.Message = fmt.Sprintf("the request was not done within %s, and may still take effect", requestTimeout)
		}
	}
	reply(w, refusal.Status, refusal)
}

func errorf(code int, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}
