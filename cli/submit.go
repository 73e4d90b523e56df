package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/monitor"
	"github.com/millrace-engine/millrace/internal/program"
)

type submitFlags struct {
	console.Submission
	compiler program.Compiler
	init     initScript
	wait     bool
}

func submitCommand(p program.Program) *cobra.Command {
	f := submitFlags{compiler: program.Compiler{Program: p, Stdout: io.Discard, Stderr: io.Discard}}
	command := &cobra.Command{
		Use:   "submit SCRIPT",
		Short: "Run a SQL script on a cluster",
		Long: "Run a SQL script, or standard input for -, on a cluster. It must have one INSERT or one statement set.\n" +
			"If a job with the name has ended, this one resumes from its state. The time zone is UTC unless the script sets one.",
		Example: "  millrace submit clicks.sql\n  millrace submit job.sql --name backfill --server 10.0.0.1:8081 --secret-file cluster.secret --wait",
		Args:    cobra.ExactArgs(1),
		PreRunE: func(command *cobra.Command, args []string) error {
			f.Dir = cmp.Or(f.Dir, ".")
			return f.prepare(command, args[0])
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.Name, "name", "", "the job's name (default: the file's)")
	flags.StringVar(&f.Dir, "dir", "", "what relative paths are relative to, on every node (default: the working directory)")
	flags.BoolVar(&f.wait, "wait", false, "wait for the job to end, and succeed only if it finishes")
	flags.Uint32Var(&f.Parallelism, "parallelism", 0, "partitions of each keyed step (default: the script's parallelism.default, or several a node)")
	flags.BoolVar(&f.DropState, "drop-state", false, dropStateUsage)
	offerSavepoint(flags, &f.FromSavepoint)
	f.init.addTo(flags)
	offerJobs(command, p, &f.Args)
	return askingCluster(command, func(ctx context.Context, r remote, _ []string) error { return f.run(ctx, r) })
}

var notInNames = regexp.MustCompile(`^[^A-Za-z0-9]+|[^A-Za-z0-9._-]+`)

// jobNameOf returns what a script's job is called unless someone says otherwise.
func jobNameOf(file string) string {
	const room = 60 // For a number after it.
	stem := strings.Trim(notInNames.ReplaceAllString(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), "-"), "-")
	return stem[:min(len(stem), room)]
}

func (f *submitFlags) prepare(command *cobra.Command, file string) (err error) {
	if err := checkParallelism(command, int(f.Parallelism)); err != nil {
		return err
	}
	if f.Name == "" {
		if f.Name = jobNameOf(file); f.Name == "" {
			return errors.New("give the job a name with --name")
		}
	}
	if err := control.CheckName("job", f.Name); err != nil {
		return err
	}
	if f.Dir != "" && !path.IsAbs(f.Dir) { // The nodes' system need not be this one.
		if f.Dir, err = filepath.Abs(f.Dir); err != nil {
			return failed(err)
		}
	}
	if f.FromSavepoint, err = fromHere(f.FromSavepoint); err != nil {
		return failed(err)
	}
	if f.compiler.Jobs[file] != nil {
		f.GoJob = file
		return nil
	}
	f.ScriptName, f.InitName, f.Init = file, f.init.name, f.init.text
	f.Script, err = readScript(file, command.InOrStdin())
	return err
}

func (f *submitFlags) run(ctx context.Context, r remote) error {
	if f.GoJob != "" {
		graph, err := f.compiler.Job(f.Spec())
		if err != nil {
			return exitError{err, exitBadQuery}
		}
		return f.submit(ctx, r, graph)
	}
	script, graph, err := f.compiler.Script(f.Spec())
	if errors.Is(err, connectors.ErrUnsetVariable) { // Only the nodes need have it, and they check the script too.
		return f.submit(ctx, r, new(dataflow.Job))
	}
	if err == nil && len(script.Steps) == 0 {
		err = fmt.Errorf("%s has no INSERT, so there is nothing to run", f.ScriptName)
	}
	if err != nil {
		return exitError{err, exitBadQuery}
	}
	log := r.logger()
	for _, notice := range script.Notices {
		log.Info(notice)
	}
	for _, step := range script.Steps {
		if _, err := io.WriteString(r.stdout(), step.Text); err != nil {
			return err
		}
	}
	if graph == nil {
		log.Info("the script only explains, so no job was submitted")
		return nil
	}
	return f.submit(ctx, r, graph)
}

func (f *submitFlags) submit(ctx context.Context, r remote, graph *dataflow.Job) error {
	log := r.logger()
	job, err := r.Submit(ctx, f.Submission)
	if err != nil {
		return blameScript(err)
	}
	noteUnbounded(log, graph)
	if job.Copies < 2 {
		log.Info("the cluster has one live node and " + oneCopy)
	}
	if job.Epoch > 0 {
		r.say("Submitted job %s, which resumes from epoch %d.", job.Name, job.Epoch)
	} else {
		r.say("Submitted job %s.", job.Name)
	}
	if !f.wait {
		return nil
	}
	return r.awaitFinish(ctx, job)
}

func (r remote) awaitFinish(ctx context.Context, submitted console.Job) error {
	began := time.Now()
	job, err := r.follow(ctx, submitted)
	switch {
	case err != nil:
		return fmt.Errorf("stopped waiting for job %s, which may still be running: %w", submitted.Name, err)
	case job.State == console.Failed:
		return fmt.Errorf("job %s failed: %s", job.Name, job.Detail)
	case job.State == console.Cancelled:
		return fmt.Errorf("job %s was cancelled", job.Name)
	}
	r.say("Finished in %s, at epoch %d.", time.Since(began).Round(time.Millisecond), job.Epoch)
	if job.LateRows+job.BadRecords > 0 {
		r.say("Kept %s and %s in dead-letters/%s, in a node's data directory.", monitor.Count(job.LateRows, "late row"), monitor.Count(job.BadRecords, "bad record"), job.Name)
	}
	return nil
}

// follow returns a job once it has ended, and meanwhile says what holds it up.
func (r remote) follow(ctx context.Context, submitted console.Job) (console.Job, error) {
	const interval, patience = 25 * time.Millisecond, 30 * time.Second
	for heard, detail, ticks := time.Now(), "", time.Tick(interval); ; <-ticks {
		job, err := r.Job(ctx, submitted.Name)
		// A node that is catching up can still show how an earlier submission ended.
		if err == nil && (job.ID != submitted.ID || job.SubmittedAtMillis != submitted.SubmittedAtMillis) {
			err = errors.New("another submission has its name")
		}
		switch {
		case ctx.Err() != nil:
			return job, context.Cause(ctx)
		case err != nil && time.Since(heard) > patience:
			return job, err
		case err != nil:
			continue
		case job.State == console.Finished, job.State == console.Failed, job.State == console.Cancelled:
			return job, nil
		case job.Detail != detail && job.Detail != "":
			r.logger().Warn(fmt.Sprintf("the job is %s: %s", job.State, job.Detail))
		}
		heard, detail = time.Now(), job.Detail
	}
}
