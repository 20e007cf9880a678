package task

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// maxHintNames bounds the field names that a tally keeps of each input.
const maxHintNames = 1000

// tally is a wire.Tally being added to.
type tally struct {
	wire.Totals
	counters []ops.Counter
	fields   []wire.Fields
	kinds    []wire.Kinds
	outputs  map[string]struct{}
	balance  uint64
	failure  string
	// rows is set once there are any that Totals do not show, and that may have been counted or routed.
	rows bool
}

func newTally(p *dataflow.Graph) tally {
	return tally{counters: make([]ops.Counter, len(p.Program.Tables.Counters)), fields: make([]wire.Fields, len(p.Inputs)),
		kinds: make([]wire.Kinds, len(p.Program.Tables.Comparisons)), outputs: map[string]struct{}{}}
}

func (t *tally) empty() bool {
	return t.Totals == wire.Totals{} && t.balance == 0 && t.failure == "" &&
		(!t.rows || len(t.counters)+len(t.kinds)+len(t.outputs) == 0)
}

func (t *tally) noteKinds(compared []expr.Kinds) {
	for i, met := range compared {
		if met.Has(record.Number) {
			t.kinds[i] |= wire.Numbers
		}
		if met.Has(record.Text) {
			t.kinds[i] |= wire.Texts
		}
	}
}

// noteOutput keeps one name past the limit, to show that there are too many.
func (t *tally) noteOutput(name string) {
	if _, known := t.outputs[name]; !known && !t.tooManyOutputs() {
		t.outputs[strings.Clone(name)] = struct{}{}
	}
}

func (t *tally) tooManyOutputs() bool { return len(t.outputs) > ops.MaxOutputs }

func (t *tally) noteNames(input int, names []string) {
	all := slices.Concat(t.fields[input].Names, names)
	slices.Sort(all)
	all = slices.Compact(all)
	t.fields[input].Names = all[:min(len(all), maxHintNames)]
}

// fail keeps the smallest cause, so that the order of merging does not show.
func (t *tally) fail(cause string) {
	if cause != "" && (t.failure == "" || cause < t.failure) {
		t.failure = cause
	}
}

func (t *tally) stored() *wire.Tally {
	out := &wire.Tally{Totals: t.Totals, Fields: t.fields, Kinds: t.kinds, Outputs: slices.Sorted(maps.Keys(t.outputs)),
		Balance: t.balance, Failure: t.failure}
	for i := range t.counters {
		out.Counters = append(out.Counters, t.counters[i].Counts())
	}
	return out
}

func (t *tally) merge(other *wire.Tally) error {
	if other == nil || len(other.Counters) != len(t.counters) || len(other.Fields) != len(t.fields) || len(other.Kinds) != len(t.kinds) {
		return fmt.Errorf("a tally does not fit its job: %w", wire.ErrDamaged)
	}
	t.Add(other.Totals)
	t.balance += other.Balance
	t.fail(other.Failure)
	for i, counts := range other.Counters {
		t.counters[i].Merge(counts)
	}
	for i, fields := range other.Fields {
		t.noteNames(i, fields.Names)
		if len(t.fields[i].Met) == 0 {
			t.fields[i].Met = slices.Clone(fields.Met)
		}
		for field := range min(len(fields.Met), len(t.fields[i].Met)) {
			t.fields[i].Met[field] = t.fields[i].Met[field] || fields.Met[field]
		}
	}
	for i, kinds := range other.Kinds {
		t.kinds[i] |= kinds
	}
	for _, name := range other.Outputs {
		t.noteOutput(name)
	}
	return nil
}

func (t *tally) summary(p *dataflow.Graph) *wire.Summary {
	counters := []byte{'{'}
	for i, name := range p.Program.Tables.Counters {
		if i > 0 {
			counters = append(counters, ',')
		}
		counters = t.counters[i].AppendJSON(append(record.AppendJSONString(counters, name), ':'))
	}
	return &wire.Summary{Totals: t.Totals, Counters: append(counters, '}'), Warnings: t.warnings(p), Error: t.failure}
}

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
func (t *tally) lacking(p *dataflow.Graph, n plan.InputNeed) *wire.Fields {
	fields := &t.fields[n.Input]
	if len(fields.Met) != len(p.Inputs[n.Input].Options.Projection.Fields) || slices.ContainsFunc(n.Need, func(field int) bool { return fields.Met[field] }) {
		return nil
	}
	return fields
}

func (t *tally) warnings(p *dataflow.Graph) (warnings []string) {
	for i, in := range p.Inputs {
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
	for _, sides := range p.Program.Tables.SharedNeeds {
		left, right := t.lacking(p, sides[0]), t.lacking(p, sides[1])
		if left == nil || right == nil {
			continue
		}
		warning := noSuchField(" of either input", p.Inputs[sides[0].Input].Options.Projection.Fields[sides[0].Need[0]], slices.Concat(left.Names, right.Names))
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	for i, kinds := range t.kinds {
		if kinds == wire.Numbers|wire.Texts {
			warnings = append(warnings, p.Program.Tables.Comparisons[i]+" met both numbers and text, and all text comes after all numbers; "+
				"number(x), or `nulls` or `types` under `input`, makes them one kind")
		}
	}
	return warnings
}
