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
	findings []expr.Finding
	outputs  map[string]struct{}
	balance  uint64
	failure  string
	// rows is set once there are any that Totals do not show, and that may have been counted or routed.
	rows bool
}

func newTally(g *dataflow.Graph) tally {
	return tally{counters: make([]ops.Counter, len(g.Program.Tables.Counters)), fields: make([]wire.Fields, len(g.Inputs)),
		findings: make([]expr.Finding, len(g.Program.Tables.Checks)), outputs: map[string]struct{}{}}
}

func (t *tally) empty() bool {
	return t.Totals == wire.Totals{} && t.balance == 0 && t.failure == "" && !anyFound(t.findings) &&
		(!t.rows || len(t.counters)+len(t.outputs) == 0)
}

func anyFound(findings []expr.Finding) bool {
	return slices.ContainsFunc(findings, func(f expr.Finding) bool { return !f.Empty() })
}

// takeFindings moves what a chain has found into the tally.
func (t *tally) takeFindings(findings []expr.Finding) {
	for i := range findings {
		t.findings[i].Merge(findings[i])
	}
	clear(findings)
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
	out := &wire.Tally{Totals: t.Totals, Fields: t.fields, Outputs: slices.Sorted(maps.Keys(t.outputs)),
		Balance: t.balance, Failure: t.failure}
	for _, f := range t.findings {
		out.Findings = append(out.Findings, wire.Finding{Seen: uint8(f.Seen), Right: f.Samples[ops.Right], Left: f.Samples[ops.Left]})
	}
	for i := range t.counters {
		out.Counters = append(out.Counters, t.counters[i].Counts())
	}
	return out
}

func (t *tally) merge(other *wire.Tally) error {
	if other == nil || len(other.Counters) != len(t.counters) || len(other.Fields) != len(t.fields) || len(other.Findings) > len(t.findings) {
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
	for i, f := range other.Findings {
		t.findings[i].Merge(expr.Finding{Seen: expr.Seen(f.Seen), Samples: [2][]byte{ops.Right: f.Right, ops.Left: f.Left}})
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

// inherit adds what the job before has counted, of the counters and checks that this one has too.
func (t *tally) inherit(old *tally, from, to *dataflow.Graph) error {
	own := newTally(to)
	own.Totals, own.outputs = old.Totals, old.outputs
	for i, name := range to.Program.Tables.Counters {
		if had := slices.Index(from.Program.Tables.Counters, name); had >= 0 {
			own.counters[i] = old.counters[had]
		}
	}
	for i, check := range to.Program.Tables.Checks {
		if had := slices.Index(from.Program.Tables.Checks, check); had >= 0 {
			own.findings[i] = old.findings[had]
		}
	}
	return t.merge(own.stored())
}
