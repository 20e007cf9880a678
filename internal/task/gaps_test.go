package task

import (
	"testing"

	"github.com/riffle/riffle/internal/wire"
)

func TestAGapStopsTheJobUnlessItIsOldOrAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		before       Gaps
		gaps         []Gap
		stopsAt      Gap
		count, total uint64
	}{
		"by default":             {Gaps{}, []Gap{{3, 5}}, Gap{3, 5}, 0, 0},
		"tolerated":              {Gaps{Tolerant: true}, []Gap{{3, 5}, {9, 9}}, Gap{}, 2, 4},
		"seen twice":             {Gaps{Tolerant: true}, []Gap{{3, 5}, {3, 5}, {4, 6}}, Gap{}, 2, 4},
		"waived":                 {Gaps{Cursor: wire.Cursor{Waived: 8}}, []Gap{{3, 5}, {8, 9}}, Gap{8, 9}, 1, 3},
		"older than the job":     {Gaps{Cursor: wire.Cursor{Holes: 4}, Deployed: 10}, []Gap{{3, 5}, {7, 7}}, Gap{}, 0, 0},
		"one more than were old": {Gaps{Cursor: wire.Cursor{Holes: 3}, Deployed: 10}, []Gap{{3, 5}, {7, 7}}, Gap{7, 7}, 0, 0},
		"past the deploy":        {Gaps{Cursor: wire.Cursor{Holes: 9}, Deployed: 10}, []Gap{{10, 11}}, Gap{10, 11}, 0, 0},
	} {
		g := c.before
		var lost Gap
		for _, gap := range c.gaps {
			lost, _ = g.Pass(gap)
		}
		if lost != c.stopsAt || g.Gaps != c.count || g.Missed != c.total {
			t.Errorf("%s: it stops at %v, with %d gaps of %d messages", name, lost, g.Gaps, g.Missed)
		}
	}
}
