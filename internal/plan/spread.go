package plan

import (
	"maps"
	"slices"

	"github.com/riffle/riffle/internal/record"
)

// KindAggregate is the kind of node that SpreadGroups rewrites. Each group of its argument "calls" may name a "function".
const KindAggregate = "aggregate"

// The arguments that SpreadGroups gives an aggregate's Combine nodes. Each has the two Slots, in
// the chain that it adds, of an entry's key and value.
const (
	// Spreads is given to those that take rows.
	Spreads = "spreads"
	// Final is given to the one that takes entries. It has the arguments of the others too, and evaluates none of them.
	Final = "final"
)

// SpreadGroups gives an aggregate a stage ahead of its own, in which all partitions count the distinct values
// of each group. So one large group is not left to one task. Windows already share such a group out.
func SpreadGroups(r *Resolved) *Resolved {
	heads, stages := r.Heads(), 0
	for _, n := range r.Nodes {
		if n.Role == Reduce {
			stages++
		}
	}
	return r.withNodes(func(out *Resolved, i int, n Node) int {
		if n.Role == Reduce && !r.Output.Updates() && stages < MaxStages && suitsSpreading(&out.Nodes[n.Inputs[0]]) {
			stages++
			n.Inputs = []int{out.addCountingStage(n.Inputs, *r.Nodes[heads[r.Nodes[i].Inputs[0]]].Chain)}
		}
		return out.add(n)
	})
}

// suitsSpreading leaves out the aggregates that collect values, all of which would pass through both stages.
func suitsSpreading(combine *Node) bool {
	calls := func(functions ...string) bool {
		return slices.ContainsFunc(combine.Args["calls"].Groups, func(call Args) bool { return slices.Contains(functions, call["function"].Text) })
	}
	return combine.Kind == KindAggregate && !combine.Prefix.Windowed() && calls("count_distinct") && !calls("set", "list")
}

// addCountingStage appends the nodes of a stage that reads some Combine nodes, and returns its own. chain is that of the first.
func (r *Resolved) addCountingStage(combines []int, chain Chain) int {
	entry, final := Writes(0, 1), r.Nodes[combines[0]]
	for _, i := range combines {
		r.Nodes[i].Args = maps.Clone(r.Nodes[i].Args)
		r.Nodes[i].Args[Spreads] = entry
	}
	chain.Slots = len(entry.Slots)
	r.Nodes = append(r.Nodes, Node{Role: Reduce, Kind: KindAggregate, Inputs: combines, Text: "count each partition's distinct values",
		Args: Args{"row": Reads(record.Shape{Object: record.NoSlot})}, Prefix: new(NoPrefix()), Chain: &chain})
	final.Inputs, final.Args = []int{len(r.Nodes) - 1}, maps.Clone(final.Args)
	final.Args[Final] = entry
	r.Nodes = append(r.Nodes, final)
	return len(r.Nodes) - 1
}
