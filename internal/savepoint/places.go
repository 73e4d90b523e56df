package savepoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
)

const extension = ".savepoint"

// Locate finds an address with a program's locator or, if it has none, on disk.
func Locate(locator connectors.Locator, address, dir string) (connectors.Location, error) {
	if address == "" {
		return nil, errors.New("give the path of a file or a folder, such as savepoints/ or s3://bucket/savepoints/")
	} else if locator == nil {
		locator = file.Connector().Locate
	}
	return locator(address, dir)
}

// Target is where a savepoint is to go.
type Target struct {
	place    connectors.Location
	isFolder bool
}

// NewTarget finds out what it can of whether a savepoint could be written, before a job is stopped for it. The place is
// a folder if it is one already, or if its address ends in a slash.
func NewTarget(ctx context.Context, address string, place connectors.Location) (Target, error) {
	address, _, _ = strings.Cut(address, "?")
	if found, _, err := place.Open(ctx); err == nil {
		return Target{}, errors.Join(errTaken(place), found.Close())
	}
	names, err := place.List(ctx)
	var info os.FileInfo
	if onDisk, isOnDisk := place.(connectors.OnDisk); isOnDisk {
		info, _ = os.Stat(onDisk.Path())
	}
	return Target{place, len(names) > 0 || info != nil && info.IsDir() || strings.TrimRight(address, `/\`) != address}, err
}

func errTaken(file connectors.Location) error {
	return fmt.Errorf("%s is there already, and a savepoint replaces nothing; choose another name, or give a folder", file)
}

// File returns the target itself or, in a folder, a file with a name that no other has.
func (t Target) File(jobName string, epoch uint64) connectors.Location {
	if !t.isFolder {
		return t.place
	}
	return t.place.Join(fmt.Sprintf("%s-%d-%s%s", fileSafe(jobName), epoch, strings.ToLower(rand.Text()[:6]), extension))
}
