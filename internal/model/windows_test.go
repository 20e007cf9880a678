package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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

// length spells a duration as a job does.
func length(d time.Duration) string {
	if d%time.Second == 0 {
		return fmt.Sprint(int64(d/time.Second), "s")
	}
	return fmt.Sprint(d.Milliseconds(), "ms")
}

// scheme is a `window` step.
type scheme struct {
	keys []string
	// size is that of its longest window, and step how far apart their ends are.
	size, step time.Duration
	// of returns the windows of a time, in order.
	of func(t time.Time) []window
	// sessions is set if the windows of a key are yet to be merged.
	sessions bool
}

// asStep returns a step that puts a row into the windows of its time.
func (s scheme) asStep() step {
	yaml := flowMap(s.keys)
	if size, alone := strings.CutPrefix(s.keys[0], "size: "); alone && len(s.keys) == 1 {
		yaml = size
	}
	return step{yaml: "window: " + yaml, apply: func(r row) (rows []row, _ error) {
		windows := s.of(r.time.at)
		if !windows[0].end.After(r.watermark) || s.sessions && r.time.at.Before(r.watermark) {
			return nil, errLate
		}
		for _, r.window = range windows {
			r.hidden = false
			rows = append(rows, r)
		}
		return rows, nil
	}}
}

func (d *drawer) addWindow(s scheme) {
	d.needsTime, d.windowing, d.windowShown = true, windowUnused, !s.sessions
	d.steps = append(d.steps, s.asStep())
}

func (d *drawer) window() {
	switch {
	case !d.mayWindow():
	case d.reduced && oneIn(d.t, 3, "none"):
		d.endWindows()
	default:
		d.addWindow(d.scheme())
	}
}

func (d *drawer) scheme() scheme {
	step := pick(d.t, "step", 20*time.Second, time.Minute, 2500*time.Millisecond)
	size := step * pick[time.Duration](d.t, "steps", 2, 3, 5)
	s := scheme{size: size, step: step}
	switch pick(d.t, "scheme", "tumbling", "hopping", "growing", "calendar", "tumbling") {
	case "tumbling":
		s.step = size
		s.of = func(t time.Time) []window { return []window{{floor(t, size), floor(t, size).Add(size)}} }
	case "hopping":
		size += pick(d.t, "overhang", 0, step/2)
		s.size, s.keys = size, []string{"every: " + length(step)}
		s.of = func(t time.Time) (all []window) {
			for start := floor(t, step); start.Add(size).After(t); start = start.Add(-step) {
				all = slices.Insert(all, 0, window{start, start.Add(size)})
			}
			return all
		}
	case "growing":
		s.keys = []string{"grow: " + length(step)}
		s.of = func(t time.Time) (all []window) {
			for start, end := floor(t, size), floor(t, step).Add(step); end.Sub(start) <= size; end = end.Add(step) {
				all = append(all, window{start, end})
			}
			return all
		}
	case "calendar":
		return d.days()
	}
	s.keys = slices.Insert(s.keys, 0, "size: "+length(size))
	if oneIn(d.t, 4, "offset") {
		return s.movedBy(pick(d.t, "offset", time.Second, step/2, size-time.Second))
	}
	return s
}

func (s scheme) movedBy(offset time.Duration) scheme {
	unmoved := s.of
	s.keys = append(s.keys, "offset: "+length(offset))
	s.of = func(t time.Time) (all []window) {
		for _, w := range unmoved(t.Add(-offset)) {
			all = append(all, window{w.start.Add(offset), w.end.Add(offset)})
		}
		return all
	}
	return s
}

// days start at a time on Berlin's clocks.
func (d *drawer) days() scheme {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		d.t.Fatal(err)
	}
	s := scheme{keys: []string{"size: 1d", "zone: Europe/Berlin"}, size: 25 * time.Hour, step: 24 * time.Hour}
	minutes := pick(d.t, "offset", 0, 0, 1, 61, 300)
	if minutes > 0 {
		s.keys = append(s.keys, fmt.Sprint("offset: ", minutes, "m"))
	}
	s.of = func(t time.Time) []window {
		year, month, day := t.In(berlin).Date()
		start := func(day int) time.Time { return time.Date(year, month, day, 0, minutes, 0, 0, berlin) }
		if start(day).After(t) {
			day--
		}
		return []window{{start(day), start(day + 1)}}
	}
	return s
}

// outOfWindow makes the window's fields ordinary ones.
func (r row) outOfWindow() row {
	if r.window.end.IsZero() {
		return r
	}
	if !r.hidden {
		r.fields = append(r.window.fields(), r.fields...)
	}
	r.window, r.ended = window{}, r.window
	return r
}

func noWindow() step {
	return step{yaml: "window: none", apply: func(r row) ([]row, error) { return []row{r.outOfWindow()}, nil }}
}

func (d *drawer) endWindows() {
	d.windowing = windowsEnded
	d.steps = append(d.steps, noWindow())
}

// sessions gives each row a session of its own, for mergeSessions to join.
func (d *drawer) sessions() scheme {
	gap := pick(d.t, "gap", 10*time.Second, 30*time.Second, time.Minute)
	return scheme{keys: []string{"gap: " + length(gap)}, size: forever, sessions: true,
		of: func(t time.Time) []window { return []window{{t.UTC(), t.UTC().Add(gap)}} }}
}

// sessions puts rows into those of their keys.
func (c columns) sessions(rows []row) (merged []row) {
	for _, key := range groups(rows, func(a, b row) int { return cmp.Or(compareOutputs(a, b), c.compare(a, b)) }) {
		merged = append(merged, mergeSessions(key)...)
	}
	return merged
}

// inSessions makes a reduce step go by the sessions of its key. Its rows come at their ends.
// Only then does it find a record unfit, which has been part of its session.
func inSessions(s step) step {
	reduce, apply := s.reduce, s.apply
	s.keepsTimes, s.apply = false, fit(s.by.expressions()...)
	s.reduce = func(records []row) []row {
		records = s.by.sessions(records)
		fitting := slices.DeleteFunc(slices.Clone(records), func(r row) bool {
			_, err := apply(r)
			return err != nil
		})
		rows := append(reduce(fitting), slices.Repeat([]row{{failed: true}}, len(records)-len(fitting))...)
		slices.SortStableFunc(rows, comparePlaces)
		return rows
	}
	return s
}

// mergeSessions joins the sessions of one key that overlap.
func mergeSessions(rows []row) []row {
	rows = slices.SortedStableFunc(slices.Values(rows), comparePlaces)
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
