package topology

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/reducers"
	"github.com/riffle/riffle/internal/steps"
)

// The fields that a window gives its rows.
const (
	windowStart = "window_start"
	windowEnd   = "window_end"
)

// chain is a Chain being built. Each slot is written by one step alone, so a step that repeats a
// row need not restore any.
type chain struct {
	*Chain
	steps []steps.Step
}

func (l *loader) newChain() *chain {
	c := &chain{Chain: &Chain{}}
	l.chains = append(l.chains, c)
	return c
}

func (c *chain) slot() record.Slot {
	c.Slots++
	return record.Slot(c.Slots - 1)
}

func (c *chain) add(step steps.Step) { c.steps = append(c.steps, step) }

// compute adds a step that puts a value in a new slot.
func (c *chain) compute(value expr.Eval) record.Slot {
	slot := c.slot()
	c.add(steps.Set(slot, value))
	return slot
}

func (c *chain) complete() { c.Run = steps.Chain(c.steps) }

// layout is what rows hold at one point of a chain.
type layout struct {
	chain *chain
	// input names the input that the rows come from, until the first reduce step.
	input   string
	options expr.Options

	leading, trailing []record.Column
	// source has the fields that are not columns. It is nil if there are none.
	source source
	// broken is set after a step that could not be read. Nothing is known of the fields then.
	broken bool
	// emitted is the shape of the rows as a reduce step gave them.
	emitted record.Shape

	within reducers.Within
	// order is the last window, which still orders results after `window: none`.
	order reducers.Within
	// label is "partition" or "bin" if rows have an output, and outputs are those known beforehand.
	label   string
	outputs []string
	// showWindow is set while results would start with the window's fields.
	showWindow bool
	// window is this chain's last window step, and windowNode where the job has it.
	window     *steps.Window
	windowNode *yaml.Node
	// time returns the slot of the event time. It is nil if rows have none.
	time func(required bool) record.Slot
}

func readSlot(slot record.Slot, path []string) expr.Eval {
	if len(path) == 0 {
		return func(env *expr.Env) record.Value { return env.Slots[slot] }
	}
	return func(env *expr.Env) record.Value { return env.Slots[slot].At(path) }
}

func (rows *layout) column(name string) *record.Column {
	for _, columns := range [][]record.Column{rows.leading, rows.trailing} {
		if i := slices.IndexFunc(columns, func(c record.Column) bool { return c.Name == name }); i >= 0 {
			return &columns[i]
		}
	}
	return nil
}

// put adds a column, or replaces the one of that name in its place.
func (rows *layout) put(name string, slot record.Slot) {
	if column := rows.column(name); column != nil {
		column.Slot = slot
		return
	}
	rows.trailing = append(rows.trailing, record.Column{Name: name, Slot: slot})
}

func (rows *layout) remove(names ...string) {
	named := func(c record.Column) bool { return slices.Contains(names, c.Name) }
	rows.leading, rows.trailing = slices.DeleteFunc(rows.leading, named), slices.DeleteFunc(rows.trailing, named)
}

// header returns the fields that rows have from their output and their window.
func (rows *layout) header() []record.Column {
	var header []record.Column
	if rows.label != "" {
		header = append(header, record.Column{Name: rows.label, Slot: rows.within.Output})
	}
	if rows.within.Windowed() {
		header = append(header, record.Column{Name: windowStart, Slot: rows.within.Start}, record.Column{Name: windowEnd, Slot: rows.within.End})
	}
	return header
}

// slotOf returns the slot of a column or of a field of the header.
func (rows *layout) slotOf(name string) (slot record.Slot, found bool, err error) {
	if column := rows.column(name); column != nil {
		return column.Slot, true, nil
	}
	for _, column := range rows.header() {
		if column.Name == name {
			if name != rows.label {
				err = rows.needWholeWindows()
			}
			return column.Slot, true, err
		}
	}
	return 0, false, nil
}

// resolve returns the value that a path names. Where names have dots, the longest that fits wins.
func (rows *layout) resolve(r request) (expr.Eval, error) {
	var readings [][]string
	var known expr.Eval
	for n := len(r.path); n > 0 && known == nil; n-- {
		name := strings.Join(r.path[:n], ".")
		slot, found, err := rows.slotOf(name)
		switch {
		case err != nil:
			return nil, err
		case found:
			known, r.needed = readSlot(slot, r.path[n:]), false
		default:
			readings = append(readings, append([]string{name}, r.path[n:]...))
		}
	}
	var candidates []expr.Eval
	if rows.source != nil && readings != nil {
		var err error
		if candidates, err = rows.source.read(r, readings); err != nil && known == nil {
			return nil, err
		}
	}
	if known != nil {
		candidates = append(candidates, known)
	}
	if candidates == nil {
		return rows.unknown(strings.Join(r.path, "."))
	}
	return firstPresent(candidates), nil
}

// ask passes on a request whose value is read elsewhere.
func (rows *layout) ask(r request) error {
	_, err := rows.resolve(r)
	return err
}

// mayHave reports whether the rows can meet a request, which it makes without counting on it.
func (rows *layout) mayHave(r request) bool {
	r.needed = false
	return rows.ask(r) == nil || r.unless != "" && rows.column(r.unless) != nil
}

func nothing(*expr.Env) record.Value { return record.Value{} }

func (rows *layout) unknown(name string) (expr.Eval, error) {
	if rows.broken {
		return nothing, nil
	}
	var names []string
	for _, column := range slices.Concat(rows.header(), rows.leading, rows.trailing) {
		names = append(names, column.Name)
	}
	advice := hint.DidYouMean(name, names)
	if advice == "" && names != nil {
		advice = "; rows here have " + strings.Join(names, ", ")
	}
	return nil, fmt.Errorf("unknown field %q%s", name, advice)
}

func firstPresent(candidates []expr.Eval) expr.Eval {
	if len(candidates) == 1 {
		return candidates[0]
	}
	first, rest := candidates[0], firstPresent(candidates[1:])
	return func(env *expr.Env) record.Value {
		if v := first(env); !v.Missing() {
			return v
		}
		return rest(env)
	}
}

// shape returns the shape of the records, without their header.
func (rows *layout) shape() record.Shape {
	shape := record.Shape{Leading: slices.Clone(rows.leading), Object: record.NoSlot, Trailing: slices.Clone(rows.trailing)}
	if rows.source != nil {
		shape.Object = rows.source.whole()
	}
	return shape
}

// resultShape returns the shape of the records as results. A column named like a field of the
// header takes that field's place.
func (rows *layout) resultShape() record.Shape {
	var header []record.Column
	for _, field := range rows.header() {
		if field.Name != rows.label {
			if !rows.showWindow {
				continue
			}
			if column := rows.column(field.Name); column != nil {
				field.Slot = column.Slot
			}
		}
		rows.remove(field.Name)
		header = append(header, field)
	}
	shape := rows.shape()
	shape.Leading = append(header, shape.Leading...)
	return shape
}
