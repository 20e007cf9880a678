package dataflow

import (
	"maps"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
)

// TimeValue is something that the job reads as a time, with no format but the input's, and that
// follows from a decoded record alone.
type TimeValue struct {
	Value expr.Eval
	// Name is that of the last field in it.
	Name string
	// IsEventTime is set if input.time names it.
	IsEventTime bool
}

// maxTimeValues bounds the work of looking at a file's first times.
const maxTimeValues = 64

// timeFinder finds the TimeValues of one input.
type timeFinder struct {
	*opener
	// decoded has for each slot that holds a field, or a copy of one, that field.
	decoded map[record.Slot]record.Field
	found   []TimeValue
	seen    map[string]bool
}

// timeValues looks at the event time, the fields whose type is time, and the map steps before the first reduce step.
func (o *opener) timeValues(stored *plan.Input, nodes []plan.Node) []TimeValue {
	scan := nodes[0].Scan
	f := &timeFinder{opener: o, decoded: map[record.Slot]record.Field{}, seen: map[string]bool{}}
	for _, field := range scan.Projection.Fields {
		f.decoded[field.Slot] = field
	}
	if scan.TimeValue != nil {
		if stored.Times.Format == "" {
			f.add(scan.TimeValue, true)
		}
		f.search(plan.Args{"time": plan.Values(scan.TimeValue)})
	}
	f.addTyped(stored.Types, &scan.Projection)
	for _, n := range nodes {
		f.search(n.Args)
		// The reader tries such values in the input's format.
		if n.Kind == plan.KindTime && n.Args.Has("to") && n.Args["style"].Texts[0] == "" {
			f.add(n.Args["value"].Exprs[0].Tree, false)
		}
		if n.Role == plan.Map && n.Kind == plan.KindSet {
			f.noteCopy(n.Args["value"].Exprs[0].Tree, n.Args["to"].Slots[0])
		}
	}
	return f.found
}

func (f *timeFinder) noteCopy(value *expr.Node, to record.Slot) {
	if value.Op == expr.OpDeclared {
		value = value.Args[0]
	}
	if field, ok := f.decoded[value.Slot]; ok && value.Op == expr.OpSlot && len(value.Path) == 0 {
		f.decoded[to] = field
	}
}

func (f *timeFinder) addTyped(types map[string]record.Kind, p *record.Projection) {
	for _, field := range p.Fields {
		if types[field.Name()] == record.Time {
			f.add(expr.Slot(field.Slot), false)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		if types[name] == record.Time && p.Whole != record.NoSlot {
			f.keep(expr.First(expr.Slot(p.Whole, name), expr.Slot(p.Whole, strings.Split(name, ".")...)), TimeValue{Name: name})
		}
	}
}

func (f *timeFinder) search(args plan.Args) {
	for _, name := range slices.Sorted(maps.Keys(args)) {
		for _, e := range args[name].Exprs {
			for n := range e.Tree.All() {
				for _, operand := range f.Options.ReadAsTimes(n) {
					f.add(operand, false)
				}
			}
		}
		for _, group := range args[name].Groups {
			f.search(group)
		}
	}
}

// add passes over a value that takes more than the decoded fields and built-in functions.
func (f *timeFinder) add(value *expr.Node, isEventTime bool) {
	name, parts := "", 0
	for n := range value.All() {
		const maxParts = 100
		field, isDecoded := f.decoded[n.Slot]
		parts++
		switch {
		case parts > maxParts || n.Op == expr.OpElement || n.Op == expr.OpPosition || n.Op == expr.OpOrdered || n.Op == expr.OpOrderKey || n.Op == expr.OpOrigin || f.Options.IsExtension(n):
			return
		case n.Op == expr.OpSlot && !isDecoded:
			return
		case n.Op == expr.OpSlot:
			name = field.Name()
		}
	}
	if name == "" {
		return
	}
	f.keep(value.Replace(func(n *expr.Node) *expr.Node {
		if n.Op == expr.OpSlot {
			return expr.Slot(f.decoded[n.Slot].Slot, n.Path...)
		}
		return nil
	}), TimeValue{Name: name, IsEventTime: isEventTime})
}

func (f *timeFinder) keep(value *expr.Node, found TimeValue) {
	if key := value.String(); !f.seen[key] && len(f.found) < maxTimeValues {
		// A part of an expression may fail to compile where the whole does not.
		if eval, err := expr.Compile(value, f.Options); err == nil {
			f.seen[key], found.Value = true, eval
			f.found = append(f.found, found)
		}
	}
}
