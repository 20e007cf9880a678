package record

// Row is one result: the record that a shape makes of some slots.
type Row struct {
	Shape *Shape
	Slots []Value
	// SkipFirst leaves out the record's first field.
	SkipFirst bool
}

// Each calls field with each name and value, in order. A column that nothing has filled is null.
func (r Row) Each(field func(name string, v Value)) {
	switch {
	case r.SkipFirst:
		skipped := false
		r.Shape.each(r.Slots, func(name string, v Value) {
			if skipped {
				field(name, v)
			}
			skipped = true
		})
	case r.Shape.bare():
		for name, v := range r.Slots[r.Shape.Object].Fields() {
			field(name, v)
		}
	default:
		r.Shape.each(r.Slots, field)
	}
}

// Encoded returns the record's encoded fields, if it is at hand in that form.
func (r *Row) Encoded() (fields string, ok bool) {
	if r.SkipFirst || !r.Shape.bare() {
		return "", false
	}
	return r.Slots[r.Shape.Object].str, true
}

// Columns returns the record's columns, if they are all of it and are at hand as one list.
func (r *Row) Columns() (columns []Column, ok bool) {
	if len(r.Shape.Leading) == 0 {
		return r.Shape.Trailing, !r.SkipFirst && r.Shape.Closed()
	}
	return r.Shape.Leading, !r.SkipFirst && r.Shape.Closed() && len(r.Shape.Trailing) == 0
}

// AppendJSON writes the record as a JSON object.
func (r Row) AppendJSON(dst []byte) []byte {
	if fields, ok := r.Encoded(); ok {
		return AppendJSON(dst, ObjectOf(fields))
	}
	dst = append(dst, '{')
	start := len(dst)
	r.Each(func(name string, v Value) {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = AppendJSON(append(AppendJSONString(dst, name), ':'), v)
	})
	return append(dst, '}')
}

// AppendObject writes the encoding of the record, as an object.
func (r Row) AppendObject(dst []byte) []byte {
	if r.Shape.bare() && !r.SkipFirst {
		return Append(dst, r.Slots[r.Shape.Object])
	}
	dst = append(dst, BeginObject)
	r.Each(func(name string, v Value) { dst = AppendField(dst, name, v) })
	return append(dst, End)
}
