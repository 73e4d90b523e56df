package dataflow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
)

// role is how a node's state stands to the rows that it is given.
type role uint8

const (
	// primary state holds something that is nowhere else.
	primary role = iota
	// derived state follows from the rows that its inputs have now, however they came.
	derived
	// A whole table is derived, and no later step can tell when it has been made again.
	whole
	// The upserts that a sink has been given are derived, and also say which keys an edit must delete.
	upserted
	// A ledger is the rows that a sink has been given, which an edit must retract.
	ledger
)

// Traits describes the node's state, for [Job.Inherit] in a later version of the job.
func (n *Node) Traits() *messages.Traits {
	traits := &messages.Traits{Meanings: n.meanings(), Steps: n.stepsHash(), Servers: n.servers()}
	if n.Scan != nil {
		traits.Sources = []string{n.Scan.Source.String()}
	}
	for i, input := range n.Inputs {
		for _, scan := range input.Scans() {
			traits.Sources = append(traits.Sources, fmt.Sprint(i, " ", scan.Source))
		}
		named := n.Label == n.meaning // By a user, whose code makes the keys.
		for key := 0; key < n.Keys && n.role == primary && !named; key++ {
			for _, origin := range input.origins(key) {
				traits.Keys = append(traits.Keys, fmt.Sprintf("%d.%d %s", i, key, origin))
			}
		}
	}
	for _, later := range n.downstream(func(*Node) bool { return true }) {
		if later.Sink != nil {
			traits.Sinks = append(traits.Sinks, later.State)
		}
	}
	if feeders, between := n.feeders(); n.follows(feeders) {
		traits.Lineage, traits.Build = n.lineage(between), n.build(between)
		traits.Derived = n.role != primary && canRestate(feeders, nil) && (n.role >= upserted || !forgetful(feeders))
		for _, feeder := range feeders {
			traits.Feeders = append(traits.Feeders, feeder.State)
		}
	}
	return traits
}

func (n *Node) meanings() []string {
	if n.Scan != nil {
		return []string{"a position"}
	}
	meanings := []string{n.meaning}
	if n.synonym != "" {
		meanings = append(meanings, n.synonym)
	}
	for i := range meanings {
		for _, input := range n.Inputs {
			meanings[i] = strings.Replace(meanings[i], " of "+input.tables()+",", ",", 1)
		}
	}
	return meanings
}

// origins says what a column is beneath its aliases, in each branch of any union that it has come through.
func (n *Node) origins(place int) []string {
	known, found := n.traced.Load(place)
	if !found {
		known, _ = n.traced.LoadOrStore(place, n.trace(place))
	}
	return known.([]string)
}

func (n *Node) trace(place int) (all []string) {
	if n.computed != nil {
		if index, renames := n.computed[place].ColumnIndex(); renames {
			return n.Inputs[0].origins(index)
		}
		return []string{n.Inputs[0].Spell(n.computed[place])}
	}
	for _, input := range n.Inputs {
		passes := n.Operator == nil && n.Side == nil || n.Columns == nil || place < len(input.Columns) && input.Columns[place].Name == n.Columns[place].Name
		if n.State == "" && passes {
			all = append(all, slices.DeleteFunc(slices.Clone(input.origins(place)), func(origin string) bool { return slices.Contains(all, origin) })...)
		}
	}
	if all == nil {
		return []string{n.Columns[place].Name}
	}
	return all
}

// Spell writes an expression over the node's columns without their aliases.
func (n *Node) Spell(e *expr.Expr) string {
	const longest = 200 // Each level of a query could otherwise double it.
	spelt := e.Replace(func(part *expr.Expr) *expr.Expr {
		if index, isColumn := part.ColumnIndex(); isColumn {
			return expr.Column(index, n.origins(index)[0], part.Type)
		}
		return nil
	}).String()
	if len(spelt) > longest {
		return fmt.Sprintf("%016x", xxh3.HashString(spelt))
	}
	return spelt
}

// stepsHash leaves out scans, whose columns any other part of the job can add to.
func (n *Node) stepsHash() uint64 {
	return xxh3.HashString(labels(slices.DeleteFunc(n.upstream(), func(step *Node) bool { return step.Scan != nil })))
}

// feeders returns the nearest nodes with state that the node's rows come from, and the steps in between.
func (n *Node) feeders() (feeders, between []*Node) {
	for todo := slices.Clone(n.Inputs); len(todo) > 0; todo = todo[1:] {
		switch next := todo[0]; {
		case next.State != "":
			feeders = append(feeders, next)
		case !slices.Contains(between, next):
			between, todo = append(between, next), append(todo, next.Inputs...)
		}
	}
	return feeders, between
}

// downstream returns the nodes that this one's rows reach, going on only through those that pass.
func (n *Node) downstream(passes func(*Node) bool) (reached []*Node) {
	open := map[*Node]bool{n: true}
	for _, node := range n.job.Nodes {
		if slices.ContainsFunc(node.Inputs, func(input *Node) bool { return open[input] }) {
			reached, open[node] = append(reached, node), passes(node)
		}
	}
	return reached
}

// follows reports whether the node holds rows that later retractions must match. One that takes upserts goes by key.
func (n *Node) follows(feeders []*Node) bool {
	return !n.byKeyAlone && slices.ContainsFunc(feeders, func(feeder *Node) bool { return feeder.Updating })
}

// lineage hashes the steps that pass retractions on to the node. The places of the columns that they read count, since
// two can share a name, and so does the job's zone if they read it.
func (n *Node) lineage(between []*Node) uint64 {
	var text []byte
	zoned := n.condition != nil && n.condition.ReadsZone()
	for _, input := range n.Inputs {
		text = append(text, list(types.Of(input.Columns))...)
	}
	for _, step := range between {
		if !step.Updating && !step.Inputs[0].Updating {
			continue
		}
		if text = append(text, step.Label...); step.Side != nil {
			text = append(text, labels(step.Side.Job.Nodes[1:])...)
		}
		for _, e := range step.expressions() {
			if step.Inputs[0].Scan == nil {
				text = fmt.Append(text, slices.Collect(e.Columns()))
			}
			zoned = zoned || e.ReadsZone()
		}
	}
	if zoned {
		text = append(text, n.job.Zone.String()...)
	}
	return xxh3.Hash(text)
}

func (n *Node) expressions() []*expr.Expr {
	if n.filter == nil {
		return n.computed
	}
	return append(slices.Clip(n.computed), n.filter)
}

// opaque reports whether a step can give other rows after a restart, with no change that a hash would show.
func (n *Node) opaque() bool {
	return n.Updating && slices.ContainsFunc(n.expressions(), (*expr.Expr).CallsOwn)
}

// forgetful reports whether some nodes may have dropped the state of rows that they never retracted.
func forgetful(feeders []*Node) bool {
	return slices.ContainsFunc(feeders, func(feeder *Node) bool { return feeder.forgets })
}

// canRestate reports whether all the rows that some nodes have ever left standing can be had again. Those that are
// unread have given none.
func canRestate(feeders []*Node, unread func(*Node) bool) bool {
	return !slices.ContainsFunc(feeders, func(feeder *Node) bool { return !feeder.Restates() && (unread == nil || !unread(feeder)) })
}

// Restates reports whether the node's operator is an [operators.Restater] that can be asked for its current rows.
func (n *Node) Restates() bool {
	return n.Updating && n.Operator != nil && n.State != "" && n.role != ledger && !n.job.Batch
}
