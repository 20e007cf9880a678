package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// timeFields returns those that hold a time, or null.
func (f *flow) timeFields() (names []string) {
	for _, name := range f.fields {
		if own := name[strings.LastIndex(name, "_")+1:]; own == "ts" || own == "at" {
			names = append(names, name)
		}
	}
	if f.windowShown {
		names = append(names, "window_start", "window_end", "window_start")
	}
	return names
}

func (f *flow) mayRetime() bool {
	// On live traffic with no time, a reduce step's rows have the watermark of the server's clock.
	return f.timeFields() != nil && (!f.live || !f.reduced || f.timing != untimed)
}

func (f *flow) retime() step {
	from, shift := f.named(pick(f.t, "time field", f.timeFields()...)), pick(f.t, "shift", 0, 0, 15, 0, -10)
	yaml := pick(f.t, "form", "time: %s", "time: {field: %s}")
	if shift != 0 {
		from.source = fmt.Sprintf("time(%s) + %d", from.source, shift)
	}
	// The watermark waits for the start of the last reduce step's window, even if that has been ended since.
	f.holdBack(f.windows.size)
	f.leaveWindow()
	f.timing = timed
	f.keepRecords()
	return step{yaml: fmt.Sprintf(yaml, from.quoted()), apply: func(r row) ([]row, error) {
		t := from.of(r)
		if t.kind != moment {
			t, _ = t.asDate()
		}
		if t.kind != moment {
			return nil, errRejected
		}
		r = r.outOfWindow()
		r.time = timeOf(t.at.Add(time.Duration(shift) * time.Second))
		r.origin.time = r.time
		return []row{r}, nil
	}}
}

func retimes(steps []step) bool {
	return hasKind(steps, "time")
}

// movesBack reports whether a row of a reduce step gets a time for which it may be late.
func movesBack(r row, times []time.Time) bool {
	earliest := r.time.at
	if !r.window.end.IsZero() {
		earliest = r.window.start
	}
	return slices.ContainsFunc(times, earliest.After)
}
