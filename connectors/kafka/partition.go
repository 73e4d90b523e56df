package kafka

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/messages"
)

const noLeader = -1

// partition is a split, and the chunks that were fetched for it. Its reader's mutex guards it.
type partition struct {
	reader  *reader
	id      partitionID
	name    string
	topicID [16]byte
	leader  int32

	next, end      int64 // The offset to fetch, and the one to stop at.
	available      int64 // Where its readable records ended at the last fetch.
	hadRecords     bool
	lossKnown      bool // A loss has been reported, and no fetch has worked since.
	caughtUp       bool // Its leader has just said that there is nothing at next.
	asked, deleted bool

	queue       []queued
	queuedBytes int
	announced   bool
}

type queued struct {
	connectors.Fetch
	size int
	from int64 // Its first offset.
}

func (p *partition) ID() string                      { return p.name }
func (p *partition) Peek() (connectors.Chunk, error) { return nil, nil }

func (p *partition) Read() (connectors.Fetch, error) {
	p.reader.mutex.Lock()
	defer p.reader.mutex.Unlock()
	var first queued
	if len(p.queue) > 0 {
		first, p.queue[0], p.queue = p.queue[0], queued{}, p.queue[1:]
		wasFull := !p.hasRoom()
		if p.queuedBytes -= first.size; wasFull && p.hasRoom() {
			p.reader.fetchers[p.leader].raise()
		}
	}
	first.Then = p.outlook()
	return first.Fetch, nil
}

func (p *partition) outlook() connectors.Outlook {
	switch {
	case len(p.queue) > 0:
		return connectors.More
	case p.ended() && p.hadRecords && p.reader.Endless():
		return connectors.Waiting // A later run will read on, so it still holds the watermark.
	case p.ended(), p.deleted:
		return connectors.Drained
	case p.caughtUp:
		return connectors.Waiting
	}
	return connectors.Fetching
}

// ended reports whether nothing more will be fetched. A partition is asked once even if it starts at its end, since
// the answer may be that records were lost.
func (p *partition) ended() bool {
	return p.next >= p.end && p.asked || p.deleted && p.reader.ends()
}

// Backlog implements [connectors.Lagging]. It counts offsets, of which compaction and transactions leave some empty.
func (r *reader) Backlog() (records int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, p := range r.partitions {
		unread := p.next
		if len(p.queue) > 0 {
			unread = p.queue[0].from
		}
		records += max(0, p.available-unread)
	}
	return records
}

// share is how many bytes a partition fetches at once. It keeps at most about twice that.
func (r *reader) share() int {
	const total, least, most = 32 << 20, 32 << 10, 1 << 20
	return min(max(total/len(r.partitions), least), most)
}

func (p *partition) hasRoom() bool { return p.queuedBytes < p.reader.share() }

func (p *partition) announce() {
	if !p.announced {
		p.announced, p.reader.announced = true, append(p.reader.announced, p)
	}
	p.reader.news.raise()
}

// fallBehind notes that the partition may have records which cannot be fetched just now.
func (p *partition) fallBehind() {
	if p.caughtUp {
		p.caughtUp = false
		p.announce()
	}
}

func (p *partition) position(offset int64) []byte {
	position, _ := proto.Marshal(&messages.KafkaPosition{Offset: offset, TopicId: p.topicID[:], HadRecords: p.hadRecords}) // It has no text to be invalid.
	return position
}

// follow starts again from the first offset if the topic is not the one that was being read.
func (p *partition) follow(was []byte, now [16]byte) error {
	if isSameTopic(was, now) {
		p.topicID = now
		return nil
	}
	err := p.reader.lose(fmt.Sprintf("topic %s was deleted and created again; what partition %d of the old one had from offset %d on is gone",
		p.id.topic, p.id.number, p.next))
	if err == nil {
		p.topicID, p.next, p.lossKnown = now, 0, true
	}
	return err
}

func isSameTopic(was []byte, now [16]byte) bool {
	return string(was) == string(now[:]) || string(was) == string(make([]byte, len(now))) // Old brokers give no IDs.
}

// skipGap moves an offset that the partition does not have to its first record.
func (p *partition) skipGap(first, end int64) {
	var err error
	switch {
	case p.next >= first && p.next <= end:
		return
	case p.lossKnown:
	case p.next < first:
		err = p.reader.lose(fmt.Sprintf("%s: offsets %d to %d were deleted before they were read", p.id, p.next, first-1))
	default:
		err = p.reader.lose(fmt.Sprintf("%s: reading is to go on from offset %d, but the partition ends at %d, so its log has lost records", p.id, p.next, end))
	}
	if err != nil {
		p.reader.fail(err)
		return
	}
	p.next, p.lossKnown = first, true
}

// take queues what a fetch returned, which goes up to next. available is where the readable records end.
func (p *partition) take(batches []kmsg.RecordBatch, next, available int64) {
	before := p.outlook()
	next, p.available = max(p.next, min(next, p.end)), min(available, p.end)
	for len(batches) > 0 && batches[0].FirstOffset < next {
		count, size := cut(batches, next, p.reader.request.ChunkBytes)
		last := batches[count-1]
		c := &chunk{decoder: p.reader.decoder, id: p.id, name: p.name, batches: batches[:count], from: p.next, end: next}
		p.hadRecords, p.next, batches = true, min(next, last.FirstOffset+int64(last.LastOffsetDelta)+1), batches[count:]
		p.queue, p.queuedBytes = append(p.queue, queued{connectors.Fetch{Chunk: c, Position: p.position(p.next)}, size, c.from}), p.queuedBytes+size
	}
	if p.next < next || !p.asked || p.lossKnown {
		p.queue = append(p.queue, queued{Fetch: connectors.Fetch{Position: p.position(next)}, from: next})
	}
	p.next, p.caughtUp, p.asked, p.lossKnown = next, next >= available, true, false
	if p.outlook() != before || p.ended() {
		p.announce()
	}
}

// cut returns how many batches, and how many bytes, make the next chunk.
func cut(batches []kmsg.RecordBatch, end int64, chunkBytes int) (count, size int) {
	for records := 0; count < len(batches) && batches[count].FirstOffset < end && size < max(1, chunkBytes) && records < column.BatchRows; count++ {
		size, records = size+len(batches[count].Records), records+int(batches[count].NumRecords)
	}
	return count, size
}
