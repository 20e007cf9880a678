package plan

import (
	"maps"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// AddSorts puts the results of a reduce step in order of their window and their output. The step
// orders them only by its own key, and later nodes may have changed both. Results that no reduce
// step has made keep the order of the input.
func AddSorts(r *Resolved) *Resolved {
	out := ranked(r)
	for i, head := range r.Heads() {
		results := out.Nodes[i]
		if results.Role != Results || r.Nodes[head].Role != Reduce {
			continue
		}
		order := *results.Prefix
		if pace, paced := r.PaceOf(head); paced && r.Nodes[head].Kind != KindWindow {
			// The step's own order holds across outputs.
			order.Output = record.NoSlot
			out.Output.Windowed = out.Output.Windowed || pace == windows.ByTime
			out.Output.ByArrival = pace == windows.ByArrival && !order.Windowed()
		}
		if !order.Windowed() && order.Output == record.NoSlot {
			continue
		}
		// Nothing reads results, so they can move to the end.
		out.Nodes[i] = Node{Role: Sort, Inputs: results.Inputs, Prefix: &order}
		results.Inputs = []int{i}
		out.Nodes = append(out.Nodes, results)
		out.Output.Windowed = out.Output.Windowed || results.Prefix.Windowed()
	}
	return out
}

// ResultsRank is the argument of a Results node that orders its rows against those of the others.
const ResultsRank = "rank"

// ranked gives each Results node its ResultsRank. Where each
// input is only mapped, and has one such node, the order of the input does that.
func ranked(r *Resolved) *Resolved {
	out, heads := r.copied(), r.Heads()
	var results []int
	inputs := map[int]bool{}
	for i, n := range r.Nodes {
		if n.Role != Results {
			continue
		}
		results = append(results, i)
		if r.Nodes[heads[i]].Role == Read {
			inputs[heads[i]] = true
		}
	}
	if len(results) == 1 || len(results) == len(inputs) {
		return out
	}
	for rank, i := range results {
		out.Nodes[i].Args = maps.Clone(r.Nodes[i].Args)
		out.Nodes[i].Args[ResultsRank] = Arg{Number: int64(rank + 1)}
	}
	return out
}
