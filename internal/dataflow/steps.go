package dataflow

// Add adds a node that its caller has made, with its Inputs. It is for steps in a user's Go code.
func (j *Job) Add(n *Node) *Node { return j.add(n) }

// StampArrival appends the clock's reading to each row, to serve as its event time. A bounded scan stamps in its
// lanes and has no watermark until it ends. Anything else is stamped in one partition, whose watermark follows the
// clock even while no rows come.
func (n *Node) StampArrival() *Node {
	stamped := n.project(n.Refs()...).stampProcessingTime(0)
	if stamped.Label = "stamp the time of arrival"; n.Scan != nil && !n.Scan.Source.Endless() {
		stamped.Exchange, stamped.Ticks = Fused, false
	}
	return stamped
}
