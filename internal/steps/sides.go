package steps

import (
	"slices"

	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

// sideKeys returns the keys with which `nest` and `join` name one of their inputs.
func sideKeys() []plan.Param {
	return []plan.Param{
		{Name: "input", Required: true, Doc: "The input's name."},
		{Name: "key", Required: true, Type: plan.Expressions, Doc: "The field that holds the key."},
	}
}

// twoSides returns the rows that two arguments of a step name, or nils after a mistake in their names.
func twoSides(s *resolve.Step, r *resolve.Reduction, firstName, secondName string) (_, _ *resolve.Rows) {
	first, second := s.Args.Group(firstName), s.Args.Group(secondName)
	a, b := side(s, first, r), side(s, second, r)
	switch {
	case a == nil || b == nil:
	case a == b || len(r.All) != 2:
		s.Fail(s.At, "%s brings exactly two inputs together, one as %s and the other as %s", s.Kind, firstName, secondName)
	default:
		if parts := len(first["key"].Exprs); first.Has("key") && second.Has("key") && (parts == 0 || parts != len(second["key"].Exprs)) {
			s.Fail(s.At, "the keys of %s and %s must have the same number of fields, and at least one", firstName, secondName)
		}
		return a, b
	}
	r.Out.Broken = true
	return nil, nil
}

// watchMatches returns the argument with the check of a step that matches the keys of two sides.
func watchMatches(s *resolve.Step, r *resolve.Reduction, left, right *resolve.Rows) plan.Arg {
	return watch(r.In, plan.Check{Kind: plan.Matching, Place: s.Kind, Values: [2]string{left.Name, right.Name}})
}

// side returns the rows that a group of sideKeys names, or nil after a mistake.
func side(s *resolve.Step, keys plan.Args, r *resolve.Reduction) *resolve.Rows {
	name, ok := keys.Text("input")
	i := slices.IndexFunc(r.All, func(rows *resolve.Rows) bool { return rows.Name == name })
	switch {
	case !ok:
	case r.In.Name == "":
		s.Fail(keys["input"].At, "inputs can be told apart only in the first reduce step of a job with `inputs`")
	case i < 0:
		s.Fail(keys["input"].At, "unknown input %q%s", name, hint.OrChoices(name, s.InputNames()))
	default:
		return r.All[i]
	}
	return nil
}
