package model

import "slices"

func (d *drawer) drop() step {
	// Inputs are read as one only while they have the same fields, and a row keeps at least one.
	if len(d.fields) < 2 || len(d.inputs) > 1 && !d.reduced {
		return d.filter()
	}
	name := d.fields[below(d.t, len(d.fields), "dropped")]
	d.fields = slices.DeleteFunc(slices.Clone(d.fields), func(other string) bool { return other == name })
	return step{yaml: "drop: " + name, apply: func(r row) ([]row, error) {
		r.fields = slices.DeleteFunc(slices.Clone(r.fields), func(f field) bool { return f.name == name })
		return []row{r}, nil
	}}
}
