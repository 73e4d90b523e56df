package actors

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/windowing"
)

// pacer keeps a source from running far ahead of the others whose rows meet its own, while they have a backlog too.
// State is freed by the slowest watermark, so a backlog then needs no more of it than live traffic does.
type pacer struct {
	*taskActor
	peers  []*actor.PID
	others *windowing.Frontier // By task.
	told   int64
	stride int64        // How far in time its latest chunk went.
	paces  map[int]pace // By task.
}

// pace is where another source was last heard to be, and about how far it goes at a time.
type pace struct{ backlog, step int64 }

func newPacer(t *taskActor) *pacer {
	p := &pacer{taskActor: t, others: windowing.NewFrontier(windowing.Beginning), told: windowing.Beginning, paces: map[int]pace{}}
	companions := t.job.Companions(t.stage.Head().Scan)
	for _, other := range t.Tasks {
		if scan := other.stage.Head().Scan; other.number != t.number && slices.Contains(companions, scan) {
			p.peers = append(p.peers, t.host.Locate(other.Identity))
			p.others.Hold(other.number, windowing.Beginning)
		}
	}
	return p
}

// tell says where this source's backlog starts: windowing.End if it has none.
func (p *pacer) tell(backlog int64) {
	if backlog != p.told {
		p.told = backlog
		for _, peer := range p.peers {
			p.send(peer, &messages.Pace{Task: uint32(p.number), Backlog: backlog})
		}
	}
}

func (p *pacer) hear(news *messages.Pace) {
	task := int(news.Task)
	if p.others.Hold(task, news.Backlog); news.Backlog == windowing.Beginning || news.Backlog == windowing.End {
		return
	}
	known, heard := p.paces[task]
	if heard && news.Backlog > known.backlog {
		known.step = max(min(news.Backlog-known.backlog, windowing.MaxLengthMillis), known.step-known.step/8)
	}
	p.paces[task] = pace{news.Backlog, known.step}
}

// leadChunks is how far ahead a source or a split may read: enough for those on different nodes to work at the same time.
const leadChunks = 16

// allows reports whether a source at a watermark may read on. The one that is furthest behind always may.
func (p *pacer) allows(watermark int64) bool {
	if watermark == windowing.Beginning || !p.others.Held() {
		return true
	}
	// A chunk of a sparse source spans many of a dense one's, and a lead of many such would only pile up state.
	stride := p.stride
	if step := p.paces[p.others.Slowest()].step; step > 0 {
		stride = min(stride, 2*step)
	}
	return watermark-leadChunks*stride <= p.others.Least()
}
