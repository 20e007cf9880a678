package topology

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/expr"
)

// sideKeys returns the keys with which `nest` and `join` name one of their inputs.
func sideKeys() []Key {
	return []Key{
		{Name: "input", Required: true, Doc: "The input's name."},
		{Name: "key", Required: true, form: listOf(aValue()), Doc: "The field that holds the key."},
	}
}

// twoInputs returns the rows of the inputs that a step brings together, or nils after a mistake in their names.
func (l *loader) twoInputs(s stepValue, r *reduction, step, firstName, secondName string, first, second map[string]*yaml.Node) (_, _ *layout) {
	a, b := l.inputNamed(first["input"], r), l.inputNamed(second["input"], r)
	switch {
	case a == nil || b == nil:
	case a == b || len(r.all) != 2:
		l.fail(s.node, "%s brings exactly two inputs together, one as %s and the other as %s", step, firstName, secondName)
	default:
		if parts := len(items(first["key"])); first["key"] != nil && second["key"] != nil && (parts == 0 || parts != len(items(second["key"]))) {
			l.fail(s.node, "the keys of %s and %s must have the same number of fields, and at least one", firstName, secondName)
		}
		return a, b
	}
	r.out.broken = true
	return nil, nil
}

// inputNamed returns the rows of the input that n names, or nil after a mistake.
func (l *loader) inputNamed(n *yaml.Node, r *reduction) *layout {
	name, ok := l.scalar(n)
	i := slices.IndexFunc(r.all, func(rows *layout) bool { return rows.input == name })
	switch {
	case !ok:
	case r.in.input == "":
		l.fail(n, "inputs can be told apart only in the first reduce step of a job with `inputs`")
	case i < 0:
		l.failUnknown(n, "input", name, "", l.plan.InputNames())
	default:
		return r.all[i]
	}
	return nil
}

// key compiles the parts of a key.
func (l *loader) key(n *yaml.Node, rows *layout) (parts []expr.Eval) {
	for _, part := range items(n) {
		parts = append(parts, l.expression(part, &scope{rows: rows}))
	}
	return parts
}
