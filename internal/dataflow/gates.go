package dataflow

import (
	"slices"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/program"
)

// Gate is a step that may drop records. A chain notes which of its gates rows get past, so that the status can name one that none does.
type Gate struct {
	// Step describes it.
	Step string
	// Bit is set in an Env's Passed when a row gets past. It is 0 where such a row is sure to leave the chain, so that a lone filter pays nothing.
	Bit uint64
	// After has the bits of the gates before it.
	After uint64

	node int
}

// Gates are those of one chain, each after those before it.
type Gates []Gate

// Closed returns the steps that rows reached and none got past, given the bits of records that gave no row.
func (g Gates) Closed(passed uint64) (steps []string) {
	for _, gate := range g {
		if passed&gate.After == gate.After && passed&gate.Bit == 0 && !slices.Contains(steps, gate.Step) {
			steps = append(steps, gate.Step)
		}
	}
	return steps
}

func (g Gates) bitOf(node int) uint64 {
	if i := slices.IndexFunc(g, func(gate Gate) bool { return gate.node == node }); i >= 0 {
		return g[i].Bit
	}
	return 0
}

// gatesOf gives bits to the first 64 gates that need one. Further ones are not watched.
func (o *opener) gatesOf(chain *program.Chain) (gates Gates) {
	drops := func(n *plan.Node) bool { return n.Role == plan.Map && n.Kind != "" && o.kind(n).Drops }
	// mayVanish is set for the nodes whose rows may still be dropped further on. A join's combiner drops null keys, for one.
	mayVanish := make([]bool, len(chain.Nodes))
	for i := len(chain.Nodes) - 1; i > 0; i-- {
		if n := &chain.Nodes[i]; mayVanish[i] || drops(n) || n.Role == plan.Combine && n.Kind != plan.KindAggregate {
			mayVanish[n.Inputs[0]] = true
		}
	}
	after, texts, bit := make([]uint64, len(chain.Nodes)), make([]string, len(chain.Nodes)), uint64(1)
	for i := 1; i < len(chain.Nodes) && bit != 0; i++ {
		n := &chain.Nodes[i]
		after[i], texts[i] = after[n.Inputs[0]], texts[n.Inputs[0]]
		if n.Text != "" {
			texts[i] = n.Text
		}
		if !drops(n) {
			continue
		}
		gate := Gate{Step: texts[i], After: after[i], node: i}
		if mayVanish[i] {
			gate.Bit, after[i], bit = bit, after[i]|bit, bit<<1
		}
		gates = append(gates, gate)
	}
	return gates
}
