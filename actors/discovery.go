package actors

import (
	"errors"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/windowing"
)

// listed is a source's share of a listing, on its way from the goroutine that watches for splits.
type listed struct {
	connectors.Listing
	openings map[string]int64
	last     bool
	err      error
	taken    chan struct{} // Closed by the source, so that listings never pile up in its mailbox.
}

// owns divides splits among a source's tasks.
func (t Task) owns(splitID string) bool {
	number := xxh3.HashString(splitID)
	if dealer, deals := t.stage.Head().Scan.Source.(connectors.Divisible); deals {
		number = dealer.Deal(splitID)
	}
	return number%uint64(t.Partitions) == uint64(t.Partition)
}

// discover sends the source its listings, until there will be no more. seen has the splits that need no look ahead.
func (s *source) discover(seen map[string]bool) {
	decoder := newDecoder(s.job, s.scan)
	for {
		news := listed{taken: make(chan struct{})}
		news.err = guarded(s.Label, func() error { return s.list(&news, seen, decoder) })
		s.send(s.self, news)
		select {
		case <-news.taken:
		case <-s.ctx.Done():
			return
		}
		if news.err != nil {
			return
		}
		if err := s.reader.Wait(s.ctx); errors.Is(err, io.EOF) {
			s.send(s.self, listed{last: true})
			return
		} else if err != nil {
			s.send(s.self, listed{err: err})
			return
		}
	}
}

func (s *source) list(news *listed, seen map[string]bool, decoder *decoder) error {
	all, err := s.reader.Poll()
	news.Gone, news.Backlog, news.openings = all.Gone, all.Backlog/int64(s.Partitions), map[string]int64{}
	for _, id := range all.Gone {
		delete(seen, id)
	}
	for _, found := range all.Ready {
		id := found.ID()
		if !s.owns(id) || s.ctx.Err() != nil {
			continue
		}
		news.Ready, news.openings[id] = append(news.Ready, found), windowing.Beginning
		if !seen[id] && s.scan.Time != nil && (len(all.Ready) > 1 || s.scan.ShowsWatermark) {
			news.openings[id] = opening(found, decoder)
		}
		seen[id] = true
	}
	return err
}

// opening returns where an unread split can hold the watermark without changing which of its rows are late: short of
// its first row, and no further than that row moves it. Faults are left for the real read to report.
func opening(found connectors.Split, decoder *decoder) int64 {
	chunk, err := found.Peek()
	if err != nil || chunk == nil {
		return windowing.Beginning
	}
	defer chunk.Release()
	rows, err := decoder.decode(chunk, func(connectors.BadRecord) error { return nil })
	if err != nil || rows.Len == 0 {
		return windowing.Beginning
	}
	decoder.reach()
	return min(decoder.marks[0], decoder.times[0]-2)
}
