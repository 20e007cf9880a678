package model

import (
	"fmt"
	"slices"
	"time"
	_ "time/tzdata"
)

// floor returns the last multiple of step since the epoch that is not after t.
func floor(t time.Time, step time.Duration) time.Time {
	return t.UTC().Add(-((time.Duration(t.UnixNano())%step + step) % step))
}

// mayWindow reports whether rows have a time.
func (d *drawer) mayWindow() bool {
	return d.timed && (d.windowing == noWindowYet && !d.reduced || d.windowing == windowUsed || d.windowing == sessionsUsed)
}

// addWindow adds a step that puts a row into the windows of its time.
func (d *drawer) addWindow(yaml string, windows func(t time.Time) []window) {
	d.hasWindow, d.windowing = true, windowUnused
	d.steps = append(d.steps, step{yaml: "window: " + yaml, apply: func(r row) (rows []row, _ error) {
		if !r.window.end.IsZero() {
			r.time = timeOf(r.window.end.Add(-time.Nanosecond))
		}
		for _, r.window = range windows(r.time.at) {
			r.hidden = false
			rows = append(rows, r)
		}
		return rows, nil
	}})
}

func (d *drawer) window() {
	if !d.mayWindow() {
		return
	}
	if d.reduced && oneIn(d.t, 3, "none") {
		d.endWindows()
		return
	}
	step := pick(d.t, "step", 20*time.Second, time.Minute, 2500*time.Millisecond)
	size := step * pick[time.Duration](d.t, "steps", 2, 3, 5)
	ms := func(length time.Duration) string { return fmt.Sprint(length.Milliseconds(), "ms") }
	d.windowShown = true
	switch pick(d.t, "scheme", "tumbling", "hopping", "growing", "calendar") {
	case "tumbling":
		d.addWindow(ms(size), func(t time.Time) []window { return []window{{floor(t, size), floor(t, size).Add(size)}} })
	case "hopping":
		size += pick(d.t, "overhang", 0, step/2)
		d.addWindow("{size: "+ms(size)+", every: "+ms(step)+"}", func(t time.Time) (all []window) {
			for start := floor(t, step); start.Add(size).After(t); start = start.Add(-step) {
				all = slices.Insert(all, 0, window{start, start.Add(size)})
			}
			return all
		})
	case "growing":
		d.addWindow("{size: "+ms(size)+", grow: "+ms(step)+"}", func(t time.Time) (all []window) {
			for start, end := floor(t, size), floor(t, step).Add(step); end.Sub(start) <= size; end = end.Add(step) {
				all = append(all, window{start, end})
			}
			return all
		})
	case "calendar":
		berlin, err := time.LoadLocation("Europe/Berlin")
		if err != nil {
			d.t.Fatal(err)
		}
		d.addWindow("{size: 1d, zone: Europe/Berlin}", func(t time.Time) []window {
			year, month, day := t.In(berlin).Date()
			return []window{{time.Date(year, month, day, 0, 0, 0, 0, berlin), time.Date(year, month, day+1, 0, 0, 0, 0, berlin)}}
		})
	}
}

func (d *drawer) endWindows() {
	d.windowing = windowsEnded
	d.steps = append(d.steps, step{yaml: "window: none", apply: func(r row) ([]row, error) {
		if !r.hidden {
			r.fields = append(r.window.fields(), r.fields...)
		}
		r.window, r.ended = window{}, r.window
		return []row{r}, nil
	}})
}

// sessions gives each row a session of its own, for mergeSessions to join.
func (d *drawer) sessions() {
	gap := pick(d.t, "gap", 10*time.Second, 30*time.Second, time.Minute)
	d.windowShown = false
	d.addWindow(fmt.Sprintf("{gap: %.0fs}", gap.Seconds()), func(t time.Time) []window { return []window{{t.UTC(), t.UTC().Add(gap)}} })
}

// mergeSessions joins the sessions of one key that overlap.
func mergeSessions(rows []row) []row {
	rows = slices.SortedFunc(slices.Values(rows), comparePlaces)
	for i := 1; i < len(rows); i++ {
		if rows[i].window.start.Before(rows[i-1].window.end) {
			rows[i].window.start = rows[i-1].window.start
		}
	}
	for i := len(rows) - 1; i > 0; i-- {
		if rows[i].window.start.Equal(rows[i-1].window.start) {
			rows[i-1].window.end = rows[i].window.end
		}
	}
	return rows
}
