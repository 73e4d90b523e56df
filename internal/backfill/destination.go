package backfill

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/passive"
	"github.com/millrace-engine/millrace/internal/suggest"
)

// redirect gives each INSERT the sink that the backfill asks for.
func (b *Backfill) redirect(ctx context.Context, jobs []*dataflow.Job) error {
	var tables, printed []string
	live := livePlaces(jobs)
	for _, job := range jobs {
		for _, node := range job.Nodes {
			if node.Sink == nil || node.Output.Redeclare == nil { // A SELECT prints.
				continue
			}
			name := node.Output.Table
			if tables = append(tables, name); b.Options[name] == nil && b.Into == "" && !b.InPlace {
				node.Sink, printed = b.Print(node.Columns, node.Updating, false, job.Zone), append(printed, name)
			} else if sink, err := b.destination(ctx, job, node, live); err != nil {
				return fmt.Errorf("table %q: %w", name, err)
			} else {
				node.Sink = sink
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Options)) {
		if !slices.Contains(tables, name) {
			return fmt.Errorf("the job writes no table %q%s", name, suggest.Hint(name, tables))
		}
	}
	if slices.Sort(printed); len(slices.Compact(slices.Clone(printed))) > 1 {
		return fmt.Errorf("the rows of %s would be printed together; write them to folders with --into", english.WordSeries(slices.Compact(printed), "and"))
	}
	return nil
}

// destination returns where the rows of a table that is not printed go.
func (b *Backfill) destination(ctx context.Context, job *dataflow.Job, node *dataflow.Node, live places) (sink connectors.Sink, err error) {
	if sink = node.Sink; b.Options[node.Output.Table] != nil {
		sink, err = redeclare(node, b.Options[node.Output.Table])
	} else if b.Into != "" {
		sink, err = b.folder(job, node)
	}
	if err != nil {
		return nil, err
	}
	if b.InPlace && sink.String() == node.Sink.String() {
		if err := b.checkInPlace(sink); err != nil {
			return nil, err
		}
		return b.signed(ctx, sink, job.Zone)
	}
	if err := live.checkApart(sink); err != nil {
		return nil, err
	}
	return sink, b.checkEmpty(ctx, sink)
}

func redeclare(node *dataflow.Node, options map[string]string) (connectors.Sink, error) {
	if _, changed := options["connector"]; changed {
		return nil, errors.New("its connector cannot be changed; --into writes any table as files")
	}
	sink, err := node.Output.Redeclare(options)
	if err == nil && sink.Mode() != node.Sink.Mode() {
		err = errors.New("those options change which rows it takes; change only where it is")
	}
	return sink, err
}

// folder returns a folder for a table. One of files keeps its format and partitions, and any other becomes JSON Lines.
func (b *Backfill) folder(job *dataflow.Job, node *dataflow.Node) (connectors.Sink, error) {
	name := strings.NewReplacer(".", "%2E", "*", "%2A").Replace(url.PathEscape(node.Output.Table))
	path := strings.TrimRight(b.Into, "/") + "/" + name
	if file.IsSink(node.Sink) {
		return redeclare(node, map[string]string{"path": path})
	}
	options := map[string]string{"path": path, "format": "json"}
	if node.Updating {
		options["output-mode"] = "update"
	}
	return file.Connector().Sink(connectors.Table{Name: node.Output.Table, Columns: node.Columns, Zone: job.Zone,
		Formats: []connectors.Format{json.Format()}, Options: connectors.NewOptions(options)})
}

func (b *Backfill) checkInPlace(sink connectors.Sink) error {
	switch _, overwrites := sink.(connectors.Overwriter); {
	case overwrites || sink.Mode() == connectors.Update || sink.Mode() == connectors.Complete:
		return fmt.Errorf("rows of %s replace one another, so a backfill in place would undo the live job's; write it elsewhere", sink)
	case !b.ranged():
		return fmt.Errorf("all of history would repeat what the live job has written to %s; give the range that it lacks with --from and --to", sink)
	}
	return nil
}

// places are what the live job writes, and the files that it reads.
type places struct{ names, paths []string }

func livePlaces(jobs []*dataflow.Job) (live places) {
	for _, job := range jobs {
		for _, node := range job.Nodes {
			var table fmt.Stringer = node.Sink
			if node.Scan != nil {
				table = passive.Original(node.Scan.Source)
			}
			if table != nil {
				live.names = append(live.names, table.String())
			}
			// The folder of a pattern or of one file can hold much else.
			if onDisk, is := table.(connectors.OnDisk); is && (node.Scan == nil || !strings.ContainsAny(table.String(), "*?[{")) {
				live.paths = append(live.paths, realPath(onDisk.Path()))
			}
		}
	}
	return live
}

// checkApart refuses a sink whose rows would mix with the live job's.
func (p places) checkApart(sink connectors.Sink) error {
	if slices.Contains(p.names, sink.String()) {
		return fmt.Errorf("%s is the live job's; choose another, or pass --in-place to add a range to it", sink)
	}
	onDisk, is := sink.(connectors.OnDisk)
	if !is {
		return nil
	}
	path := realPath(onDisk.Path())
	for _, live := range p.paths {
		if inside, err := filepath.Rel(live, path); err == nil && filepath.IsLocal(inside) {
			return fmt.Errorf("%s is within %s, which the live job reads or writes; choose a folder outside it", onDisk.Path(), live)
		}
	}
	return nil
}

// realPath follows the links in as much of a path as exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path) // Without a working directory, the sink fails by itself.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if filepath.Dir(path) == path {
		return path
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}
