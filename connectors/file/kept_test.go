package file

import (
	"fmt"
	"maps"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
)

// since returns what checks that a job could go back to where it is now.
func since(t *testing.T, job *sourcetest.Job) func() error {
	from := maps.Clone(job.Request.Positions)
	return func() error {
		return job.Source.(connectors.Perishable).CheckKept(t.Context(), from, job.Request.Positions)
	}
}

func TestInputThatCameAndWentIsMissed(t *testing.T) {
	for name, c := range map[string]struct{ lose, mend func(disk) }{
		"deleted":              {func(d disk) { d.remove("in/b.txt") }, func(d disk) { d.write("in/b.txt", "2\n") }},
		"renamed out of sight": {func(d disk) { d.rename("in/b.txt", "in/b.done") }, func(d disk) { d.rename("in/b.done", "in/c.txt") }},
		"replaced by another of its size": {func(d disk) { d.write("new", "3\n"); d.rename("new", "in/b.txt") },
			func(d disk) { d.rename("in/b.txt", "in/c.txt"); d.write("in/b.txt", "2\n") }},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDisk(t)
			d.write("in/a.txt", "1\n")
			job := d.job(watched, "path=in/*.txt")
			d.must(job.CatchUp())
			before := since(t, job)
			d.write("in/b.txt", "2\n")
			d.must(job.CatchUp())
			after := since(t, job)
			c.lose(d)
			d.remove("in/a.txt")
			for range 2 {
				d.must(job.CatchUp())
				sourcetest.WantError(t, before(), "1 can no longer be found", "in/b.")
				d.must(after())
				job.Stop()
			}
			c.mend(d)
			d.must(before())
		})
	}
}

func TestOnlySoManyFilesAreRememberedOnceTheyAreGone(t *testing.T) {
	d := newDisk(t)
	job := d.job(watched)
	pass := func(files int) {
		for i := range files {
			d.put(fmt.Sprint("in/", i), "1\n", 0)
		}
		d.must(job.CatchUp())
		d.remove("in")
		for range 2 {
			d.must(job.CatchUp())
		}
	}
	d.write("in/0", "1\n")
	d.must(job.CatchUp())
	d.remove("in/0")
	first := since(t, job)
	d.must(job.CatchUp())
	second := since(t, job)
	pass(minTraces)
	sourcetest.WantError(t, first(), "1001 of its files have been deleted")
	sourcetest.WantError(t, second(), "1000 can no longer be found")
	job.Stop()
	third := since(t, job)
	pass(2)
	sourcetest.WantError(t, second(), "1002 of its files have been deleted")
	sourcetest.WantError(t, third(), "2 can no longer be found")
	if kept := len(job.Request.Positions); kept != minTraces {
		t.Errorf("%d positions are kept", kept)
	}
}
