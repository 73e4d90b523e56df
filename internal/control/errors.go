package control

import (
	"errors"
	"fmt"
	"regexp"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/suggest"
)

// refusal has a gRPC status code, and reads as its cause alone.
type refusal struct {
	error
	code codes.Code
}

func (r refusal) Unwrap() error              { return r.error }
func (r refusal) GRPCStatus() *status.Status { return status.New(r.code, r.Error()) }

// Invalid is the error of a request that is wrong in itself.
func Invalid(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), codes.InvalidArgument}
}

// Conflict is the error of a request that does not fit things as they are.
func Conflict(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), codes.FailedPrecondition}
}

func unavailable(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), codes.Unavailable}
}

// NoJob is the error for a name that is not among those of the jobs.
func NoJob(name string, names []string) error {
	return refusal{fmt.Errorf("there is no job %.80q%s", name, suggest.Hint(name, names)), codes.NotFound}
}

// Refusal explains why the catalog did not take a command for a job, given the names of those that it has.
func Refusal(err error, name string, names []string) error {
	switch {
	case errors.Is(err, catalog.ErrNoJob):
		return NoJob(name, names)
	case errors.Is(err, catalog.ErrActive):
		return refusal{fmt.Errorf("job %q: %w", name, err), codes.AlreadyExists}
	case errors.Is(err, catalog.ErrChanged), errors.Is(err, catalog.ErrWithdrawing), errors.Is(err, catalog.ErrNoEpoch), errors.Is(err, catalog.ErrPublishing):
		return Conflict("job %q: %w", name, err)
	}
	return unavailable("%w; the request may or may not have taken effect", err)
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// CheckName refuses what cannot be the name of a job or a node.
func CheckName(of, name string) error {
	if len(name) > 63 || !validName.MatchString(name) {
		return Invalid("a %s's name is up to 63 letters, digits, dots, dashes and underscores, and starts with a letter or digit; %.80q is not", of, name)
	}
	return nil
}
