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

// sessions is the Operator for sessions. Advance walks each group's panes in order, joins those less
// than a gap apart, emits the sessions that are over, and puts the others back as one pane each.
type sessions struct {
	wholeWindows
	aggregate *Aggregate
	// nextEnd is a time before which no session ends, if known is set. Records yet to come are not
	// behind the last watermark, so their sessions end at least a gap after it.
	nextEnd record.Instant
	known   bool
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
	// key is that of its first pane.
	key         []byte
	first, last record.Instant
	// entries are keyed by a blank window and the group, so that those of all panes merge.
	entries *state.Store
}

func (s *sessions) Advance(watermark record.Instant, env *expr.Env, emit Emit) error {
	if s.known && watermark < s.nextEnd {
		return nil
	}
	gap := s.aggregate.Prefix.Scheme.Gap()
	s.nextEnd, s.known = watermark+min(gap, record.Latest-max(watermark, 0)), true

	all := s.Store
	defer all.Close()
	s.Store = s.host.newStore(s.merger)
	var failure error
	open := state.NewWriter(s.host.BlockBytes, func(b state.Block) { failure = cmp.Or(failure, s.Add(fromItself, []state.Block{b})) })
	panes := groupReader{in: all.Drain(nil), accumulators: s.aggregate.newAccumulators()}
	whole := groupReader{accumulators: s.aggregate.newAccumulators()}
	going := true
	var current session
	finish := func() {
		whole.in = current.entries.Drain(nil)
		switch w := (windows.Window{Start: current.first, End: current.last + gap}); {
		case w.End > watermark:
			s.nextEnd = min(s.nextEnd, w.End)
			if whole.nextGroup() {
				whole.copyGroup(current.key, open)
			}
		case emit != nil:
			s.aggregate.emitGroups(&whole, env, func(key []byte) bool {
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
		if current.entries != nil && (string(current.key[:len(current.key)-paneSuffixBytes]) != string(group) || first >= current.last+gap) {
			finish()
		}
		if current.entries == nil {
			current = session{append(current.key[:0], panes.group...), first, last, s.host.newStore(s.merger)}
		}
		current.last = max(current.last, last)
		blank = append(windows.Window{}.AppendKey(blank[:0]), group...)
		out := state.NewWriter(s.host.BlockBytes, func(b state.Block) { failure = cmp.Or(failure, current.entries.Add(0, []state.Block{b})) })
		panes.copyGroup(blank, out)
		out.Flush()
	}
	failure = cmp.Or(failure, panes.in.Err())
	if current.entries != nil {
		if !going || failure != nil {
			emit = nil
		}
		finish()
	}
	open.Flush()
	return failure
}
