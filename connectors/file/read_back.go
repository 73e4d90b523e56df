package file

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

// IsSink reports whether a sink is this connector's.
func IsSink(s connectors.Sink) bool {
	_, is := s.(interface{ extension() string })
	return is
}

// ReadBack implements [connectors.Readable]. Files of net changes or of a whole table are not a list of its rows.
func (s *sink) ReadBack(upTo []connectors.Reach) (_ connectors.Source, exact bool, err error) {
	if s.mode == connectors.Update || s.mode == connectors.Complete || s.format.Text == nil && s.format.File == nil {
		return nil, false, nil
	}
	table := s.declared
	table.Updating = false
	read := &publishedSource{source: &source{settings: s.settings, untraced: true}, upTo: upTo, open: map[string]int64{}}
	read.interval, read.filter = time.Second, nil // As a watched folder, it need not be there yet.
	if s.format.Text != nil {
		read.text, err = s.format.Text(s.layout.inFiles(table))
	} else {
		read.whole, err = s.format.File(s.layout.inFiles(table))
	}
	for i := 0; i < len(upTo) && err == nil; i++ {
		var carried []*messages.FileCarry
		carried, err = decode[messages.FileCarry](upTo[i].Carried)
		for _, carry := range carried {
			read.open[filepath.Base(carry.Part.GetName())] = carry.Part.GetKeptBytes()
		}
	}
	return read, true, err
}

// publishedSource reads the files that a folder had when some writers were at an epoch.
type publishedSource struct {
	*source
	upTo []connectors.Reach
	open map[string]int64 // The files that were being written then, and how many bytes of each were the epoch's.
}

func (s *publishedSource) Open(ctx context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	opened, err := s.source.Open(ctx, request)
	if r, is := opened.(*reader); is {
		r.volume = publishedVolume{r.volume, s}
	}
	return opened, err
}

func (s *publishedSource) isLater(path string, v version) bool {
	name := filepath.Base(path)
	if kept, wasOpen := s.open[name]; wasOpen {
		return v.size != kept
	}
	return !s.atLeastOnce && slices.ContainsFunc(s.upTo, func(reach connectors.Reach) bool {
		return Author{Job: reach.JobID, Sink: reach.Sink}.later(name, reach.Published)
	})
}

type publishedVolume struct {
	volume
	source *publishedSource
}

func (v publishedVolume) scan() (*scan, error) {
	found, err := v.volume.scan()
	if err == nil {
		maps.DeleteFunc(found.files, v.source.isLater)
	}
	return found, err
}
