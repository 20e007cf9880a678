package steps

import (
	"cmp"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

// sideKeys returns the keys with which `nest` and `join` name one of their inputs. The first side may be the rows so far.
func sideKeys(first bool) []plan.Param {
	return []plan.Param{
		{Name: "input", Required: !first, Doc: "The input's name."},
		{Name: "key", Required: true, Type: plan.Expressions, Doc: "The field that holds the key."},
	}
}

// watchMatches returns the argument with the check of a step that matches the keys of two sides.
func watchMatches(s *resolve.Step, r *resolve.Reduction, left, right *resolve.Rows) plan.Arg {
	return watch(r.In, plan.Check{Kind: plan.Matching, Place: s.Kind, Values: [2]string{cmp.Or(left.Name, "the rows so far"), right.Name}})
}
