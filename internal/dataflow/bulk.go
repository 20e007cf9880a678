package dataflow

import (
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/program"
	"github.com/riffle/riffle/internal/record"
)

// builtNode is what a node of a chain has become.
type builtNode struct {
	// run is the node with all that follow it, and step the node alone, if it is a map step.
	run     ops.Run
	step    ops.Step
	inPlace bool
}

// inBulk returns a Chain.RunBulk. The rows stay together up to the first node that may make several of one.
func inBulk(stored *program.Chain, built []builtNode) ops.Run {
	readers, whole := stored.Readers(), record.NoSlot
	if scan := stored.Nodes[0].Scan; scan != nil {
		whole = scan.Projection.Whole
	}
	var steps []ops.Step
	at, readsWhole := 0, false
	for len(readers[at]) == 1 && (built[at].step == nil || built[at].inPlace) {
		if built[at].step != nil {
			steps, readsWhole = append(steps, built[at].step), readsWhole || whole != record.NoSlot && stored.Nodes[at].Args.Reads(whole)
		}
		at = readers[at][0]
	}
	run := ops.RowByRow(built[at].run)
	if n := &stored.Nodes[at]; n.Role == plan.Combine && !n.Args.Evaluates(whole) {
		run = ops.BulkExit()
	}
	if len(steps) > 0 {
		run = ops.InPlace(steps, run)
	}
	if readsWhole {
		run = ops.WithWhole(run)
	}
	return run
}
