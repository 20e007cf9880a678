package dataflow

import (
	"slices"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/program"
	"github.com/riffle/riffle/internal/record"
)

// builtNode is what a node of a chain has become.
type builtNode struct {
	// run is the node with all that follow it, and step the node alone, if it is a map step. bulk may be that for a whole bulk.
	run        ops.Run
	step, bulk ops.Step
	inPlace    bool
}

// inBulk returns a Chain.RunBulk. The rows stay together up to the first node that may make several of one.
func inBulk(stored *program.Chain, built []builtNode) ops.Run {
	readers, whole := stored.Readers(), record.NoSlot
	if scan := stored.Nodes[0].Scan; scan != nil {
		whole = scan.Projection.Whole
	}
	var together []builtNode
	at, readsWhole := 0, false
	for len(readers[at]) == 1 && (built[at].step == nil || built[at].inPlace) {
		if built[at].step != nil {
			together, readsWhole = append(together, built[at]), readsWhole || whole != record.NoSlot && stored.Nodes[at].Args.Reads(whole)
		}
		at = readers[at][0]
	}
	run := ops.RowByRow(built[at].run)
	if n := &stored.Nodes[at]; n.Role == plan.Combine && !n.Args.Evaluates(whole) {
		run = ops.BulkExit()
	}
	// Steps with no form for a bulk share one pass over it.
	var steps []ops.Step
	for _, n := range slices.Backward(together) {
		if n.bulk == nil {
			steps = slices.Insert(steps, 0, n.step)
		} else {
			run, steps = n.bulk(ops.InPlace(steps, run)), nil
		}
	}
	run = ops.InPlace(steps, run)
	if readsWhole {
		run = ops.WithWhole(run)
	}
	return run
}
