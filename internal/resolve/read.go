package resolve

import (
	"slices"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// read starts the chain of an input.
func (s *Step) read() *Rows {
	input := int(s.Args["input"].Number)
	in := &s.out.Inputs[input]
	s.checkTypes(in)
	rows := &Rows{branch: s.newBranch(in.Times, in.Decimal), prefix: plan.NoPrefix(), order: plan.NoPrefix(), pace: windows.ByArrival, fromLane: true}
	scan := &plan.Scan{Input: input, Projection: record.Projection{Whole: rows.NewSlot()}, Time: rows.NewSlot()}
	rows.start(plan.Node{Role: plan.Read, Scan: scan})
	node := rows.last
	rows.Open = &inputRecord{Object(scan.Projection.Whole), node, in}

	// The fields of the time are demanded only once a step asks for it.
	before := len(s.out.Demands)
	for _, time := range s.Args["time"].Exprs {
		scan.TimeValue, scan.TimeSource = rows.Value(time), time.Source
	}
	rows.declareFields(in, scan.Projection.Whole, scan.TimeValue)
	demands := slices.Clone(s.out.Demands[before:])
	s.out.Demands = s.out.Demands[:before]
	rows.time = func(_ *Rows, required bool) record.Slot {
		s.out.Demands, demands = append(s.out.Demands, demands...), nil
		s.out.Timed[node] = s.out.Timed[node] || required
		return scan.Time
	}
	rows.since, rows.timed = sinceOf(rows.time), scan.TimeValue != nil
	return rows
}
