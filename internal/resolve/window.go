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

// StartWindow adds the node of a step that assigns the rows to windows.
func (rows *Rows) StartWindow(s *Step, window plan.Window) {
	rows.refuseSessions("another `window` comes first")
	if rows.order.Windowed() {
		rows.timeBefore(rows.order.End)
	}
	if rows.time == nil {
		s.Fail(s.At, "rows have no time after a reduce step with no window; put the `window` before that step")
		rows.timeBefore(rows.NewSlot())
	}
	time := expr.Slot(rows.time(rows, true))
	rows.remove(windowStart, windowEnd)
	rows.prefix.Start, rows.prefix.End, rows.prefix.Window = rows.NewSlot(), rows.NewSlot(), indexIn(&s.out.Windows, window)
	rows.order, rows.showWindow = rows.prefix, true
	if window.Kind == windows.Sessions {
		rows.sessionsAt = &s.At
	}
	prefix := rows.prefix
	prefix.Output = record.NoSlot
	rows.add(plan.Node{Role: plan.Map, Kind: s.Kind, Args: plan.Args{"time": plan.Values(time)}, Prefix: &prefix})
}

// EndWindow makes the window's fields ordinary ones.
func (rows *Rows) EndWindow() {
	rows.refuseSessions("another `window` comes first")
	rows.windowToColumns()
	rows.prefix.Start, rows.prefix.End = record.NoSlot, record.NoSlot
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

// refuseSessions reports a window with a gap that no `aggregate` follows. instead says what does.
func (rows *Rows) refuseSessions(instead string) {
	if rows.sessionsAt != nil {
		rows.resolver.Fail(*rows.sessionsAt, "a window with a gap needs `aggregate` as the next reduce step, but %s", instead)
		rows.sessionsAt = nil
	}
}
