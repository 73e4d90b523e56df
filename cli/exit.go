package cli

import (
	"errors"
	"net/http"

	"github.com/millrace-engine/millrace/internal/console"
)

// The exit codes.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitBadQuery = 3
)

// exitError is an error with its exit code. Any other is a fault in the command line.
type exitError struct {
	error
	code int
}

// failed is for the error of a command's work, which is a failure unless it says otherwise.
func failed(err error) error {
	switch {
	case err == nil || errors.As(err, new(exitError)):
		return err
	case isBadRequest(err):
		return exitError{err, exitUsage}
	}
	return exitError{err, exitFailed}
}

// blameScript is for the error of a request that carries SQL, and whose other parts have been checked here.
func blameScript(err error) error {
	if isBadRequest(err) {
		return exitError{err, exitBadQuery}
	}
	return err
}

func isBadRequest(err error) bool {
	refusal, answered := errors.AsType[*console.Error](err)
	return answered && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusRequestEntityTooLarge)
}
