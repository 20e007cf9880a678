package results

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A trend has so many lines at most, and spans so many steps of its windows.
const maxLines, maxSteps = 5, 240

// Trend has a measure by window, for the keys of the first rows.
type Trend struct {
	// Times are in Unix seconds. Spelled has them as the rows do, in the job's zone, or "" where windows have no rows.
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

// trendOf goes by the first rows of one of the windows, in some order. It is nil if that shows no time.
func trendOf(s *schema, windows []*group, shown *group, measure, order int) *Trend {
	byTime := windowsAround(windows, shown, s.step.Seconds())
	if byTime == nil {
		return nil
	}
	trend, lines := &Trend{AtEnd: s.end != "", Times: slices.Sorted(maps.Keys(byTime))}, map[string][]*float64{}
	for leaders := shown.first(order); len(leaders) > 0 && len(lines) < maxLines; leaders = leaders[1:] {
		lines[leaders[0].label] = make([]*float64, len(trend.Times))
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

// windowsAround returns those that a trend spans, by their times, and an empty one for each stretch that has none.
func windowsAround(windows []*group, shown *group, stepSeconds float64) map[float64]*group {
	middle, ok := secondsOf(shown)
	if !ok {
		return nil
	}
	byTime, last := map[float64]*group{}, middle
	for _, g := range windows {
		if t, ok := secondsOf(g); ok && t <= middle+maxSteps/2*stepSeconds {
			byTime[t], last = g, max(last, t)
		}
	}
	// A marker lets a window come again. The one that is shown stands for it, or else the latest.
	byTime[middle] = shown
	maps.DeleteFunc(byTime, func(t float64, _ *group) bool { return t <= last-maxSteps*stepSeconds })
	times := slices.Sorted(maps.Keys(byTime))
	for i := 1; i < len(times); i++ {
		// Days and months differ in length.
		if times[i]-times[i-1] > 1.5*stepSeconds {
			byTime[(times[i]+times[i-1])/2] = new(group)
		}
	}
	return byTime
}

func secondsOf(window *group) (_ float64, ok bool) {
	t, err := time.Parse(time.RFC3339Nano, cmp.Or(window.end, window.start))
	return float64(t.UnixMilli()) / 1000, err == nil
}
