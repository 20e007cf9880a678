package ops

import (
	"cmp"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// In sessions, an entry's key is the group and then its pane's end, and its first two calls
// are min and max, which give the times of its first and its last record.
const paneSuffixBytes = record.InstantBytes

// InSessions reports whether the groups are sessions, whose keys end in their pane.
func (a *Aggregate) InSessions() bool {
	return a.Prefix.ByPane && a.Prefix.Scheme.Kind == windows.Sessions
}

// sessions is the Operator for sessions. Its store has the entries that have come since the last watermark, which
// moves them into the open sessions, and puts in their place those that it ends. A batch needs only the store.
type sessions struct {
	wholeWindows
	aggregate *Aggregate
	open      *openSessions
}

func (s *sessions) Table() *state.Keyed { return s.open.table }

// Unload leaves all of the state to Save.
func (s *sessions) Unload() error {
	return state.Guard(func() error {
		defer s.open.table.Close()
		return s.open.close(record.Latest, s.Store)
	})
}

func (s *sessions) Close() {
	s.Store.Close()
	s.open.table.Close()
}

// An Aggregate in sessions starts with these calls: the min and the max of the event time.
const (
	SessionStart = iota
	SessionEnd
)

// time returns the result of one of those.
func (r *groupReader) time(call int) record.Instant {
	t, _ := r.accumulators[call].Result(0) // min and max cannot fail
	return t.Instant()
}

// session is the one being gathered.
type session struct {
	group       []byte
	first, last record.Instant
	// entries are keyed by a blank window and the group, so that those of all panes merge.
	entries *state.Store
}

func (s *sessions) Advance(to Frontier, env *expr.Env, emit Emit) error {
	err := state.Guard(func() error {
		if !to.Ends() {
			if err := s.open.schedule(s.Drain(nil)); err != nil {
				return err
			}
		}
		return s.open.close(to.Watermark, s.Store)
	})
	defer s.Store.Close()
	if err != nil || emit == nil {
		return err
	}
	return s.aggregate.emitSessions(s.Drain(nil), s.host, env, emit)
}

// emitSessions walks each group's panes in order, and joins those less than a gap apart.
func (a *Aggregate) emitSessions(in *state.Merge, host Host, env *expr.Env, emit Emit) (failure error) {
	gap := a.Prefix.Scheme.Gap()
	panes := groupReader{in: in, accumulators: a.newAccumulators()}
	whole := groupReader{accumulators: a.newAccumulators()}
	going := true
	var current session
	finish := func() {
		whole.in = current.entries.Drain(nil)
		if going && failure == nil {
			w := windows.Window{Start: current.first, End: current.last + gap}
			a.emitGroups(&whole, env, func(key []byte) bool {
				w.AppendKey(key[:0])
				going = emit(key)
				return going
			})
		}
		failure = cmp.Or(failure, whole.in.Err())
		current.entries.Close()
		current.entries = nil
	}
	var blank []byte
	for going && failure == nil && panes.nextGroup() {
		group := panes.group[:len(panes.group)-paneSuffixBytes]
		first, last := panes.time(SessionStart), panes.time(SessionEnd)
		if current.entries != nil && (string(current.group) != string(group) || first >= current.last+gap) {
			finish()
		}
		if current.entries == nil {
			current = session{append(current.group[:0], group...), first, last, host.newStore(a)}
		}
		current.last = max(current.last, last)
		blank = append(windows.Window{}.AppendKey(blank[:0]), group...)
		out := state.NewWriter(host.BlockBytes, func(b state.Block) { failure = cmp.Or(failure, current.entries.Add(0, []state.Block{b})) })
		panes.copyGroup(blank, out)
		out.Flush()
	}
	failure = cmp.Or(failure, panes.in.Err())
	if current.entries != nil {
		finish()
	}
	return failure
}
