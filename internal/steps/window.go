package steps

import (
	"cmp"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
	"github.com/riffle/riffle/internal/times"
	"github.com/riffle/riffle/internal/windows"
)

func windowStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: plan.KindWindow, Value: &plan.Param{Type: plan.Text}, Example: "1m", OwnInput: true,
			Doc: "Makes later reduce steps work by window. The value is a size, a mapping, or `none`, which ends windowing and " +
				"makes the window's fields ordinary ones. A later `window` times each row just before its `window_end`.",
			Keys: []plan.Param{
				{Name: "size", Doc: "The windows' length, such as `30s`, `5m`, `1h`, `1d`, `1w` (from Monday) or `1mo`."},
				{Name: "every", Doc: "Starts a window at each such step, so that they overlap."},
				{Name: "grow", Doc: "Gives the window so far at each such step."},
				{Name: "gap", Doc: "In place of `size`: a session for each key, of records less than the gap apart. The next reduce step must be one that takes a `by`, which is the key. With none, all records have one key."},
				{Name: "offset", Doc: "Moves the windows' starts, so that with `5h` a day begins at five. It may be negative."},
				{Name: "empty", Default: "false", Doc: "`true` gives a [window with no records](state.md#empty-windows) a row too. A length such as `1h` does so for that long after a group's last window with a record."},
				{Name: "zone", Doc: "The zone whose clock and calendar the windows follow, and in which rows show them. By default, [the job's](values.md#zones)."},
			}},
		ResolveMap: func(s *resolve.Step, rows *resolve.Rows) {
			if s.Args[plan.Bare].Text == "none" {
				rows.EndWindow()
				return
			}
			window, ok := windowOf(s)
			if !ok {
				// This stands in, so that later steps are checked.
				window = plan.Window{Size: windows.Length{Duration: 1}}
			}
			rows.StartWindow(s, window)
			resolveEmpty(s, rows)
		},
		BuildReduce: buildWindowStage,
		InPlace:     func(b *Builder) bool { return !buildWindow(b).Repeats() },
		BuildMap:    func(b *Builder) ops.Step { return buildWindow(b).Step },
		BuildBulk:   func(b *Builder) ops.Step { return buildWindow(b).BulkStep },
	}
}

func buildWindow(b *Builder) *ops.Window {
	p := &b.Prefix
	return &ops.Window{Scheme: p.Scheme, Time: b.Args["time"].Exprs[0].Tree.Slot, Start: p.Start, End: p.End, ByPane: p.ByPane}
}

func resolveEmpty(s *resolve.Step, rows *resolve.Rows) {
	text, given := s.Args.Text("empty")
	if !given || strings.EqualFold(text, "false") {
		return
	}
	empty := plan.Arg{At: s.Args["empty"].At}
	if !strings.EqualFold(text, "true") {
		if length, err := windows.ParseLength(text); err != nil || length.IsZero() {
			s.Fail(empty.At, "empty is true, false or a length of time such as 1h, and %q is none", text)
		}
		empty.Text = text
	}
	if rows.InSessions() {
		s.Fail(empty.At, "a session always has a record, so none can be empty")
	} else {
		rows.WantEmpty(empty)
	}
}

// buildWindowStage builds what plan.FillWindows or plan.KeepSessions has added.
func buildWindowStage(b *Builder) ops.Reducer {
	sequence := b.sequence()
	sequence.Timed, sequence.Prefix = true, ops.NoPrefix()
	sequence.Prefix.Output = b.Prefix.Output
	if !b.Args.Has(plan.EmptyFor) {
		return &ops.SessionRecords{Sequence: sequence, By: b.Vectors("by"), Window: b.Prefix}
	}
	sequence.Time = b.Vector(&expr.Node{Op: expr.OpJustBefore, Args: []*expr.Node{expr.Slot(b.Prefix.End)}})
	aggregate := buildCalls(&Builder{Linker: b.Linker, Args: b.Args.Group("aggregate")})
	length, err := windows.ParseLength(cmp.Or(b.Args[plan.EmptyFor].Text, "0s"))
	b.Check(err)
	return &ops.EmptyWindows{Sequence: sequence, Aggregate: aggregate, Window: b.Prefix, For: length}
}

// windowOf reports false after a mistake.
func windowOf(s *resolve.Step) (w plan.Window, ok bool) {
	args := s.Args
	if args.Has(plan.Bare) {
		args = plan.Args{"size": args[plan.Bare]}
	}
	ok, lengths := !s.Faulty, map[string]windows.Length{}
	for name, arg := range args {
		var err error
		switch name {
		case "empty":
		case "zone":
			_, err = times.LoadZone(arg.Text)
		case "offset":
			w.Offset, err = windows.ParseDuration(arg.Text)
		default:
			lengths[name], err = windows.ParseLength(arg.Text)
		}
		ok = !arg.Broken && s.Check(arg.At, err) && ok
	}
	w.Size, w.Zone = lengths["size"], args["zone"].Text
	switch {
	case !ok:
		return w, false
	case args.Has("gap") && len(lengths) == 1:
		w.Kind, w.Size = windows.Sessions, lengths["gap"]
	case args.Has("gap") || !args.Has("size") || args.Has("every") && args.Has("grow"):
		s.Fail(s.At, "a window has a size, perhaps with one of every and grow; or it has a gap")
		return w, false
	case args.Has("every"):
		w.Kind, w.Slide = windows.Hopping, lengths["every"]
	case args.Has("grow"):
		w.Kind, w.Slide = windows.Growing, lengths["grow"]
	}
	scheme, err := w.Scheme()
	if err == nil && scheme.Kind == windows.Tumbling {
		w.Kind, w.Slide = windows.Tumbling, windows.Length{}
	}
	return w, s.Check(s.At, err)
}
