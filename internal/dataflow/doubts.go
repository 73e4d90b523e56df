package dataflow

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/executable"
	"github.com/millrace-engine/millrace/internal/expr"
)

// Some changes to a job do not show in its steps: a Go function can have another body, and a table of the same name
// can be on another server. Traits record enough to tell when that may have happened.

// build names the code of the job's own functions, if a retraction passes through one on its way into the node's state.
func (n *Node) build(between []*Node) string {
	calls := func(step *Node) bool {
		feeders, _ := step.feeders()
		return step.follows(feeders) && slices.ContainsFunc(step.expressions(), (*expr.Expr).CallsOwn)
	}
	if !slices.ContainsFunc(between, calls) && (n.condition == nil || !n.condition.CallsOwn()) {
		return ""
	}
	hash, _ := executable.Hash() // A program that cannot read itself counts as one build.
	return hash
}

// recoded reports whether the functions before a node may not be those that its saved rows came through.
func (e *estate) recoded(n *Node) bool {
	was := e.pairs[n]
	return was != nil && !n.job.FunctionsUnchanged && was.Traits.GetBuild() != "" && was.Traits.Build != e.traits[n].Build
}

// servers are hashed, since an address can come from the environment.
func (n *Node) servers() (hashes []uint64) {
	if remote, is := n.Sink.(connectors.Remote); is {
		for _, address := range remote.Addresses() {
			hashes = append(hashes, xxh3.HashString(address))
		}
	}
	return hashes
}

// moved reports whether a sink has none of the addresses that it had.
func (e *estate) moved(sink *Node) bool {
	was := e.pairs[sink]
	return was != nil && len(was.Traits.GetServers()) > 0 && !overlap(was.Traits.Servers, e.traits[sink].Servers)
}

// doubted reports whether a sink may not hold what the saved state says that it was given, and is to get that again.
func (e *estate) doubted(sink *Node) bool {
	_, withdraws := sink.Sink.(connectors.Withdrawer)
	overtaken := e.pairs[sink] != nil && e.pairs[sink].Rewound && !withdraws
	return e.moved(sink) || overtaken && connectors.ChangesOf(sink.Sink) == connectors.Upserts
}

// stranded reports whether a sink has moved, and nothing that it could be sent would be right for both a server that has
// its rows and one that has none. Only upserts can safely come twice.
func (e *estate) stranded(sink *Node) bool {
	return e.moved(sink) && connectors.ChangesOf(sink.Sink) != connectors.Upserts
}
