package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/snapshot"
)

// The folders of a data directory.
const (
	snapshotsFolder   = "snapshots"
	deadLettersFolder = "dead-letters"
)

// openProcess opens the jobs of a store, to be compiled as `millrace run` would.
func openProcess(ctx context.Context, p program.Program, options engine.Options, screen *terminal, format string) (*engine.Process, error) {
	compiler := program.Compiler{Program: p, Stdout: screen.stdout(), Stderr: screen.stderr(), Run: new(screen.config(format, initScript{}))}
	return engine.OpenProcess(ctx, options, compiler.Job)
}

// serve answers on a server until the function that it returns is called.
func serve(api *console.Server, service console.Service) (stop func()) {
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = api.Serve(service) // It returns when it is closed.
	}()
	return func() {
		api.Close()
		<-served
	}
}

// askDirectory runs an action against a data directory that no process is using, through the same API as a server has.
func askDirectory(ctx context.Context, p program.Program, dir string, screen *terminal, action func(remote) error) (err error) {
	if _, err := os.Stat(filepath.Join(dir, snapshotsFolder)); err != nil {
		return fmt.Errorf("%s is not a data directory of `millrace run`: %w", dir, err)
	} else if _, err := os.Stat(filepath.Join(dir, "raft")); err == nil {
		return fmt.Errorf("%s is a node's data directory; start the node, and use --server", dir)
	}
	options := engine.Options{DeadLetterDir: filepath.Join(dir, deadLettersFolder), Log: screen.logger()}
	if options.Store, err = snapshot.Open(filepath.Join(dir, snapshotsFolder)); err != nil {
		return fmt.Errorf("%w\nTo operate a job while it runs, start it with `millrace run --http %s`, and leave out --data-dir here", err, console.DefaultAddress)
	}
	defer func() { err = errors.Join(err, options.Store.Close()) }()
	process, err := openProcess(ctx, p, options, screen, "")
	if err != nil {
		return err
	}
	process.Stopped = true
	api, client := console.Direct()
	defer serve(api, console.Service{Runtime: process, Program: p, Infer: inferFiles, Log: options.Log})()
	return action(remote{Client: client, terminal: screen, stopped: true})
}
