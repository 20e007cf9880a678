package plan

import (
	"maps"
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// Demanded is the argument in which Project tells a node that is no Read which of its fields later nodes name.
const Demanded = "demanded"

// Project makes each input decode only what the job reads. A field gets a slot of its own, and the
// whole record and the event time keep theirs only if something asks for them.
func Project(r *Resolved) *Resolved {
	out := r.copied()
	out.Demands, out.Either, out.Timed, out.SharedNeeds = nil, nil, nil, slices.Clone(r.SharedNeeds)
	projections := map[int]*projection{}
	for i, n := range r.Nodes {
		if n.Role == Read {
			projections[i] = &projection{scan: *n.Scan, chain: *n.Chain, index: map[string]int{}}
		}
	}
	for _, d := range r.Demands {
		if p := projections[d.Node]; p != nil {
			p.demand(d)
		} else {
			out.Nodes[d.Node].Args = withDemand(out.Nodes[d.Node].Args, d)
		}
	}
	for _, sides := range r.Either {
		out.share(sides, projections)
	}
	for i, head := range r.Heads() {
		if p := projections[head]; p != nil {
			out.Nodes[i].Args = out.Nodes[i].Args.replaced(p.ownSlot)
			p.whole = p.whole || out.Nodes[i].Args.Reads(p.scan.Projection.Whole)
		}
	}
	for i, p := range projections {
		required, timed := r.Timed[i]
		out.Nodes[i].Scan, out.Nodes[i].Chain = p.finish(timed, required), &p.chain
	}
	return out
}

// projection is the Scan of one input, while it is made.
type projection struct {
	scan  Scan
	chain Chain
	// index has each path's place among the fields, by its encoding.
	index map[string]int
	// whole is set once something reads the record as an object.
	whole bool
}

func pathKey(path []string) string {
	var key []byte
	for _, name := range path {
		key = record.AppendName(key, name)
	}
	return string(key)
}

func (p *projection) field(path []string) int {
	fields := &p.scan.Projection.Fields
	i, known := p.index[pathKey(path)]
	if !known {
		i = len(*fields)
		p.index[pathKey(path)] = i
		*fields = append(*fields, record.Field{Path: path, Slot: record.Slot(p.chain.Slots)})
		p.chain.Slots++
	}
	return i
}

// need returns the fields that would meet a demand.
func (p *projection) need(d Demand) (need record.Need) {
	for _, path := range d.Readings {
		need = append(need, p.field(path))
	}
	if d.Unless != "" {
		need = append(need, p.field([]string{d.Unless}))
	}
	return need
}

func (p *projection) demand(d Demand) {
	need, needs := p.need(d), &p.scan.Projection.Needs
	if d.Needed && !slices.ContainsFunc(*needs, func(known record.Need) bool { return slices.Equal(known, need) }) {
		*needs = append(*needs, need)
	}
}

// ownSlot replaces a path into the record by the slot of that field.
func (p *projection) ownSlot(n *expr.Node) *expr.Node {
	if n.Op != expr.OpSlot || n.Slot != p.scan.Projection.Whole || len(n.Path) == 0 {
		return nil
	}
	i := p.field(n.Path)
	return expr.Slot(p.scan.Projection.Fields[i].Slot)
}

func (p *projection) finish(timed, required bool) *Scan {
	p.scan.TimeRequired = required
	if !timed {
		p.scan.Time, p.scan.TimeValue, p.scan.TimeSource = record.NoSlot, nil, ""
	} else if p.scan.TimeValue != nil {
		p.scan.TimeValue = p.scan.TimeValue.Replace(p.ownSlot)
	}
	if !p.whole {
		p.scan.Projection.Whole = record.NoSlot
	}
	return &p.scan
}

func (r *Resolved) share(sides []Demand, projections map[int]*projection) {
	needs := make([]InputNeed, len(sides))
	for i, d := range sides {
		needs[i] = InputNeed{Input: projections[d.Node].scan.Input, Need: projections[d.Node].need(d)}
	}
	if slices.ContainsFunc(r.SharedNeeds, func(known []InputNeed) bool {
		return known[0].Input == needs[0].Input && slices.Equal(known[0].Need, needs[0].Need)
	}) {
		return
	}
	r.SharedNeeds = append(r.SharedNeeds, needs)
	for i, d := range sides {
		shared := &projections[d.Node].scan.Projection.Shared
		*shared = append(*shared, needs[i].Need)
	}
}

func withDemand(args Args, d Demand) Args {
	args = maps.Clone(args)
	names := slices.Clone(args[Demanded].Texts)
	for _, path := range d.Readings {
		if !slices.Contains(names, path[0]) {
			names = append(names, path[0])
		}
	}
	args[Demanded] = Arg{Texts: names}
	return args
}
