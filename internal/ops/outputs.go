package ops

import (
	"fmt"
	"sort"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// Limits on outputs.
const (
	MaxOutputs         = 10_000
	MaxOutputNameBytes = 128
)

// PartitionByValue names each row's output after a value.
func PartitionByValue(output record.Slot, by expr.Eval) Step {
	return func(next Run) Run {
		return func(e *Env) {
			name := by(&e.Env)
			if name.IsNull() {
				name = record.TextOf("null")
			} else if name.Kind() != record.Text {
				name = record.TextOf(e.Keep(e.keyText(name)))
			}
			if len(name.Str()) > MaxOutputNameBytes {
				e.Fail(fmt.Errorf("the output name %s is longer than the limit of %d bytes", record.Describe(name), MaxOutputNameBytes))
				return
			}
			e.Slots[output] = name
			next(e)
		}
	}
}

// keyText returns the text of the group that v is in. It stays valid until the next use of scratch.
func (e *Env) keyText(v record.Value) []byte {
	e.scratch = e.scratch[:0]
	if v = v.AsKey(); v.Kind() >= record.List {
		e.scratch = record.AppendKey(e.scratch, v)
		v, _ = record.Decode(record.Borrow(e.scratch))
	}
	start := len(e.scratch)
	e.scratch = record.AppendText(e.scratch, v)
	return e.scratch[start:]
}

// RangeNames returns the outputs that the given number of bounds make.
func RangeNames(bounds int) []string {
	names := make([]string, bounds+1)
	for i := range names {
		names[i] = fmt.Sprintf("part-%05d", i)
	}
	return names
}

// PartitionByRange sends each row to the first range whose bound its value does not exceed.
// atMost compares the value, which it finds in the slot value, with each of the rising bounds.
// A mark of a missing number compares with none, and goes where null does.
func PartitionByRange(output, value record.Slot, atMost []expr.Eval) Step {
	names := RangeNames(len(atMost))
	return func(next Run) Run {
		return func(e *Env) {
			missing := e.Slots[value].IsNull()
			name := names[sort.Search(len(atMost), func(i int) bool {
				holds := atMost[i](&e.Env)
				missing = missing || holds.IsNull()
				return holds.IsTrue()
			})]
			if missing {
				name = "null"
			}
			e.Slots[output] = record.TextOf(name)
			next(e)
		}
	}
}

// Bin repeats a row for each name whose condition holds.
func Bin(output record.Slot, names []string, conditions []expr.Eval) Step {
	holds := make([]func(*expr.Env) bool, len(conditions))
	for i, condition := range conditions {
		holds[i] = expr.Condition(condition)
	}
	return func(next Run) Run {
		return func(e *Env) {
			for i, name := range names {
				if holds[i](&e.Env) {
					e.Slots[output] = record.TextOf(name)
					next(e)
				}
			}
		}
	}
}

// KeepOwnField rejects a row whose own field of some name differs from its output, which is to take that field's place.
func KeepOwnField(name string, own expr.Eval, output record.Slot) Step {
	return func(next Run) Run {
		return func(e *Env) {
			if v := own(&e.Env); !v.IsNull() && string(e.keyText(v)) != e.Slots[output].Str() {
				e.Fail(fmt.Errorf("the record has a field %q of its own, which the output's name would replace; rename it with select first", name))
			}
			next(e)
		}
	}
}
