package actors

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/windowing"
)

// split is what a source knows of one of its splits.
type split struct {
	connectors.Split // Nil until a listing names it.
	id               string
	number           int

	// As of the last chunk that was sent on.
	position  []byte
	watermark int64
	stride    int64 // How far that chunk moved the watermark; 0 if that is not known.
	outlook   connectors.Outlook

	opening int64 // Where it holds the watermark before it is read, from a look at its first row.
	// passed is how far the source had come without it, when it was last announced. Unlike the source's watermark
	// when a chunk is read, that does not depend on timing if the splits are known at the start.
	passed        int64
	last          *turn
	inFlight      int
	announcements int
	quietSince    time.Time
	idle, gone    bool
}

// splits decides which split to read next, and works out the source's watermark. It does no I/O.
type splits struct {
	timed    bool // The scan has a watermark.
	serial   bool // Each split is read as far as it goes before the next.
	byID     map[string]*split
	byNumber []*split
	vacant   []int
	frontier *windowing.Frontier // Each split that holds the watermark.
	queue    *windowing.Frontier // Each readable split, by where its next chunk is expected to start.
	fetching map[*split]bool
	furthest int64 // The greatest watermark that a split has had.
}

func newSplits(timed bool) *splits {
	return &splits{timed: timed, furthest: windowing.Beginning, byID: map[string]*split{}, fetching: map[*split]bool{},
		frontier: windowing.NewFrontier(windowing.Beginning), queue: windowing.NewFrontier(windowing.Beginning)}
}

// isSerial reports whether a scan's splits are one changelog, as the files of an update sink are, and only their order
// says which change is the later.
func isSerial(head *dataflow.Node) bool {
	_, divisible := head.Scan.Source.(connectors.Divisible)
	return head.Updating && head.Scan.Time == nil && !divisible
}

// add notes a split that has been read up to a position, or not at all.
func (s *splits) add(id string, position []byte, watermark int64) *split {
	added := &split{id: id, number: len(s.byNumber), position: position, watermark: watermark,
		outlook: connectors.Drained, opening: windowing.Beginning, last: passedTurn(watermark)}
	if n := len(s.vacant); n > 0 {
		added.number, s.vacant = s.vacant[n-1], s.vacant[:n-1]
	} else {
		s.byNumber = append(s.byNumber, nil)
	}
	s.byID[id], s.byNumber[added.number] = added, added
	s.update(added)
	return added
}

// announce makes a split readable.
func (s *splits) announce(found connectors.Split, opening int64, now time.Time) {
	known := s.byID[found.ID()]
	if known == nil {
		known = s.add(found.ID(), nil, windowing.Beginning)
	}
	if known.Split == nil {
		known.Split, known.opening, known.quietSince = found, opening, now
	} else if known.outlook == connectors.Fetching {
		known.quietSince = now
	}
	known.announcements++
	known.outlook, known.idle = connectors.More, false
	s.update(known)
}

func (s *splits) forget(id string) {
	if known := s.byID[id]; known != nil {
		known.gone, known.outlook = true, connectors.Drained
		delete(s.byID, id)
		s.update(known)
	}
}

// take returns the split that is furthest behind, for one more chunk to be read; nil if none is readable.
func (s *splits) take() *split {
	if !s.queue.Held() {
		return nil
	}
	next := s.byNumber[s.queue.Slowest()]
	if next.watermark > windowing.Beginning && next.stride > 0 && s.fetching[s.byNumber[s.frontier.Slowest()]] &&
		next.watermark-leadChunks*min(next.stride, windowing.MaxLengthMillis) > s.frontier.Least() {
		return nil // Reading on would only pile up state, until the slowest split's rows arrive.
	}
	next.inFlight++
	s.update(next)
	return next
}

// complete notes that a lane's chunk has been sent on.
func (s *splits) complete(l *lane, now time.Time) {
	done := l.split
	if done.inFlight--; l.fetch.Position != nil {
		done.position = l.fetch.Position
	}
	if l.rowCount > 0 {
		done.stride, done.quietSince = 1, now
		if from := max(done.watermark, done.opening); from > windowing.Beginning {
			done.stride = max(1, l.turn.watermark-from)
		}
	}
	done.watermark = l.turn.watermark
	// An announcement that came after the read may be of rows that the read did not see.
	if !done.gone && (l.fetch.Then == connectors.More || l.announcement == done.announcements) {
		done.outlook = l.fetch.Then
	}
	s.update(done)
}

func (s *splits) update(changed *split) {
	if delete(s.fetching, changed); changed.outlook == connectors.Fetching {
		s.fetching[changed] = true
	}
	hold := max(changed.watermark, changed.opening)
	s.furthest = max(s.furthest, changed.watermark)
	if changed.inFlight > 0 || changed.outlook != connectors.Drained && !changed.idle {
		s.frontier.Hold(changed.number, hold)
	} else {
		s.frontier.Release(changed.number, changed.watermark)
	}
	switch {
	case changed.outlook != connectors.More:
		s.queue.Release(changed.number, windowing.Beginning)
	case s.serial:
		s.queue.Hold(changed.number, int64(changed.number))
	case changed.inFlight > 0 && changed.stride == 0:
		s.queue.Hold(changed.number, windowing.End-1) // Its first chunk may be its only one, so others go first.
	case !s.timed:
		s.queue.Hold(changed.number, int64(changed.number+changed.inFlight))
	default:
		s.queue.Hold(changed.number, hold+int64(changed.inFlight)*changed.stride)
	}
	if changed.gone && changed.inFlight == 0 {
		s.byNumber[changed.number], s.vacant = nil, append(s.vacant, changed.number)
	}
}

// readable reports whether some split may have more at once.
func (s *splits) readable() bool { return s.queue.Held() }

// firstRowPatience is how long a split or a source that has never had a row holds the watermark.
const firstRowPatience = 10 * time.Second

// tooQuiet reports whether something that has been silent should stop holding the watermark.
func tooQuiet(watermark int64, silence, idleTimeout time.Duration) bool {
	return watermark == windowing.Beginning && silence >= firstRowPatience || idleTimeout > 0 && silence >= idleTimeout
}

// expire stops silent splits from holding the watermark. A split with a backlog is not silent, however slowly it is read.
func (s *splits) expire(now time.Time, idleTimeout time.Duration) {
	for _, waiting := range s.byID {
		if waiting.outlook == connectors.Waiting && !waiting.idle && tooQuiet(waiting.watermark, now.Sub(waiting.quietSince), idleTimeout) {
			waiting.idle = true
			s.update(waiting)
		}
	}
}

// stalling returns the split that holds the watermark, if it has been silent for some time.
func (s *splits) stalling(now time.Time, silence time.Duration) *split {
	if s.frontier.Held() {
		if slowest := s.byNumber[s.frontier.Slowest()]; slowest.outlook == connectors.Waiting && now.Sub(slowest.quietSince) >= silence {
			return slowest
		}
	}
	return nil
}

// marshal returns the state of each split that has a position.
func (s *splits) marshal() (items [][]byte, err error) {
	for _, known := range s.byNumber {
		if known != nil && !known.gone && known.position != nil {
			item, err := proto.Marshal(&messages.SplitState{Id: known.id, Position: known.position, Watermark: known.watermark})
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
	}
	return items, nil
}

func (s *splits) positions() map[string][]byte {
	positions := map[string][]byte{}
	for id, known := range s.byID {
		if known.position != nil {
			positions[id] = known.position
		}
	}
	return positions
}
