package results

import (
	"cmp"
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// A group that outgrows groupBytes keeps its first maxLeaders rows in each order, or as many as fit in half of that.
	groupBytes = 8 << 20
	maxLeaders = 2000
	// jobOrder stands for the order that the job gave the rows, where an index into the measures may.
	jobOrder = -1
)

// row is one result, with what it is ranked and charted by.
type row struct {
	json []byte
	// label has the values of its keys.
	label string
	// measures are numbers or null.
	measures []record.Value
}

func (r *row) bytes() int {
	const rowOverhead, valueBytes = 96, 40
	return rowOverhead + len(r.json) + len(r.label) + valueBytes*len(r.measures)
}

// group is rows that belong together, as a Grouping has it. However many it gets, it holds their leaders by every measure.
type group struct {
	id string
	// start and end are its window's, as the rows spell them.
	start, end string
	// last is its last message, which was stored at stored.
	last   wire.Sequence
	stored record.Instant

	// rows are in the job's order, and total counts those that it no longer holds too.
	rows         []*row
	total, bytes int
	// leaders, unless it is 0, is how many of the first rows of each order it holds.
	leaders int
	// rankings has the rows by those measures that have been asked for.
	rankings map[int][]*row
}

func (g *group) add(r *row) {
	g.rows, g.total, g.bytes, g.rankings = append(g.rows, r), g.total+1, g.bytes+r.bytes(), nil
	if g.bytes > groupBytes && len(g.rows) > 2*(len(r.measures)+1) {
		g.prune(len(r.measures))
	}
}

func (g *group) prune(measures int) {
	// best has each row's best rank in any order.
	best := make(map[*row]int, len(g.rows))
	for rank, r := range g.rows {
		best[r] = rank
	}
	for measure := range measures {
		for rank, r := range g.ordered(measure) {
			best[r] = min(best[r], rank)
		}
	}
	for g.leaders, g.rankings = cmp.Or(g.leaders, maxLeaders), nil; ; g.leaders /= 2 {
		g.rows, g.bytes = slices.DeleteFunc(g.rows, func(r *row) bool { return best[r] >= g.leaders }), 0
		for _, r := range g.rows {
			g.bytes += r.bytes()
		}
		if g.bytes <= groupBytes/2 || g.leaders == 1 {
			return
		}
	}
}

// ordered returns the rows in the job's order, or with the greatest of a measure first.
func (g *group) ordered(measure int) []*row {
	if measure == jobOrder {
		return g.rows
	}
	if g.rankings == nil {
		g.rankings = map[int][]*row{}
	}
	if g.rankings[measure] == nil {
		g.rankings[measure] = slices.Clone(g.rows)
		slices.SortStableFunc(g.rankings[measure], func(a, b *row) int { return compareDescending(a.measures[measure], b.measures[measure]) })
	}
	return g.rankings[measure]
}

// first returns those of the ordered rows whose ranks are sure.
func (g *group) first(measure int) []*row {
	rows := g.ordered(measure)
	if g.leaders > 0 {
		return rows[:min(len(rows), g.leaders)]
	}
	return rows
}

// compareDescending puts nulls last.
func compareDescending(a, b record.Value) int {
	switch {
	case a.IsNull() && b.IsNull():
		return 0
	case a.IsNull():
		return 1
	case b.IsNull():
		return -1
	}
	return expr.CompareKeys(a, b, true)
}
