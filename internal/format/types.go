package format

import (
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// TypeTree holds a job's types by path. A dotted name is there both as one field and as a path.
type TypeTree struct {
	name     string
	kind     record.Kind
	children map[string]*TypeTree
}

// NewTypeTree returns the root of the tree.
func NewTypeTree(types map[string]record.Kind) *TypeTree {
	root := &TypeTree{}
	for name, kind := range types {
		for _, path := range [][]string{{name}, strings.Split(name, ".")} {
			t := root
			for _, step := range path {
				if t.children == nil {
					t.children = map[string]*TypeTree{}
				}
				if t.children[step] == nil {
					t.children[step] = &TypeTree{}
				}
				t = t.children[step]
			}
			t.name, t.kind = name, kind
		}
	}
	return root
}

// Child returns nil, as any child of nil does, if no type lies at or below name.
func (t *TypeTree) Child(name string) *TypeTree {
	if t == nil {
		return nil
	}
	return t.children[name]
}

// KindOrInferred returns the type at this path. t may be nil.
func (t *TypeTree) KindOrInferred() record.Kind {
	if t == nil {
		return Inferred
	}
	return t.kind
}

// Caster applies a job's types to formats whose values have kinds of their own.
type Caster struct {
	slots   []typedSlot
	cells   CellReader
	encoded []byte
}

type typedSlot struct {
	slot  record.Slot
	types *TypeTree
}

// NewCaster returns a caster of the slots that o projects.
func NewCaster(o *Options) Caster {
	r, root, p := Caster{cells: NewCellReader(o)}, NewTypeTree(o.Types), o.Projected()
	for _, f := range p.Fields {
		t := root
		for _, step := range f.Path {
			t = t.Child(step)
		}
		if t != nil {
			r.slots = append(r.slots, typedSlot{f.Slot, t})
		}
	}
	if p.Whole != record.NoSlot && len(o.Types) > 0 {
		r.slots = append(r.slots, typedSlot{p.Whole, root})
	}
	return r
}

// Needed reports whether the job gives a type to anything that it reads.
func (r *Caster) Needed() bool { return len(r.slots) > 0 }

// Apply converts the slots of row. The values borrow from the caster until the next call.
func (r *Caster) Apply(row []record.Value) error {
	r.Reset()
	return r.ApplyAlso(row)
}

// Reset ends the life of the values that borrow from the caster.
func (r *Caster) Reset() { r.encoded = r.encoded[:0] }

// ApplyAlso is Apply, but keeps the values of earlier calls valid.
func (r *Caster) ApplyAlso(row []record.Value) (err error) {
	for _, s := range r.slots {
		if v := row[s.slot]; v.Kind() == record.List || v.Kind() == record.Object {
			start := len(r.encoded)
			if err = r.encode(v, s.types); err == nil {
				row[s.slot], _ = record.Decode(record.Borrow(r.encoded[start:]))
			}
		} else {
			row[s.slot], err = r.convert(v, s.types)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Caster) convert(v record.Value, t *TypeTree) (_ record.Value, err error) {
	if t.KindOrInferred() == Inferred {
		return v, nil
	}
	if v, err = r.cells.convert(v, t.kind); err != nil {
		return v, FieldError(t.name, err)
	}
	return v, nil
}

// encode appends v with its types applied. A list's type is that of its elements.
func (r *Caster) encode(v record.Value, t *TypeTree) error {
	isList := v.Kind() == record.List
	if t == nil || !isList && (v.Kind() != record.Object || t.kind != Inferred) {
		converted, err := r.convert(v, t)
		r.encoded = record.Append(r.encoded, converted)
		return err
	}
	if isList {
		r.encoded = append(r.encoded, record.BeginList)
	} else {
		r.encoded = append(r.encoded, record.BeginObject)
	}
	for rest := v.Str(); rest != ""; {
		member, types := record.Value{}, t
		if !isList {
			member, rest = record.Decode(rest)
			r.encoded, types = record.Append(r.encoded, member), t.Child(member.Str())
		}
		member, rest = record.Decode(rest)
		if err := r.encode(member, types); err != nil {
			return err
		}
	}
	r.encoded = append(r.encoded, record.End)
	return nil
}
