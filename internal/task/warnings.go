package task

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// didYouMean prefers a field of the very name that lies inside another.
func didYouMean(name string, known []string) string {
	if i := slices.IndexFunc(known, func(path string) bool { return strings.HasSuffix(path, "."+name) }); i >= 0 {
		return fmt.Sprintf("; did you mean %q?", known[i])
	}
	return hint.DidYouMean(name, known)
}

func noSuchField(of string, field record.Field, known []string) string {
	name := field.Name()
	return fmt.Sprintf(`no record%s had the field %q%s (a text constant is written '%q')`, of, name, didYouMean(name, known), name)
}

// lacking returns what is known of an input's fields, if it has had records and none met the need.
func (t *tally) lacking(g *dataflow.Graph, n plan.InputNeed) *wire.Fields {
	fields := &t.fields[n.Input]
	if len(fields.Met) != len(g.Inputs[n.Input].Options.Projection.Fields) || slices.ContainsFunc(n.Need, func(field int) bool { return fields.Met[field] }) {
		return nil
	}
	return fields
}

func (t *tally) warnings(g *dataflow.Graph) (warnings []string) {
	for i, in := range g.Inputs {
		fields, of := t.fields[i], ""
		if len(fields.Met) != len(in.Options.Projection.Fields) {
			continue
		}
		if in.Name != "" {
			of = " of " + in.Name
		}
		for _, field := range in.Options.Projection.Unmet(func(field int) bool { return fields.Met[field] }) {
			warnings = append(warnings, noSuchField(of, field, fields.Names))
		}
	}
	for _, sides := range g.Program.Tables.SharedNeeds {
		left, right := t.lacking(g, sides[0]), t.lacking(g, sides[1])
		if left == nil || right == nil {
			continue
		}
		warning := noSuchField(" of either input", g.Inputs[sides[0].Input].Options.Projection.Fields[sides[0].Need[0]], slices.Concat(left.Names, right.Names))
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	for i, kinds := range t.kinds {
		if kinds == wire.Numbers|wire.Texts {
			warnings = append(warnings, g.Program.Tables.Comparisons[i]+" met both numbers and text, and all text comes after all numbers; "+
				"number(x), or `nulls` or `types` under `input`, makes them one kind")
		}
	}
	return warnings
}
