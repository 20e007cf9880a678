package resolve

import (
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// identity is the fields that tell rows apart, besides their output. Later steps may hide them. Rows that
// share them after all get keys of their own, so no result depends on it.
type identity struct {
	known  bool
	fields []identityField
}

type identityField struct {
	record.Column
	// implied is set if the others settle it, so that it is no part of the key.
	implied bool
}

// Updates reports whether the job's live results are a table.
func (r *Resolver) Updates() bool { return r.out.Output.Updates() }

// Identify notes that the rows of a reduce step have one for each window and each value of some slots.
func (rows *Rows) Identify(names []string, slots []record.Slot) {
	rows.identity = identity{known: true}
	if p := &rows.prefix; p.Windowed() {
		grows := rows.resolver.out.Windows[p.Window].Kind == windows.Growing
		rows.identity.fields = []identityField{{Column: record.Column{Name: windowStart, Slot: p.Start}}, {record.Column{Name: windowEnd, Slot: p.End}, !grows}}
	}
	for i, name := range names {
		rows.identity.fields = append(rows.identity.fields, identityField{Column: record.Column{Name: name, Slot: slots[i]}})
	}
}

// IdentifyBy is Identify for columns, if they are unique and the rows have all of them. Otherwise the rows have no identity.
func (rows *Rows) IdentifyBy(names []string, unique bool) {
	rows.identity = identity{}
	var slots []record.Slot
	for _, name := range names {
		if column := rows.Column(name); column != nil {
			slots = append(slots, column.Slot)
		}
	}
	if unique && len(slots) == len(names) {
		rows.Identify(names, slots)
	}
}

// original returns the slot that one is a copy of, or else itself.
func (b *branch) original(slot record.Slot) record.Slot {
	if from, copied := b.copies[slot]; copied {
		return from
	}
	return slot
}

// noteCopy takes the value that a new slot is given.
func (b *branch) noteCopy(slot record.Slot, value *expr.Node) {
	if value.Op == expr.OpDeclared {
		value = value.Args[0]
	}
	if value.Op == expr.OpSlot && len(value.Path) == 0 {
		b.copies[slot] = b.original(value.Slot)
	}
}

// columnOf returns the index of the first of some columns that has the value of a slot, or -1.
func (b *branch) columnOf(columns []record.Column, slot record.Slot) int {
	return slices.IndexFunc(columns, func(c record.Column) bool { return b.original(c.Slot) == b.original(slot) })
}

// KeepIdentity gives the rows of a step that passes records on the identity of those, if that is among the columns which it has given them.
func (r *Reduction) KeepIdentity() {
	in, out := r.In, r.Out
	if len(r.All) > 1 || !in.identity.known {
		return
	}
	columns, kept := slices.Concat(in.header(), in.Leading, in.Trailing), identity{known: true}
	for _, field := range in.identity.fields {
		i := in.columnOf(columns, field.Slot)
		if i >= 0 && out.Has(columns[i].Name) {
			field.Slot, _, _ = out.slotOf(columns[i].Name)
			kept.fields = append(kept.fields, field)
		} else if !field.implied {
			return
		}
	}
	out.identity = kept
}

// identify returns the arguments with which a Results node tells its rows apart: the parts of their "key", and the
// fields of their "identity". It has neither if they have no such fields.
func (s *Step) identify(rows *Rows, shape record.Shape) plan.Args {
	out := &s.out.Output
	if !out.Updates() && out.KV == "" {
		return nil
	}
	fields, known := s.givenKey(rows, shape), s.Args.Has("key")
	if !known {
		fields, known = rows.ownKey(shape)
	}
	var key plan.Arg
	shown := record.Shape{Object: record.NoSlot}
	out.Key, out.KeyGiven = nil, out.Updates() && s.Args.Has("key")
	for _, field := range fields {
		shown.Trailing = append(shown.Trailing, field.Column)
		if field.implied {
			continue
		}
		key.Exprs = append(key.Exprs, plan.Expr{Tree: expr.Slot(field.Slot)})
		if !out.Updates() {
			out.Key = append(out.Key, field.Name)
			known = known && (s.Args.Has("key") || rows.columnOf(shape.Columns(), field.Slot) >= 0)
		}
	}
	if !known && out.KV != "" && !rows.Broken {
		s.Fail(s.Args["kv"].At, "the results have no fields that are known to tell them apart, so a bucket needs `key`, as in `key: [id]`")
	}
	if !known || !out.Updates() {
		return nil
	}
	return plan.Args{"key": key, "identity": plan.Reads(shown)}
}

// ownKey names each field as the results do, if they show it.
func (rows *Rows) ownKey(shape record.Shape) (fields []identityField, known bool) {
	if rows.label != "" {
		fields = append(fields, identityField{Column: record.Column{Name: rows.label, Slot: rows.prefix.Output}})
	}
	columns := shape.Columns()
	for _, field := range rows.identity.fields {
		if i := rows.columnOf(columns, field.Slot); i >= 0 {
			field.Name = columns[i].Name
		}
		fields = append(fields, field)
	}
	return fields, rows.identity.known
}

func (s *Step) givenKey(rows *Rows, shape record.Shape) (fields []identityField) {
	key := s.Args["key"]
	if s.Args.Has("key") && len(key.Texts) == 0 && !key.Broken {
		s.Fail(key.At, "key needs a field, as in `key: [id]`")
	}
	var names []string
	for _, column := range shape.Columns() {
		names = append(names, column.Name)
	}
	for _, name := range key.Texts {
		column := record.Column{Name: name}
		switch i := slices.Index(names, name); {
		case i >= 0:
			column.Slot = shape.Columns()[i].Slot
		case shape.Closed() && !rows.Broken && !startsWithField(name, names):
			s.Fail(key.At, "the results have no field %q%s", name, hint.OrChoices(name, names))
		default:
			value, err := rows.Field(Request{Path: strings.Split(name, "."), Needed: true})
			if s.Check(key.At, err) {
				column.Slot = rows.Compute(value)
			}
		}
		fields = append(fields, identityField{Column: column})
	}
	return fields
}
