package plan

import "github.com/riffle/riffle/internal/windows"

// The arguments of the Combine node of such a step that rewrites look at.
const (
	// Paced has the windows.Pace as its Number. Only such nodes have it.
	Paced = "pace"
	// FromLane is set if the node takes the rows of a lane, with no stage between.
	FromLane = "from lane"
	// Carried has the Exprs that come through the step, and their Slots in the next chain.
	Carried = "carried"
)

// Unbounded is the argument of a Reduce node whose state may grow for good on live traffic. Its Text says how.
const Unbounded = "unbounded"

// PaceOf returns the pace of a Reduce node, and whether it has one.
func (r *Resolved) PaceOf(head int) (windows.Pace, bool) {
	if r.Nodes[head].Role != Reduce {
		return 0, false
	}
	pace, paced := r.Nodes[r.Nodes[head].Inputs[0]].Args[Paced]
	return windows.Pace(pace.Number), paced
}
