package plan

// UsePanes lets a reduce step make overlapping windows out of panes, so that a record is added once
// and not to each of its windows. It does so where no node on the way can tell, for all of the step's inputs or none.
func UsePanes(r *Resolved) *Resolved {
	out := r.copied()
	readers := make([]int, len(r.Nodes))
	for _, n := range r.Nodes {
		for _, input := range n.Inputs {
			readers[input]++
		}
	}
	for _, n := range r.Nodes {
		if n.Role != Reduce {
			continue
		}
		var changed []int
		for _, combine := range n.Inputs {
			if window, fits := r.paneWindow(combine, readers); fits {
				changed = append(changed, window, combine)
			}
		}
		if len(changed) < 2*len(n.Inputs) {
			continue
		}
		for _, i := range changed {
			prefix := *r.Nodes[i].Prefix
			prefix.ByPane = true
			out.Nodes[i].Prefix = &prefix
		}
	}
	return out
}

// paneWindow returns the node that gives a Combine node its windows, if that could give panes in their place.
func (r *Resolved) paneWindow(combine int, readers []int) (window int, fits bool) {
	prefix := r.Nodes[combine].Prefix
	if !prefix.Windowed() || r.Nodes[combine].Args.Has(Paced) || !r.Windows[prefix.Window].Kind.Overlaps() {
		return 0, false
	}
	for i := combine; r.Nodes[i].Chain == nil && readers[i] == 1; i = r.Nodes[i].Inputs[0] {
		n := &r.Nodes[i]
		if n.Role == Map && n.Prefix != nil {
			return i, true
		}
		if n.CountsRows || n.Args.Reads(prefix.Start) || n.Args.Reads(prefix.End) {
			break
		}
	}
	return 0, false
}
