package ops

import (
	"fmt"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// Window is the step that assigns rows to windows.
type Window struct {
	Scheme *windows.Scheme
	// Time is read, and Start and End are written.
	Time, Start, End record.Slot
	// ByPane puts a row in its one pane, and leaves it to the next reduce step to make windows of
	// panes. Otherwise the row is repeated for each window that holds it.
	ByPane bool
}

// Repeats reports whether a row may be passed on more than once.
func (w *Window) Repeats() bool { return w.Scheme.Kind.Overlaps() && !w.ByPane }

// Step is the window's Step.
func (w *Window) Step(next Run) Run {
	scheme, repeat := w.Scheme, w.Repeats()
	return func(e *Env) {
		t := e.Slots[w.Time].Instant()
		if e.paneScheme != scheme || t < e.pane.Start || t >= e.pane.End {
			pane, fits := fittingPane(scheme, t)
			if !fits {
				e.Fail(fmt.Errorf("the window of %s reaches past the years 1678 to 2261", e.Slots[w.Time]))
				return
			}
			e.pane, e.paneScheme, e.paneValues = pane, scheme, [2]record.Value{scheme.Value(pane.Start), scheme.Value(pane.End)}
		}
		if t < e.Watermark && scheme.Closes(t, e.pane) <= e.Watermark {
			e.Late, e.LateTime = true, t
			return
		}
		if !repeat {
			e.Slots[w.Start], e.Slots[w.End] = e.paneValues[0], e.paneValues[1]
			next(e)
			return
		}
		for window := scheme.First(t); window.Start <= t && e.Poll(); window = scheme.After(window) {
			e.Slots[w.Start], e.Slots[w.End] = scheme.Value(window.Start), scheme.Value(window.End)
			next(e)
		}
	}
}

// BulkStep is Step for the Bulk, unless the window Repeats. Most rows lie in the pane of the one before.
func (w *Window) BulkStep(next Run) Run {
	alone := w.Step(markPassed)
	return func(e *Env) {
		kept, values, width, n := e.Bulk.Kept, e.Bulk.Values, e.Bulk.Width, 0
		for _, i := range kept {
			row := values[i*width:]
			if t := row[w.Time].Instant(); e.paneScheme == w.Scheme && t >= max(e.pane.Start, e.Watermark) && t < e.pane.End {
				row[w.Start], row[w.End] = e.paneValues[0], e.paneValues[1]
			} else if !e.passes(i, alone) {
				continue
			}
			kept[n] = i
			n++
		}
		e.Bulk.Kept = kept[:n]
		next(e)
	}
}

// fittingPane takes or refuses a pane as a whole, so that a cached one admits no other times than a fresh one.
func fittingPane(scheme *windows.Scheme, t record.Instant) (windows.Window, bool) {
	if !scheme.Fits(t) {
		return windows.Window{}, false
	}
	pane := scheme.Pane(t)
	return pane, scheme.Fits(pane.Start) && scheme.Fits(pane.End-1)
}
