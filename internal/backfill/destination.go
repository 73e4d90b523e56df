package backfill

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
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
func (b *Backfill) redirect(jobs []*dataflow.Job) error {
	var tables, printed []string
	live := livePlaces(jobs)
	for _, job := range jobs {
		for _, node := range job.Nodes {
			if node.Sink == nil || node.Output.Redeclare == nil { // A SELECT prints.
				continue
			}
			name := node.Output.Table
			var err error
			switch tables = append(tables, name); {
			case b.Options[name] != nil:
				if node.Sink, err = redeclare(node, b.Options[name]); err == nil {
					err = live.checkApart(node.Sink)
				}
			case b.Into != "":
				if node.Sink, err = b.folder(job, node); err == nil {
					err = live.checkApart(node.Sink)
				}
			case b.InPlace:
				err = b.checkInPlace(node.Sink)
			default:
				node.Sink, printed = b.Print(node.Columns, node.Updating, false, job.Zone), append(printed, name)
			}
			if err != nil {
				return fmt.Errorf("table %q: %w", name, err)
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
	switch {
	case sink.Mode() == connectors.Update || sink.Mode() == connectors.Complete:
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

// checkApart refuses a sink whose rows would mix with the live job's, or with those of an earlier backfill.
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
	entries, err := os.ReadDir(path)
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".") }) || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is not a new or empty folder, and rows could be doubled; delete it, or choose another", onDisk.Path())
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
