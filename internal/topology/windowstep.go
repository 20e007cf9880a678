package topology

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/windows"
)

func windowStep() Step {
	return Step{Name: "window", form: aValue(), Example: "1m",
		Doc: "Makes later reduce steps work by window. The value is a size, a mapping, or `none`, which ends windowing and " +
			"makes the window's fields ordinary ones. A later `window` times each row just before its `window_end`.",
		Keys: []Key{
			{Name: "size", Doc: "The windows' length, such as `30s`, `5m`, `1h`, `1d`, `1w` (from Monday) or `1mo`."},
			{Name: "every", Doc: "Starts a window at each such step, so that they overlap."},
			{Name: "grow", Doc: "Gives the window so far at each such step."},
			{Name: "gap", Doc: "In place of `size`: a session for each key, of records less than the gap apart. The next reduce step must be `aggregate`, whose `by` is the key."},
			{Name: "zone", Default: "UTC", Doc: "The zone whose clock and calendar the windows follow."},
		},
		transform: func(l *loader, s stepValue, rows *layout) {
			rows.settleWindow(l, "another `window` comes first")
			if s.node.Kind == yaml.ScalarNode && s.node.Value == "none" {
				rows.endWindow()
				return
			}
			if s.keys == nil {
				s.keys = map[string]*yaml.Node{"size": s.node}
			}
			scheme := l.scheme(s)
			if scheme == nil {
				scheme, _ = windows.NewTumbling(windows.Length{Duration: 1}, nil) // stands in, so that later steps are checked
			}
			rows.startWindow(l, scheme, s.node)
		}}
}

// scheme returns nil after a mistake.
func (l *loader) scheme(s stepValue) (scheme *windows.Scheme) {
	known := len(l.mistakes)
	size, sized := l.length(s.keys["size"])
	every, hops := l.length(s.keys["every"])
	grow, grows := l.length(s.keys["grow"])
	gap, gapped := l.length(s.keys["gap"])
	zone := l.zone(s.keys["zone"])
	var err error
	switch {
	case s.faulty || len(l.mistakes) > known:
	case gapped && len(s.keys) == 1:
		scheme, err = windows.NewSessions(gap)
	case gapped || !sized || hops && grows:
		err = errors.New("a window has a size, perhaps with a zone and one of every and grow; or it has a gap alone")
	case hops:
		scheme, err = windows.NewHopping(size, every, zone)
	case grows:
		scheme, err = windows.NewGrowing(size, grow, zone)
	default:
		scheme, err = windows.NewTumbling(size, zone)
	}
	l.check(s.node, err)
	return scheme
}

func (rows *layout) startWindow(l *loader, scheme *windows.Scheme, at *yaml.Node) {
	if rows.order.Windowed() {
		rows.time = timeBefore(rows.chain, rows.order.End)
	}
	if rows.time == nil {
		l.fail(at, "rows have no time after a reduce step with no window; put the `window` before that step")
		rows.time = timeBefore(rows.chain, rows.chain.slot())
	}
	rows.window = &steps.Window{Scheme: scheme, Time: rows.time(true), Start: rows.chain.slot(), End: rows.chain.slot(),
		ByPane: scheme.Kind != windows.Tumbling}
	rows.chain.add(rows.window.Step)
	rows.remove(windowStart, windowEnd)
	rows.within.Start, rows.within.End, rows.within.Scheme = rows.window.Start, rows.window.End, scheme
	rows.order, rows.windowNode, rows.showWindow = rows.within, at, true
	l.plan.Windows = append(l.plan.Windows, scheme)
}

func (rows *layout) endWindow() {
	var fields []record.Column
	for _, field := range rows.header() {
		if field.Name != rows.label && rows.showWindow && rows.column(field.Name) == nil {
			fields = append(fields, field)
		}
	}
	rows.leading = slices.Concat(fields, rows.leading)
	rows.within.Start, rows.within.End, rows.window = record.NoSlot, record.NoSlot, nil
}

// timeBefore returns a layout's way to get the time just before the one in end.
func timeBefore(c *chain, end record.Slot) func(bool) record.Slot {
	slot := record.NoSlot
	return func(bool) record.Slot {
		if slot == record.NoSlot {
			slot = c.compute(func(env *expr.Env) record.Value { return record.TimeOf(env.Slots[end].Instant() - 1) })
		}
		return slot
	}
}

// needWholeWindows makes this chain's window step give each row its windows, not its pane.
func (rows *layout) needWholeWindows() error {
	if rows.window == nil {
		return nil
	}
	if rows.window.Scheme.Kind == windows.Sessions {
		return errors.New("a session's start and end are known only after its `aggregate`")
	}
	rows.window.ByPane = false
	return nil
}

// settleWindow is called where no aggregate takes up this chain's window step. instead says what does.
func (rows *layout) settleWindow(l *loader, instead string) {
	if rows.needWholeWindows() != nil {
		l.fail(rows.windowNode, "a window with a gap needs `aggregate` as the next reduce step, but %s", instead)
	}
}
