package format

import (
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// typeTree holds a job's types by path. A dotted name is there both as one field and as a path.
type typeTree struct {
	name     string
	kind     record.Kind
	children map[string]*typeTree
}

func newTypeTree(types map[string]record.Kind) *typeTree {
	root := &typeTree{}
	for name, kind := range types {
		for _, path := range [][]string{{name}, strings.Split(name, ".")} {
			t := root
			for _, step := range path {
				if t.children == nil {
					t.children = map[string]*typeTree{}
				}
				if t.children[step] == nil {
					t.children[step] = &typeTree{}
				}
				t = t.children[step]
			}
			t.name, t.kind = name, kind
		}
	}
	return root
}

// child returns nil, as any child of nil does, if no type lies at or below name.
func (t *typeTree) child(name string) *typeTree {
	if t == nil {
		return nil
	}
	return t.children[name]
}

func (t *typeTree) kindOrInferred() record.Kind {
	if t == nil {
		return inferred
	}
	return t.kind
}

// retyper applies a job's types to formats whose values have kinds of their own.
type retyper struct {
	slots   []typedSlot
	cells   cellReader
	encoded []byte
}

type typedSlot struct {
	slot  record.Slot
	types *typeTree
}

func newRetyper(o *Options) retyper {
	r, root, p := retyper{cells: newCellReader(o)}, newTypeTree(o.Types), o.projection()
	for _, f := range p.Fields {
		t := root
		for _, step := range f.Path {
			t = t.child(step)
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

func (r *retyper) apply(row []record.Value) (err error) {
	r.encoded = r.encoded[:0]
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

func (r *retyper) convert(v record.Value, t *typeTree) (_ record.Value, err error) {
	if t.kindOrInferred() == inferred {
		return v, nil
	}
	if v, err = r.cells.convert(v, t.kind); err != nil {
		return v, fieldError(t.name, err)
	}
	return v, nil
}

// encode appends v with its types applied. A list's type is that of its elements.
func (r *retyper) encode(v record.Value, t *typeTree) error {
	isList := v.Kind() == record.List
	if t == nil || !isList && (v.Kind() != record.Object || t.kind != inferred) {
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
			r.encoded, types = record.Append(r.encoded, member), t.child(member.Str())
		}
		member, rest = record.Decode(rest)
		if err := r.encode(member, types); err != nil {
			return err
		}
	}
	r.encoded = append(r.encoded, record.End)
	return nil
}
