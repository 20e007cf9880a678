package ops

import (
	"cmp"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// panes is the Operator for windows that overlap. Entries come keyed by pane. A pane leaves the store
// when its first window closes, and is kept until its last one has.
type panes struct {
	wholeWindows
	scheme *windows.Scheme
	// closed are the panes that windows yet to be emitted still need, in order.
	closed []pane
	// done is the end of the last window emitted.
	done record.Instant
}

type pane struct {
	windows.Window
	run *state.Run
}

func (p *panes) Advance(watermark record.Instant, env *expr.Env, emit Emit) error {
	for going := true; going; {
		w, found, err := p.nextWindow()
		if err != nil || !found || w.End > watermark {
			return err
		}
		if err := p.closePanes(w.End); err != nil {
			return err
		}
		if emit != nil {
			err := p.emit(p.view(w), env, func(key []byte) bool {
				going = emit(key)
				return going
			})
			if err != nil {
				return err
			}
		}
		p.done = w.End
		p.dropBefore(p.scheme.After(w).Start)
	}
	return nil
}

// nextWindow returns the first window after done that holds any entry.
func (p *panes) nextWindow() (w windows.Window, found bool, err error) {
	if len(p.closed) > 0 {
		return p.scheme.First(p.done), true, nil
	}
	open := p.Drain(nil)
	if !open.Valid() {
		return w, false, open.Err()
	}
	return p.scheme.First(windows.FromKey(open.Key()).Start), true, nil
}

// closePanes takes the panes that end by the given time out of the store.
func (p *panes) closePanes(end record.Instant) error {
	for {
		open := p.Drain(windows.ClosedBelow(end))
		if !open.Valid() {
			return open.Err()
		}
		w := windows.FromKey(open.Key())
		run, err := p.fold(p.Drain(windows.ClosedBelow(w.End)))
		p.closed = append(p.closed, pane{w, run})
		if err != nil {
			return err
		}
		if p.scheme.Kind == windows.Growing && len(p.closed) > 1 {
			// Growing windows never part with one pane alone, so theirs can be one.
			first := p.closed[0].Window
			run, err = p.fold(p.view(first))
			p.dropBefore(record.Latest)
			p.closed = append(p.closed, pane{first, run})
			if err != nil {
				return err
			}
		}
	}
}

func (p *panes) fold(in *state.Merge) (*state.Run, error) {
	run := state.NewRun(p.host.Memory)
	err := run.Write(p.host.BlockBytes, func(out *state.Writer) { p.merger.fold(in, out) })
	return run, cmp.Or(in.Err(), err)
}

// view merges the closed panes as if all were of the window w.
func (p *panes) view(w windows.Window) *state.Merge {
	stamp := w.AppendKey(nil)
	views := make([]*state.Run, len(p.closed))
	for i, closed := range p.closed {
		views[i] = closed.run.View(stamp)
	}
	return state.NewMerge(views, nil)
}

func (p *panes) dropBefore(start record.Instant) {
	for len(p.closed) > 0 && p.closed[0].Start < start {
		p.closed[0].run.Close()
		p.closed = p.closed[1:]
	}
}

func (p *panes) Save(out *state.Writer) error {
	for _, closed := range p.closed {
		in := state.NewMerge([]*state.Run{closed.run.View(nil)}, nil)
		state.Copy(in, out)
		if in.Err() != nil {
			return in.Err()
		}
	}
	return p.wholeWindows.Save(out)
}

func (p *panes) Bytes() int64 {
	total := p.Store.Bytes()
	for _, closed := range p.closed {
		total += closed.run.Bytes()
	}
	return total
}

func (p *panes) Close() {
	p.dropBefore(record.Latest)
	p.Store.Close()
}
