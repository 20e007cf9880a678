package ops

import (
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
	// closed has the panes that windows yet to be emitted still need. While it has any, next is the first such window.
	closed paneQueue
	next   windows.Window
	// window makes all changes to closed.
	window paneWindow
}

// paneWindow is the window at hand, as its panes enter and leave.
type paneWindow interface {
	// push folds the entries of the next pane.
	push(pane windows.Window, in *state.Merge) error
	emit(w windows.Window, env *expr.Env, emit Emit) error
	// dropBefore cannot fail if it drops all panes.
	dropBefore(start record.Instant) error
}

func newPanes(m merger, prefix *KeyPrefix, host Host) *panes {
	p := &panes{wholeWindows: newWholeWindows(m, prefix, host), scheme: prefix.Scheme, closed: newPaneQueue(m, prefix.Scheme, host)}
	p.window = mergedWindow{&p.closed, &p.wholeWindows}
	return p
}

func (p *panes) Advance(to Frontier, env *expr.Env, emit Emit) error {
	for going := true; going; {
		w, due, err := p.nextWindow(to.Watermark)
		if err != nil || !due {
			return err
		}
		if err := p.closePanes(w.End); err != nil {
			return err
		}
		if emit != nil {
			err := p.window.emit(w, env, func(key []byte) bool {
				going = emit(key)
				return going
			})
			if err != nil {
				return err
			}
		}
		p.next = p.scheme.After(w)
		if err := p.window.dropBefore(p.next.Start); err != nil {
			return err
		}
	}
	return nil
}

// nextWindow returns the first window that holds any entry, if a watermark has closed it.
func (p *panes) nextWindow(watermark record.Instant) (w windows.Window, due bool, err error) {
	if len(p.closed.panes) > 0 {
		return p.next, p.next.End <= watermark, nil
	}
	open := p.Drain(nil)
	if !open.Valid() {
		return w, false, open.Err()
	}
	first := windows.FromKey(open.Key())
	if first.End > watermark {
		return w, false, nil
	}
	w = p.scheme.First(first.Start)
	return w, w.End <= watermark, nil
}

// closePanes takes the panes that end by the given time out of the store.
func (p *panes) closePanes(end record.Instant) error {
	for {
		open := p.Drain(windows.ClosedBelow(end))
		if !open.Valid() {
			return open.Err()
		}
		w := windows.FromKey(open.Key())
		if w.End < end {
			open = p.Drain(windows.ClosedBelow(w.End))
		}
		if err := p.window.push(w, open); err != nil || w.End == end {
			return err
		}
	}
}

func (p *panes) Save(out *state.Writer) error {
	for i := range p.closed.panes {
		in := p.closed.panes[i].read()
		state.Copy(in, out)
		if in.Err() != nil {
			return in.Err()
		}
	}
	return p.wholeWindows.Save(out)
}

// Bytes leaves out what is derived from the panes, as Save does.
func (p *panes) Bytes() int64 { return p.Store.Bytes() + p.closed.bytes }

func (p *panes) Close() {
	_ = p.window.dropBefore(record.Latest) // that drops all
	p.Store.Close()
}

// mergedWindow is the paneWindow that suits any step: it merges the queue's few runs for each window.
type mergedWindow struct {
	closed *paneQueue
	whole  *wholeWindows
}

func (m mergedWindow) push(pane windows.Window, in *state.Merge) error {
	return m.closed.push(pane, in, m.whole.merger.fold)
}

func (m mergedWindow) emit(w windows.Window, env *expr.Env, emit Emit) error {
	in, err := m.closed.read(w)
	if err != nil {
		return err
	}
	return m.whole.emit(in, env, emit)
}

func (m mergedWindow) dropBefore(start record.Instant) error {
	m.closed.dropBefore(start)
	return nil
}
