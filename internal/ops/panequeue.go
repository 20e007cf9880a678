package ops

import (
	"cmp"
	"iter"
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// fewPanes is how many panes cost less to merge for each window than to fold ahead.
const fewPanes = 4

// paneQueue holds the panes of one window after another, and reads them as a few runs however many they are.
//
// It keeps two stacks. The front, where panes leave, has folds of its suffixes, and the back, where they
// enter, has folds that follow each other. Panes join a fold only once they are as large as it is. So a window
// reads a small multiple of what it folds to, and the folds take about twice the panes' bytes at most, even
// for a step whose entries do not shrink.
type paneQueue struct {
	host   Host
	merger merger
	// growing is set if all panes leave together. A fold then takes the place of its panes.
	growing bool
	panes   []pane
	// front is how many of the panes are in the front stack.
	front int
	// entered counts the panes that have entered since the queue was empty, and bytes is the size of those it has.
	entered int
	bytes   int64
}

// pane has entries that are keyed by its Window.
type pane struct {
	windows.Window
	own sizedRun
	// fold has the entries of span panes from this one on, if span is above 1. In the front, a span of 0 is yet to be chosen.
	fold sizedRun
	span int
}

type sizedRun struct {
	*state.Run
	bytes int64
}

func (p *pane) dropFold() {
	if p.span > 1 {
		p.fold.Close()
	}
	p.fold, p.span = sizedRun{}, 0
}

// read returns the pane's own entries, and leaves them in it.
func (p *pane) read() *state.Merge { return state.NewMerge([]*state.Run{p.own.View(nil)}, nil) }

func newPaneQueue(m merger, scheme *windows.Scheme, host Host) paneQueue {
	return paneQueue{host: host, merger: m, growing: scheme.Kind == windows.Growing}
}

// write returns the run that fill makes of in.
func (q *paneQueue) write(in *state.Merge, fill state.Fold) (sizedRun, error) {
	run := state.NewRun(q.host.Memory)
	err := run.Write(q.host.BlockBytes, func(out *state.Writer) { fill(in, out) })
	if err = cmp.Or(in.Err(), err); err != nil {
		run.Close()
	}
	return sizedRun{run, run.Bytes()}, err
}

// push adds the pane w, whose entries fill makes of in.
func (q *paneQueue) push(w windows.Window, in *state.Merge, fill state.Fold) error {
	if q.growing {
		if err := q.foldBack(); err != nil {
			return err
		}
	}
	run, err := q.write(in, fill)
	q.panes = append(q.panes, pane{Window: w, own: run})
	q.entered++
	q.bytes += run.bytes
	return err
}

// depth returns how many panes the window is made of.
func (q *paneQueue) depth() int {
	if q.growing {
		return q.entered
	}
	return len(q.panes)
}

// before returns the leading panes that start before a time.
func (q *paneQueue) before(start record.Instant) []pane {
	if n := slices.IndexFunc(q.panes, func(p pane) bool { return p.Start >= start }); n >= 0 {
		return q.panes[:n]
	}
	return q.panes
}

func (q *paneQueue) dropBefore(start record.Instant) {
	leaving := q.before(start)
	if len(leaving) > q.front {
		dropFolds(q.panes[q.front:])
		q.front = len(q.panes)
	}
	q.free(leaving)
	q.panes, q.front = q.panes[len(leaving):], q.front-len(leaving)
	if len(q.panes) == 0 {
		q.entered = 0
	}
}

func dropFolds(panes []pane) {
	for i := range panes {
		panes[i].dropFold()
	}
}

func (q *paneQueue) free(panes []pane) {
	dropFolds(panes)
	for _, p := range panes {
		p.own.Close()
		q.bytes -= p.own.bytes
	}
	clear(panes)
}

// read merges all panes as if they were of the window w.
func (q *paneQueue) read(w windows.Window) (*state.Merge, error) {
	if len(q.panes) > fewPanes {
		if err := q.foldFront(); err != nil {
			return nil, err
		}
		if err := q.foldBack(); err != nil {
			return nil, err
		}
	}
	return mergePanes(q.panes, w), nil
}

// widestRuns ranges over the fewest runs that have all panes, each with the index of its first. No fold may reach past the panes.
func widestRuns(panes []pane) iter.Seq2[int, sizedRun] {
	return func(yield func(int, sizedRun) bool) {
		for at := 0; at < len(panes); {
			run, span := panes[at].own, max(panes[at].span, 1)
			if span > 1 {
				run = panes[at].fold
			}
			if !yield(at, run) {
				return
			}
			at += span
		}
	}
}

// mergePanes yields equal keys in the order of their panes.
func mergePanes(panes []pane, w windows.Window) *state.Merge {
	stamp := w.AppendKey(make([]byte, 0, windows.KeyBytes))
	views := make([]*state.Run, 0, 2*fewPanes)
	for _, run := range widestRuns(panes) {
		views = append(views, run.View(stamp))
	}
	return state.NewMerge(views, nil)
}

func (q *paneQueue) fold(panes []pane) (sizedRun, error) {
	return q.write(mergePanes(panes, panes[0].Window), q.merger.fold)
}

// foldFront gives the first pane a span. Each span in the front ends where another starts, or the back does.
func (q *paneQueue) foldFront() error {
	for q.front > 0 && q.panes[0].span == 0 {
		loose := q.panes[:q.front]
		if n := slices.IndexFunc(loose, func(p pane) bool { return p.span > 0 }); n >= 0 {
			loose = loose[:n]
		}
		if err := q.foldSuffixes(loose); err != nil {
			return err
		}
	}
	return nil
}

func (q *paneQueue) foldSuffixes(panes []pane) error {
	last := &panes[len(panes)-1]
	last.span = 1
	lacking := last.own.bytes
	for i := len(panes) - 2; i >= 0; i-- {
		lacking -= panes[i].own.bytes
		if lacking > 0 {
			continue
		}
		run, err := q.fold(panes[i:])
		if err != nil {
			return err
		}
		panes[i].fold, panes[i].span, lacking = run, len(panes)-i, run.bytes
	}
	return nil
}

// foldBack leaves each run of the back larger than all later ones together.
func (q *paneQueue) foldBack() error {
	from := q.front + outweighed(q.panes[q.front:])
	panes := q.panes[from:]
	if len(panes) == 0 {
		return nil
	}
	run, err := q.fold(panes)
	if err != nil {
		return err
	}
	if q.growing {
		whole := pane{Window: panes[0].Window, own: run}
		q.free(panes)
		q.panes, q.bytes = append(q.panes[:from], whole), q.bytes+run.bytes
		return nil
	}
	for at := range widestRuns(panes) {
		panes[at].dropFold()
	}
	panes[0].fold, panes[0].span = run, len(panes)
	return nil
}

// outweighed returns the index of the first run that is no larger than all later ones together, or else the number of panes.
func outweighed(panes []pane) int {
	var later int64
	for _, run := range widestRuns(panes) {
		later += run.bytes
	}
	for at, run := range widestRuns(panes) {
		later -= run.bytes
		if later >= run.bytes {
			return at
		}
	}
	return len(panes)
}
