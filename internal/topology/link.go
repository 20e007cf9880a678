package topology

import (
	"slices"

	"github.com/riffle/riffle/internal/plan"
)

// link adds the job's own steps, given the last step of each input, and returns those that are then the last.
//
// The steps take all inputs together, until the first reduce step. An input that a step joins to the rows so far waits for that step.
func (l *loader) link(steps []plan.Step, inputs []int) []int {
	joined, atOnce := make([][]int, len(steps)), []int(nil)
	reduced := false
	for i := range steps {
		kind := slices.IndexFunc(l.kinds, func(s plan.Signature) bool { return s.Name == steps[i].Kind })
		if kind < 0 {
			continue
		}
		named := l.namedInputs(&steps[i], l.kinds[kind].Sides, inputs)
		if sides := l.kinds[kind].Sides; reduced || sides != nil && !steps[i].Args.Group(sides[0]).Has("input") {
			joined[i] = named
		} else {
			atOnce = append(atOnce, named...)
		}
		reduced = reduced || l.kinds[kind].Reduces
	}
	waiting := slices.Concat(joined...)
	last := slices.DeleteFunc(slices.Clone(inputs), func(input int) bool { return slices.Contains(waiting, input) && !slices.Contains(atOnce, input) })
	if len(last) == 0 {
		// An input is joined to its own rows.
		last = inputs
	}
	for i, step := range steps {
		step.Inputs = slices.Concat(last, joined[i])
		last = []int{l.plan.Add(step)}
	}
	return last
}

// namedInputs returns those of the inputs' last steps that the sides of a step name.
func (l *loader) namedInputs(step *plan.Step, sides []string, inputs []int) (named []int) {
	for _, side := range sides {
		name, given := step.Args.Group(side).Text("input")
		if i := slices.Index(plan.InputNames(l.plan.Inputs), name); given && i >= 0 {
			named = append(named, inputs[i])
		}
	}
	return named
}
