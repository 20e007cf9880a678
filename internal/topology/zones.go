package topology

import (
	"cmp"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/times"
)

// shareZone gives the job's zone to the inputs and windows that name none. That is the zone on which
// its inputs agree or, if they name none, its windows and `time` steps. Where they differ, the others stay in UTC.
func shareZone(p *plan.Plan) {
	var ofInputs, ofWindows []string
	var bare []*plan.Step
	for _, in := range p.Inputs {
		if in.Times.Zone != "" {
			ofInputs = append(ofInputs, in.Times.Zone)
		}
	}
	for i, step := range p.Steps {
		switch {
		case step.Kind == plan.KindTime && step.Args.Has("zone"):
			ofWindows = append(ofWindows, step.Args["zone"].Text)
		case step.Kind != plan.KindWindow || step.Args[plan.Bare].Text == "none":
		case step.Args.Has("zone"):
			ofWindows = append(ofWindows, step.Args["zone"].Text)
		default:
			bare = append(bare, &p.Steps[i])
		}
	}
	named := distinctZones(ofInputs)
	for i := range p.Inputs {
		p.Inputs[i].Times.ZonesDiffer = len(named) > 1
	}
	if named == nil {
		named = distinctZones(ofWindows)
	}
	if len(named) != 1 || named[0] == "" {
		return
	}
	zone := named[0]
	for i := range p.Inputs {
		style := &p.Inputs[i].Times
		style.Zone = cmp.Or(style.Zone, zone)
	}
	for _, step := range bare {
		if step.Args.Has(plan.Bare) {
			step.Args = plan.Args{"size": step.Args[plan.Bare]}
		}
		step.Args["zone"] = plan.Arg{Text: zone, At: step.At}
		step.Text += " in " + zone
	}
}

// distinctZones returns the names of some zones, with "" for UTC and for any that is unknown.
func distinctZones(names []string) []string {
	for i, name := range names {
		if zone, err := times.LoadZone(name); err != nil || zone == time.UTC {
			names[i] = ""
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
