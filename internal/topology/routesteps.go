package topology

import (
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/steps"
)

func partitionStep() Step {
	return Step{Name: "partition", Example: "{by: year(seen)}",
		Doc: "Sends each record to one output, named by a value or by its range. A null goes to the output `null`.",
		Keys: []Key{
			{Name: "by", Required: true, Doc: "The value that picks the output."},
			{Name: "upto", form: listOf(aValue()), Doc: "Rising bounds. With `[20, 30]` the outputs are `part-00000` (up to 20), `part-00001` (up to 30) and `part-00002`."},
		},
		transform: func(l *loader, s stepValue, rows *layout) {
			by, output := l.expression(s.keys["by"], &scope{rows: rows}), rows.chain.slot()
			var names []string
			if upto := s.keys["upto"]; upto == nil {
				rows.chain.add(steps.PartitionByValue(output, by))
			} else {
				value := rows.chain.compute(by)
				atMost := l.bounds(upto, value, rows.options)
				rows.chain.add(steps.PartitionByRange(output, value, atMost))
				names = steps.RangeNames(len(atMost))
			}
			rows.route("partition", output, names)
		}}
}

// boundScope has the two fields of the comparison with one bound.
type boundScope struct {
	scope
	value record.Slot
	bound record.Value
}

func (s *boundScope) Field(path []string) (expr.Eval, error) {
	if path[0] == "value" {
		return readSlot(s.value, nil), nil
	}
	return func(*expr.Env) record.Value { return s.bound }, nil
}

// bounds returns a comparison of the value in a slot with each bound, by the rules of `<=`.
func (l *loader) bounds(n *yaml.Node, value record.Slot, options expr.Options) []expr.Eval {
	comparison, _ := expr.Parse("value <= bound")
	var atMost []expr.Eval
	var previous record.Value
	for i, item := range items(n) {
		bound := record.TextOf(l.text(item))
		if number, ok := record.ParseNumber(item.Value, '.'); ok && isPlain(item) {
			bound = number.Shortest()
		}
		switch {
		case i+1 == steps.MaxOutputs:
			l.fail(item, "these ranges make more outputs than the limit of 10,000")
		case i > 0 && (bound.Kind() != previous.Kind() || record.Compare(bound, previous) <= 0):
			l.fail(item, "bounds must rise and be of one kind, and %s follows %s", bound, previous)
		}
		compiled, err := comparison.Compile(&boundScope{value: value, bound: bound}, options)
		l.check(item, err)
		atMost, previous = append(atMost, compiled), bound
	}
	return atMost
}

func binStep() Step {
	return Step{Name: "bin", form: namesWith(aValue()), Example: `{errors: status >= 500, slow: latency > 1000}`,
		Doc: "Sends a record to every output whose condition holds.",
		transform: func(l *loader, s stepValue, rows *layout) {
			var names []string
			var conditions []expr.Eval
			for i, p := range l.pairs(s.node, "{errors: status >= 500}") {
				if len(p.name) > steps.MaxOutputNameBytes || i == steps.MaxOutputs {
					l.fail(p.key, "a job can have 10,000 outputs, with names of up to %d bytes", steps.MaxOutputNameBytes)
				}
				names, conditions = append(names, p.name), append(conditions, l.expression(p.value, &scope{rows: rows}))
			}
			output := rows.chain.slot()
			rows.chain.add(steps.Bin(output, names, conditions))
			rows.route("bin", output, names)
		}}
}

// route gives the rows an output, in a field named label. A record with a field of that name
// and another value is rejected, since the field would be lost.
func (rows *layout) route(label string, output record.Slot, names []string) {
	if rows.label != "" {
		rows.remove(rows.label)
	}
	if own, err := rows.resolve(request{path: []string{label}}); err == nil && rows.label != label {
		rows.chain.add(steps.Filter(func(env *expr.Env) record.Value {
			if v := own(env); !v.IsNull() && string(record.AppendText(nil, v)) != env.Slots[output].Str() {
				env.Fail(fmt.Errorf("the record has a field %q of its own, which the output's name would replace; rename it with select first", label))
			}
			return record.BoolOf(true)
		}))
	}
	rows.remove(label)
	rows.label, rows.within.Output, rows.outputs = label, output, names
}
