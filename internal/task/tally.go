package task

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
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

func newTally(g *dataflow.Graph) tally {
	return tally{counters: make([]ops.Counter, len(g.Program.Tables.Counters)), fields: make([]wire.Fields, len(g.Inputs)),
		kinds: make([]wire.Kinds, len(g.Program.Tables.Comparisons)), outputs: map[string]struct{}{}}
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

func (t *tally) summary(g *dataflow.Graph) *wire.Summary {
	counters := []byte{'{'}
	for i, name := range g.Program.Tables.Counters {
		if i > 0 {
			counters = append(counters, ',')
		}
		counters = t.counters[i].AppendJSON(append(record.AppendJSONString(counters, name), ':'))
	}
	return &wire.Summary{Totals: t.Totals, Counters: append(counters, '}'), Warnings: t.warnings(g), Error: t.failure}
}
