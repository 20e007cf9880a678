package results

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A trend has so many lines and windows at most.
const maxLines, maxPoints = 5, 240

// Trend has a measure by window, for the keys of the first rows.
type Trend struct {
	// Times are in Unix seconds. Spelled has them as the rows do, in the job's zone.
	Times   []float64 `json:"times"`
	Spelled []string  `json:"spelled"`
	// AtEnd is set if those are the windows' ends, and not their starts.
	AtEnd bool   `json:"at_end"`
	Lines []Line `json:"lines"`
	// Shared is set if rows of one window share a line, which then has the first of them.
	Shared bool `json:"shared"`
}

// Line has nil where a window has no such number.
type Line struct {
	Label  string     `json:"label"`
	Values []*float64 `json:"values"`
}

// trendOf takes the rows whose keys get lines, and the order that those are in. It is nil if no window shows a time.
func trendOf(s *schema, windows []*group, leaders []*row, measure, order int) *Trend {
	// A marker lets a window come again, and the later one then stands for it.
	byTime := map[float64]*group{}
	for _, g := range windows {
		if t, err := time.Parse(time.RFC3339Nano, cmp.Or(g.end, g.start)); err == nil {
			byTime[float64(t.UnixMilli())/1000] = g
		}
	}
	if len(byTime) == 0 {
		return nil
	}
	trend, lines := &Trend{AtEnd: s.end != "", Times: slices.Sorted(maps.Keys(byTime))}, map[string][]*float64{}
	for i := 0; i < len(leaders) && len(lines) < maxLines; i++ {
		lines[leaders[i].label] = make([]*float64, len(trend.Times))
	}
	for i, t := range trend.Times {
		g := byTime[t]
		trend.Spelled = append(trend.Spelled, cmp.Or(g.end, g.start))
		for _, r := range g.ordered(order) {
			switch values := lines[r.label]; {
			case values == nil:
			case values[i] == nil:
				values[i] = floatOf(r.measures[measure])
			default:
				trend.Shared = true
			}
		}
	}
	for _, label := range slices.Sorted(maps.Keys(lines)) {
		trend.Lines = append(trend.Lines, Line{label, lines[label]})
	}
	return trend
}
