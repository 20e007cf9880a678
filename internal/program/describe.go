package program

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
)

// Describe returns the graph as `riffle check` prints it.
func (p *Program) Describe() string {
	d := &description{Program: p}
	d.line(0, "job %s", p.Settings.Name)
	for number, stage := range p.Stages {
		for i := range stage.Chains {
			d.heading(number, &stage.Chains[i].Nodes[0])
			d.chain(&stage, &stage.Chains[i])
		}
	}
	d.line(0, "publish, from %s", d.senders(len(p.Stages)))
	if output := p.Settings.Output; output.Closed {
		d.line(1, "%s", strings.Join(output.Columns, ", "))
	} else {
		d.line(1, "whole records")
	}
	return d.text.String()
}

type description struct {
	*Program
	text strings.Builder
}

func (d *description) line(depth int, format string, args ...any) {
	fmt.Fprintf(&d.text, strings.Repeat("  ", depth)+format+"\n", args...)
}

func (d *description) stageName(number int) string {
	switch number {
	case 0:
		return "map"
	case len(d.Stages):
		return "publish"
	}
	return fmt.Sprint("reduce ", number)
}

func (d *description) senders(reader int) string {
	var names []string
	for number, stage := range d.Stages {
		if slices.Contains(stage.Readers, reader) {
			names = append(names, d.stageName(number))
		}
	}
	return strings.Join(names, " and ")
}

func (d *description) heading(stage int, root *plan.Node) {
	if root.Scan == nil {
		d.line(0, "%s, %d partitions, from %s", d.stageName(stage), d.Settings.Partitions, d.senders(stage))
		return
	}
	in := &d.Inputs[root.Scan.Input]
	d.line(0, "%s, %d lanes", strings.TrimSpace("map "+in.Name), d.Settings.Lanes+len(in.Live.Subjects))
	d.line(1, "read %s", describeFields(&root.Scan.Projection))
}

// chain indents the branches of a fork.
func (d *description) chain(stage *Stage, c *Chain) {
	readers := c.Readers()
	var describe func(node, depth int)
	describe = func(node, depth int) {
		if text := describeNode(&c.Nodes[node]); text != "" {
			d.line(depth, "%s", text)
		}
		switch next := readers[node]; len(next) {
		case 0:
			d.line(depth, "-> %s", d.stageName(stage.Readers[c.Edges[node]]))
		case 1:
			describe(next[0], depth)
		default:
			for i, branch := range next {
				d.line(depth, "branch %d", i+1)
				describe(branch, depth+1)
			}
		}
	}
	describe(0, 1)
}

func describeNode(n *plan.Node) string {
	switch {
	case n.Role == plan.Combine && n.Prefix.ByPane:
		return n.Text + ", by pane"
	case n.Args.Has(plan.HashFields) && !n.Args.Has(plan.Paced):
		return n.Text + ", by hash"
	case n.Role != plan.Sort:
		return n.Text
	case n.Prefix.Output == record.NoSlot:
		return "order by window"
	case n.Prefix.Windowed():
		return "order by window and output"
	}
	return "order by output"
}

func describeFields(p *record.Projection) string {
	var names []string
	for _, field := range p.Unmet(func(int) bool { return false }) {
		names = append(names, field.Name())
	}
	switch whole := p.Whole != record.NoSlot; {
	case whole && names == nil:
		return "whole records"
	case whole:
		return "whole records, with " + strings.Join(names, ", ")
	case names == nil:
		return "no fields"
	}
	return strings.Join(names, ", ")
}
