package windows

import (
	"time"

	"github.com/riffle/riffle/internal/record"
)

// firstMonday is where weeks are counted from: four days after the Unix epoch.
const firstMonday = record.Instant(4 * day)

// grid divides time into cells, at the instants when a zone's clock shows a multiple of step.
// Where the clock skips such a reading, the skip is the border. Where it repeats one, both are
// borders, unless cells are a day or longer.
type grid struct {
	step   Length
	origin record.Instant
	// offset moves all borders on by so much on the clock.
	offset record.Instant
	// zone is nil for UTC.
	zone *time.Location
}

// cell returns the cell that holds t.
func (g grid) cell(t record.Instant) Window {
	if g.zone == nil {
		return g.clockCell(t)
	}
	offset, from, until := g.period(t)
	w := g.clockCell(t + offset)
	if w = (Window{w.Start - offset, w.End - offset}); from < w.Start-record.Instant(day) && w.End < until {
		return w
	}
	// The clock changes nearby, so walk up from a border that is surely before t.
	stride := w.End - w.Start
	start := g.next(t - stride)
	for before := t - 2*stride; start > t; before -= stride {
		start = g.next(before)
	}
	for {
		end := g.next(start)
		if end > t {
			return Window{start, end}
		}
		start = end
	}
}

// clockCell is cell for a clock that never changes.
func (g grid) clockCell(t record.Instant) Window {
	w := g.unmovedCell(t - g.offset)
	return Window{w.Start + g.offset, w.End + g.offset}
}

func (g grid) unmovedCell(t record.Instant) Window {
	if g.step.Months == 0 {
		step := record.Instant(g.step.Duration)
		start := t - floorMod(t-g.origin, step)
		return Window{start, start + step}
	}
	year, month, _ := t.UTC().Date()
	index := (year-1970)*12 + int(month) - 1
	index -= floorMod(index, g.step.Months)
	first := func(index int) record.Instant {
		return record.Instant(time.Date(1970, time.Month(index+1), 1, 0, 0, 0, 0, time.UTC).UnixNano())
	}
	return Window{first(index), first(index + g.step.Months)}
}

// even returns a grid with the same borders and no zone, if the zone's changes of this century
// move its clocks by whole steps. The step is not in months.
func (g grid) even() (grid, bool) {
	const year2000, year2100 = record.Instant(946684800e9), record.Instant(4102444800e9)
	step := record.Instant(g.step.Duration)
	first, _, t := g.period(year2000)
	for t < year2100 {
		var offset record.Instant
		if offset, _, t = g.period(t); (offset-first)%step != 0 {
			return g, false
		}
	}
	return grid{step: g.step, origin: g.origin - first, offset: g.offset}, true
}

// next returns the first border after t, in a zone.
func (g grid) next(t record.Instant) record.Instant {
	offset, _, until := g.period(t)
	reading := g.clockCell(t + offset).End
	for reading-offset >= until {
		change := until
		offset, _, until = g.period(change)
		if change+offset >= reading {
			return change
		}
		if g.step.Months == 0 && g.step.Duration < day {
			reading = g.clockCell(change + offset - 1).End
		}
	}
	return reading - offset
}

// period returns the zone's offset at t, and from when until when it holds.
func (g grid) period(t record.Instant) (offset, from, until record.Instant) {
	local := t.UTC().In(g.zone)
	_, seconds := local.Zone()
	start, end := local.ZoneBounds()
	from, ok := record.InstantOf(start)
	if !ok {
		from = record.Earliest
	}
	if until, ok = record.InstantOf(end); !ok {
		until = record.Latest
	}
	if until <= t {
		// Past a zone's last listed change, ZoneBounds ends leap years a day early.
		until = t + record.Instant(day)
	}
	return record.Instant(seconds) * record.Instant(time.Second), from, until
}

func floorMod[T ~int | ~int64](a, b T) T {
	m := a % b
	if m < 0 {
		m += b
	}
	return m
}
