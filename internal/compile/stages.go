package compile

import (
	"slices"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/program"
)

// cut gives each Reduce node a stage, and all Read nodes the lanes'. An edge leads from each Combine
// node to the stage of its Reduce node, and from each Results node to the publisher's.
func cut(r *plan.Resolved) *program.Program {
	p := &program.Program{Settings: r.Settings, Inputs: r.Inputs, Tables: r.Tables, Stages: make([]program.Stage, 1)}
	refs := make([]program.Ref, len(r.Nodes))
	for i, n := range r.Nodes {
		switch n.Role {
		case plan.Read:
			refs[i] = addChain(p, 0, n)
		case plan.Reduce:
			stage := len(p.Stages)
			p.Stages = append(p.Stages, program.Stage{Reducer: refs[n.Inputs[0]]})
			for _, combine := range n.Inputs {
				addEdge(p, refs[combine], stage)
			}
			refs[i] = addChain(p, stage, n)
		default:
			refs[i] = addNode(p, refs[n.Inputs[0]], n)
		}
	}
	for i, n := range r.Nodes {
		if n.Role == plan.Results {
			addEdge(p, refs[i], len(p.Stages))
		}
	}
	return p
}

func addChain(p *program.Program, stage int, root plan.Node) program.Ref {
	root.Inputs = nil
	chains := &p.Stages[stage].Chains
	*chains = append(*chains, program.Chain{Nodes: []plan.Node{root}, Edges: map[int]int{}})
	return program.Ref{Stage: stage, Chain: len(*chains) - 1}
}

func addNode(p *program.Program, after program.Ref, n plan.Node) program.Ref {
	n.Inputs = []int{after.Node}
	chain := &p.Stages[after.Stage].Chains[after.Chain]
	chain.Nodes = append(chain.Nodes, n)
	after.Node = len(chain.Nodes) - 1
	return after
}

func addEdge(p *program.Program, from program.Ref, to int) {
	stage := &p.Stages[from.Stage]
	if !slices.Contains(stage.Readers, to) {
		stage.Readers = append(stage.Readers, to)
	}
	stage.Chains[from.Chain].Edges[from.Node] = slices.Index(stage.Readers, to)
}
