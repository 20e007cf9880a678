package plan

import "maps"

// KindSort is the kind of node that ShortenLeads rewrites.
const KindSort = "sort"

// ShortLeads is the flag that ShortenLeads gives a sort's Combine nodes.
const ShortLeads = "short leads"

// ShortenLeads lets a sort partition and merge its rows by the order's values alone, where those are long.
// It is a rewrite so that a job which was deployed without it keeps the partitions of the rows that it holds.
func ShortenLeads(r *Resolved) *Resolved {
	out := r.copied()
	for i := range out.Nodes {
		if n := &out.Nodes[i]; n.Role == Combine && n.Kind == KindSort {
			n.Args = maps.Clone(n.Args)
			n.Args[ShortLeads] = Arg{Flag: true}
		}
	}
	return out
}
