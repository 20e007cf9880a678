package model

import (
	"cmp"
	"slices"
	"time"
)

// emptyStage draws a window with `empty`, and its aggregate.
func (f *flow) emptyStage() {
	windows, limit := f.scheme(), forever
	if windows.step < time.Hour && oneIn(f.t, 2, "for a while") {
		limit = windows.step * pick[time.Duration](f.t, "half steps", 2, 4, 1, 3, 8) / 2
		windows.keys = append(windows.keys, "empty: "+length(limit))
	} else {
		windows.keys = append(windows.keys, "empty: true")
	}
	f.startWindow(windows)
	f.mapSteps()
	s, by, values := f.aggregateBy()
	withRecords := s.reduce
	s.reduceUpTo = func(records []row, watermark time.Time) []row {
		rows := withRecords(records)
		if len(rows) == 0 {
			return nil
		}
		last := slices.MaxFunc([]time.Time{rows[len(rows)-1].window.end, watermark}, time.Time.Compare)
		for _, group := range groups(rows, func(a, b row) int { return cmp.Or(compareOutputs(a, b), compare(a.key, b.key)) }) {
			for i, r := range group {
				for covered := r.window.end; covered.Sub(r.window.end) < limit; {
					w := windows.of(covered)[0]
					covered = w.end
					if w.end.After(last) || i+1 < len(group) && w.compare(group[i+1].window) == 0 {
						break
					}
					rows = append(rows, summarise(row{output: r.output, window: w, key: r.key, fields: r.fields[:len(by)]}, values, nil))
				}
			}
		}
		slices.SortFunc(rows, func(a, b row) int { return cmp.Or(comparePlaces(a, b), compare(a.key, b.key)) })
		return rows
	}
	upTo := s.reduceUpTo
	s.reduce, s.lag = func(records []row) []row { return upTo(records, time.Time{}) }, f.lag
	f.byArrival = true
	f.addReduce(s)
}
