package dataflow

import (
	"fmt"
	"strings"
)

// Describe returns the plan as `riffle check` prints it.
func (p *Graph) Describe() string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	chain := func(c *Chain) {
		for _, step := range c.Steps {
			line("  %s", step)
		}
	}
	line("job %s", p.Name)
	for _, in := range p.Inputs {
		line("%s, %d lanes", strings.TrimSpace("map "+in.Name), p.Lanes+len(in.Live.Subjects))
		line("  read %s", in.describeFields())
		chain(in.Chain)
	}
	for i, stage := range p.Stages {
		line("reduce %d, %d partitions", i+1, p.Partitions)
		chain(stage.Chain)
	}
	line("publish")
	if p.Output.Columns == nil {
		line("  whole records")
	} else {
		line("  %s", strings.Join(p.Output.Columns, ", "))
	}
	return b.String()
}

func (in *Input) describeFields() string {
	var names []string
	for _, field := range in.Options.Projection.Unmet(func(int) bool { return false }) {
		names = append(names, field.Name())
	}
	switch whole := in.Options.Projection.Whole >= 0; {
	case whole && names == nil:
		return "whole records"
	case whole:
		return "whole records, with " + strings.Join(names, ", ")
	case names == nil:
		return "no fields"
	}
	return strings.Join(names, ", ")
}
