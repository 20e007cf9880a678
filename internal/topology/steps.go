package topology

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/plan"
)

// steps reads a list of steps, which have no inputs yet. shared is false for an input's own.
func (l *loader) steps(n *yaml.Node, shared bool) (steps []plan.Step) {
	if isNothing(n) {
		return nil
	}
	for i, item := range items(n) {
		if i == maxSteps {
			l.fail(item, "a job can have at most %d steps", maxSteps)
			break
		}
		var step plan.Step
		if kind, value := l.kindOf(item); kind != nil {
			step = l.step(kind, value)
			if !l.admit(item, kind, shared) {
				step = plan.Step{}
			}
		}
		steps = append(steps, step)
	}
	return steps
}

// admit reports whether a step may stand where it does.
func (l *loader) admit(item *yaml.Node, kind *plan.Signature, shared bool) bool {
	switch {
	case !shared && !kind.OwnInput:
		l.fail(item, "%s cannot be one of an input's own steps; move it to the job's steps", kind.Name)
		return false
	case kind.Reduces && l.stages == plan.MaxStages:
		l.fail(item, "a job can have at most %d reduce steps", plan.MaxStages)
		return false
	case kind.Reduces:
		l.stages++
	}
	return true
}

// kindOf returns a step's kind and its value, or nils after a mistake.
func (l *loader) kindOf(item *yaml.Node) (*plan.Signature, *yaml.Node) {
	if item.Kind != yaml.MappingNode || len(item.Content) == 0 {
		l.fail(item, "a step is a name with its value, such as `filter: status < 400`")
		return nil, nil
	}
	key, value := item.Content[0], item.Content[1]
	i := slices.IndexFunc(l.kinds, func(s plan.Signature) bool { return s.Name == key.Value })
	blank := len(value.Content) == 0 && (value.Kind != yaml.ScalarNode || isNothing(value))
	switch {
	case i < 0:
		var names []string
		for _, s := range l.kinds {
			names = append(names, s.Name)
		}
		l.failUnknown(key, "step", key.Value, "", names)
	case len(item.Content) > 2:
		l.failBeside(item.Content[2], &l.kinds[i])
	case blank && !l.mangled[value] && !l.kinds[i].MayBeEmpty:
		l.fail(key, "%s needs a value, as in `%[1]s: %s`", key.Value, l.kinds[i].Example)
	default:
		return &l.kinds[i], value
	}
	return nil, nil
}

// failBeside reports a key that stands beside a step's name.
func (l *loader) failBeside(extra *yaml.Node, kind *plan.Signature) {
	advice := whatToWrite(folded(extra.Value))
	if advice == "" || slices.ContainsFunc(kind.Keys, func(key plan.Param) bool { return key.Name == extra.Value }) {
		advice = "indent it if it belongs to that step, or start a new step with `- `"
	}
	l.fail(extra, "%q stands beside %q; %s", extra.Value, kind.Name, advice)
}

func (l *loader) step(kind *plan.Signature, value *yaml.Node) plan.Step {
	step := plan.Step{Kind: kind.Name, At: pos(value),
		Text: kind.Name + " " + flow(value, func(n *yaml.Node) string { return strings.Join(strings.Fields(n.Value), " ") })}
	if kind.Value != nil && (kind.Keys == nil || value.Kind != yaml.MappingNode) {
		step.Args = plan.Args{plan.Bare: l.arg(kind.Value, value)}
	} else {
		step.Args, step.Faulty = l.args(value, kind.Name, kind.Keys)
	}
	return step
}
