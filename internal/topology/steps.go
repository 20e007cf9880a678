package topology

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/reducers"
	"github.com/riffle/riffle/internal/windows"
)

// Step describes one kind of step, for checks, help and the reference.
type Step struct {
	Name string
	// Example is a value for it.
	Example, Doc string
	// Keys are those of its value, if that is a mapping with fixed keys.
	Keys []Key
	// form is that of a value that is no such mapping.
	form *form

	// A map step has transform, which changes rows. A reduce step has reduce.
	transform func(l *loader, s stepValue, rows *layout)
	reduce    func(l *loader, s stepValue, r *reduction) reducers.Reducer
	// ownInput is set if it may stand among an input's own steps.
	ownInput bool
}

// Reduces reports whether it is a reduce step.
func (s Step) Reduces() bool { return s.reduce != nil }

// stepValue is one use of a step.
type stepValue struct {
	node *yaml.Node
	// keys has the values of Step.Keys.
	keys map[string]*yaml.Node
	// faulty is set if a mistake was found in the keys themselves, so that one may be absent by accident.
	faulty bool
}

// Steps returns all kinds of step.
func Steps() []Step {
	return []Step{
		filterStep(), setStep(), selectStep(), explodeStep(), bloomStep(), countersStep(), lookupStep(), partitionStep(), binStep(), windowStep(), mapStep(),
		aggregateStep(), topStep(), distinctStep(), sortStep(), shuffleStep(), nestStep(), joinStep(), reduceStep(),
	}
}

// steps applies a list of steps to the rows of some inputs, and returns what becomes of them.
// shared is false for an input's own steps.
func (l *loader) steps(n *yaml.Node, all []*layout, shared bool) []*layout {
	if isNothing(n) {
		return all
	}
	kinds := Steps()
	for i, item := range items(n) {
		if i == maxSteps {
			l.fail(item, "a job can have at most %d steps", maxSteps)
			break
		}
		kind, value, ok := l.step(item, kinds)
		if ok && !shared && !kind.ownInput {
			l.fail(item, "%s cannot be one of an input's own steps; move it to the job's steps", kind.Name)
			ok = false
		}
		if ok && kind.Reduces() && len(l.plan.Stages) == maxStages {
			l.fail(item, "a job can have at most %d reduce steps", maxStages)
			ok = false
		}
		if !ok {
			for _, rows := range all {
				rows.broken = true
			}
			continue
		}
		description := kind.Name + " " + flow(value.node, func(n *yaml.Node) string { return strings.Join(strings.Fields(n.Value), " ") })
		if kind.Reduces() {
			all = []*layout{l.reduce(kind, value, all, description)}
			continue
		}
		for _, rows := range all {
			rows.chain.Steps = append(rows.chain.Steps, description)
			kind.transform(l, value, rows)
		}
	}
	return all
}

func (l *loader) step(item *yaml.Node, kinds []Step) (kind Step, value stepValue, ok bool) {
	if item.Kind != yaml.MappingNode || len(item.Content) == 0 {
		l.fail(item, "a step is a name with its value, such as `filter: status < 400`")
		return kind, value, false
	}
	key := item.Content[0]
	i := slices.IndexFunc(kinds, func(s Step) bool { return s.Name == key.Value })
	if i < 0 {
		var names []string
		for _, s := range kinds {
			names = append(names, s.Name)
		}
		l.failUnknown(key, "step", key.Value, "", names)
		return kind, value, false
	}
	kind, value.node = kinds[i], item.Content[1]
	if len(item.Content) > 2 {
		extra := item.Content[2]
		l.fail(extra, "%q stands beside %q; indent it if it belongs to that step, or start a new step with `- `", extra.Value, kind.Name)
		return kind, value, false
	}
	blank := len(value.node.Content) == 0 && (value.node.Kind != yaml.ScalarNode || isNothing(value.node))
	if blank && !l.mangled[value.node] && kind.Name != "shuffle" {
		l.fail(key, "%s needs a value, as in `%s: %s`", kind.Name, kind.Name, kind.Example)
		return kind, value, false
	}
	if kind.Keys != nil && (kind.form == nil || value.node.Kind == yaml.MappingNode) {
		sound := len(l.mistakes)
		value.keys = l.settings(value.node, kind.Name, kind.Keys)
		value.faulty = len(l.mistakes) > sound
	}
	return kind, value, true
}

// reduction is the making of one reduce step's reducer for the rows of one input.
type reduction struct {
	// all are the rows of every input, and in those of this one.
	all []*layout
	in  *layout
	// out starts with no fields, in a new chain.
	out *layout
	// within is set by the step to its reducer's Within, which is filled in later: reading a
	// window's fields rules out panes, and any input's expressions may do that.
	within *reducers.Within
}

// reduce ends the chains of all inputs in a reduce step, and starts the next stage.
// Each input gets a reducer of its own to combine with, since their slots differ. All are alike
// in their entries, so the stage folds and emits with the first.
func (l *loader) reduce(kind Step, value stepValue, all []*layout, description string) *layout {
	var made []*reduction
	for _, in := range all {
		if in.within.Windowed() && in.within.Scheme.Kind == windows.Sessions {
			if in.window == nil {
				l.fail(value.node, "each session is a window of its own, so %s needs a new `window` step before it, such as `window: none`", kind.Name)
			} else if kind.Name != "aggregate" {
				in.settleWindow(l, "the next is "+kind.Name)
			}
		}
		r := &reduction{all: all, in: in, out: l.nextLayout(in)}
		in.chain.Feeds = kind.reduce(l, value, r)
		in.chain.Steps = append(in.chain.Steps, "combine for "+kind.Name)
		made = append(made, r)
	}
	byPane := !slices.ContainsFunc(all, func(in *layout) bool { return in.window == nil || !in.window.ByPane })
	for _, r := range made {
		*r.within = r.in.within
		if r.in.window != nil {
			// Later steps still ask this layout for fields, and must not undo the choice.
			r.within.ByPane, r.in.window.ByPane, r.in.window = byPane, byPane, nil
		}
	}
	first, out := made[0], made[0].out
	out.chain.Steps = []string{description}
	l.plan.Stages = append(l.plan.Stages,
		&Stage{Reducer: first.in.chain.Feeds, In: *first.within, Out: out.within, Row: out.emitted, Chain: out.chain.Chain})
	return out
}

// nextLayout returns the layout of a reduce step's rows before it has given them any field.
func (l *loader) nextLayout(in *layout) *layout {
	out := &layout{chain: l.newChain(), options: in.options, within: reducers.Nowhere(), broken: in.broken,
		label: in.label, outputs: in.outputs, showWindow: true}
	if in.label != "" {
		out.within.Output = out.chain.slot()
	}
	if in.within.Windowed() {
		out.within.Start, out.within.End, out.within.Scheme = out.chain.slot(), out.chain.slot(), in.within.Scheme
		out.time = timeBefore(out.chain, out.within.End)
	}
	out.order = out.within
	return out
}
