package resolve

import (
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// The fields that a window gives its rows.
const (
	windowStart = "window_start"
	windowEnd   = "window_end"
)

// SessionUse says how a reduce step takes the records of sessions.
type SessionUse uint8

const (
	noSessions SessionUse = iota
	mergedSessions
	wholeSessions
)

// MergedSessions is the Kind.Sessions of a step whose operator joins the panes of a session.
func MergedSessions(plan.Args) SessionUse { return mergedSessions }

// WholeSessions is that of a step that gets each session's records at its end. Its argument "by" is their key.
func WholeSessions(plan.Args) SessionUse { return wholeSessions }

func (k *Kind) sessions(args plan.Args) SessionUse {
	if k.Sessions == nil {
		return noSessions
	}
	return k.Sessions(args)
}

// StartWindow adds the node of a step that assigns the rows to windows.
func (rows *Rows) StartWindow(s *Step, window plan.Window) {
	rows.refuseUnused("another `window` comes first")
	if rows.order.Windowed() && !rows.ownTime {
		rows.timeBefore(rows.order.End)
	}
	if rows.time == nil {
		s.Fail(s.At, "rows have no time after a reduce step with no window; put the `window` before that step, or give them one with a `time` step")
		rows.timeBefore(rows.NewSlot())
	}
	time := expr.Slot(rows.time(rows, true))
	rows.remove(windowStart, windowEnd)
	rows.prefix.Start, rows.prefix.End, rows.prefix.Window = rows.NewSlot(), rows.NewSlot(), indexIn(&s.out.Windows, window)
	rows.order, rows.showWindow, rows.reduced, rows.ownTime = rows.prefix, true, false, false
	if window.Kind == windows.Sessions {
		rows.sessionsAt = &s.At
	} else if window.Kind.Overlaps() {
		rows.identity = identity{}
	}
	prefix := rows.prefix
	prefix.Output = record.NoSlot
	rows.add(plan.Node{Role: plan.Map, Kind: plan.KindWindow, Args: plan.Args{"time": plan.Values(time)}, Prefix: &prefix})
}

// EndWindow makes the window's fields ordinary ones.
func (rows *Rows) EndWindow() {
	rows.refuseUnused("another `window` comes first")
	rows.windowToColumns()
	rows.prefix.Start, rows.prefix.End, rows.reduced = record.NoSlot, record.NoSlot, false
}

// Windowed reports whether the rows have a window.
func (rows *Rows) Windowed() bool { return rows.prefix.Windowed() }

// WantEmpty asks the next reduce step for empty windows. The argument is as plan.EmptyFor.
func (rows *Rows) WantEmpty(length plan.Arg) { rows.empty = &length }

// TakeEmpty returns what WantEmpty was given, or nil.
func (rows *Rows) TakeEmpty() (length *plan.Arg) {
	length, rows.empty = rows.empty, nil
	return length
}

// Times returns how the rows' input spells its times.
func (rows *Rows) Times() plan.TimeStyle { return rows.chain.Times }

// Retime adds the node of a `time` step.
func (rows *Rows) Retime(s *Step, args plan.Args) {
	if rows.prefix.Windowed() && !rows.reduced {
		s.Fail(s.At, "the rows have their windows already; put `time` before the `window`, or end that with `window: none`")
	}
	args[plan.TimeMatters] = plan.Arg{Flag: s.later.time}
	if s.later.time && !rows.fromLane && rows.pace == windows.ByArrival && rows.time != nil && !rows.timed {
		args[plan.MayBeLate] = plan.Arg{Text: "the watermark goes by when records were stored, so on live traffic a `time` more than `delay` before that " +
			"makes a row late; put `time` before the first reduce step, or under `input`"}
	}
	rows.EndWindow()
	if rows.time != nil && (rows.timed || !rows.fromLane) && rows.pace == windows.ByArrival {
		// The watermark goes by that time too.
		rows.time(rows, false)
	}
	slot := rows.NewSlot()
	args["to"] = plan.Writes(slot)
	rows.Add(plan.KindTime, args)
	rows.time = func(*Rows, bool) record.Slot { return slot }
	rows.since, rows.timed, rows.hasOrigin, rows.retimed, rows.ownTime = sinceOf(rows.time), true, false, true, true
}

// windowToColumns makes ordinary columns of the window's fields that the rows show.
func (rows *Rows) windowToColumns() {
	var fields []record.Column
	for _, field := range rows.header() {
		if field.Name != rows.label && rows.showWindow && rows.Column(field.Name) == nil {
			fields = append(fields, field)
		}
	}
	rows.Leading = slices.Concat(fields, rows.Leading)
}

// timeBefore times the rows just before the time in a slot.
func (rows *Rows) timeBefore(end record.Slot) {
	slot := rows.NewSlot()
	rows.time = func(rows *Rows, _ bool) record.Slot {
		return rows.Fill(slot, func() { rows.set(slot, &expr.Node{Op: expr.OpJustBefore, Args: []*expr.Node{expr.Slot(end)}}) })
	}
}

// Time returns the event time, which a record may lack, or nil if the rows have none.
func (rows *Rows) Time() *expr.Node {
	if rows.time == nil {
		return nil
	}
	return expr.Slot(rows.time(rows, false))
}

// InSessions reports whether the rows wait for a reduce step to make sessions of them.
func (rows *Rows) InSessions() bool { return rows.sessionsAt != nil }

// refuseUnused reports a window that needs a reduce step, and has none. instead says what follows it.
func (rows *Rows) refuseUnused(instead string) {
	if rows.sessionsAt != nil {
		rows.resolver.Fail(*rows.sessionsAt, "a window with a gap needs a reduce step with a `by` next, but %s", instead)
		rows.sessionsAt = nil
	}
	rows.refuseEmpty(instead)
}

func (rows *Rows) refuseEmpty(instead string) {
	if empty := rows.TakeEmpty(); empty != nil {
		rows.resolver.Fail(empty.At, "empty windows need `aggregate` as the next reduce step, but %s", instead)
	}
}
