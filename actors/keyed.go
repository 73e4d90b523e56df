package actors

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/spill"
	"github.com/millrace-engine/millrace/snapshot"
)

// restoreKeyed gives a step that has state its saved share, and the means to outgrow memory.
func (p *partition) restoreKeyed(s *step, first operators.Stateful) error {
	s.keyed = spill.New(spill.Spec{
		Pool:      p.host.Spill,
		Dir:       p.host.SpillDir,
		Share:     p.shareOf(s.node),
		Broadcast: s.node.Broadcast,
		Ticks:     s.node.Ticks,
		Batch:     p.job.Batch,
		Env:       p.envOf(s.node, p.letters),
		Create:    func(env operators.Env) operators.Stateful { return s.node.Operator(env).(operators.Stateful) },
		Moved: func(toDisk bool, bytes int64) {
			text := "state fits in memory again"
			if toDisk {
				text = "state has outgrown --memory, and goes on from disk; its results now come in bursts"
			}
			p.host.Log.Info(text, "step", s.node.Label, "partition", p.Partition, "size", humanize.IBytes(uint64(bytes)))
		},
	}, first)
	s.operator, p.keyed = s.keyed, append(p.keyed, s.keyed)
	return s.keyed.Restore(p.host.Chunks, p.saved(s.node))
}

func (p *partition) shareOf(node *dataflow.Node) snapshot.Share {
	return snapshot.Share{State: node.State, Keys: p.stage.Head().Keys, Groups: p.keyGroups(), Range: p.KeyGroups}
}

// behind reports whether some step has put off work on state that is on disk.
func (p *partition) behind() bool { return slices.ContainsFunc(p.keyed, (*spill.Operator).Behind) }

func (p *partition) close() error {
	for _, keyed := range p.keyed {
		keyed.Close()
	}
	return nil
}
