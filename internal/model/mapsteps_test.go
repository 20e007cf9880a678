package model

import (
	"fmt"
	"slices"
)

// stepOn returns a map step that makes rows from what e gives.
func stepOn(yaml string, e expression, apply func(r row, v value) ([]row, error)) step {
	return step{yaml: yaml, apply: func(r row) ([]row, error) {
		v, err := e.eval(r)
		if err != nil {
			return nil, err
		}
		return apply(r, v)
	}}
}

func (d *drawer) filter() step {
	// One condition alone would leave many jobs with no rows.
	condition := logic(true, d.condition(), d.condition())
	return stepOn("filter: "+condition.quoted(), condition, func(r row, v value) ([]row, error) {
		if v.isTrue() {
			return []row{r}, nil
		}
		return nil, nil
	})
}

// target returns the name of a new field, or of one to replace.
func (d *drawer) target(likely kind, declared declaration) string {
	name := d.newName(likely)
	// The model has one declaration for a field of all inputs.
	if old := d.field(); oneIn(d.t, 3, "replace") && (!d.inOwnSteps || old.declared == declared) && !slices.Contains(d.fixed, old.source) {
		name = old.source
	}
	d.addField(name)
	d.declared[name] = declared
	return name
}

func entries(all []named) (yaml []string) {
	for _, n := range all {
		yaml = append(yaml, n.entry())
	}
	return yaml
}

func (d *drawer) set() step {
	e, likely := d.anything()
	sets := []named{{d.target(likely, e.declared), e}}
	if oneIn(d.t, 3, "second field") {
		e, likely = d.anything()
		sets = append(sets, named{d.newName(likely), e})
		d.addField(sets[1].name)
		d.declared[sets[1].name] = e.declared
	}
	return step{yaml: "set: " + flowMap(entries(sets)), apply: func(r row) ([]row, error) {
		for _, s := range sets {
			v, err := s.eval(r)
			if err != nil {
				return nil, err
			}
			r = r.with(s.name, v)
		}
		return []row{r}, nil
	}}
}

// columns is a list of fields, as `select`, `distinct` and `by` have it.
type columns []named

func (d *drawer) columns(least, most int) (c columns) {
	for _, e := range some(d.t, least, most, func() named {
		e, likely := d.anything()
		if slices.Contains(d.fields, e.source) {
			return named{e.source, e}
		}
		return named{d.newName(likely), e}
	}) {
		if !slices.Contains(c.names(), e.name) {
			c = append(c, e)
		}
	}
	return c
}

func (c columns) names() (names []string) {
	for _, column := range c {
		names = append(names, column.name)
	}
	return names
}

func (c columns) expressions() (all []expression) {
	for _, column := range c {
		all = append(all, column.expression)
	}
	return all
}

func (c columns) yaml() string {
	items := c.names()
	for i, column := range c {
		if column.name != column.source {
			items[i] = "{" + column.entry() + "}"
		}
	}
	return flowList(items)
}

func (c columns) of(r row) (fields []field) {
	for _, column := range c {
		fields = append(fields, field{column.name, column.of(r)})
	}
	return fields
}

// key returns the group that a row is in.
func (c columns) key(r row) value { return objectOf(c.of(r)).asKey() }

func (c columns) compare(a, b row) int { return compare(c.key(a), c.key(b)) }

// become makes the columns all of the rows' fields.
func (d *drawer) become(c columns) {
	d.fields, d.known, d.unread = c.names(), true, nil
	for _, column := range c {
		d.declared[column.name] = column.declared
	}
}

func (d *drawer) selection() step {
	kept := d.columns(1, 4)
	if len(d.inputs) > 1 && !d.reduced {
		return d.filter()
	}
	d.become(kept)
	d.windowShown = false
	return kept.selection()
}

func (c columns) selection() step {
	return step{yaml: "select: " + c.yaml(), apply: func(r row) ([]row, error) {
		rows, err := fit(c.expressions()...)(r)
		if err == nil {
			rows[0].fields, rows[0].hidden = c.of(r), true
		}
		return rows, err
	}}
}

func (d *drawer) explode() step {
	e := d.likely(list)
	if d.kinds[e.source] != list || oneIn(d.t, 4, "literal") {
		e = call("[%s, %s]", func(args ...value) (value, error) { return listOf(args...), nil }, d.field(), d.number())
	}
	element := named{d.target(number, e.declared), e}
	return stepOn("explode: {"+element.entry()+"}", e, func(r row, v value) (rows []row, _ error) {
		if v.kind != list && v.kind != null {
			return nil, errRejected
		}
		for _, f := range v.fields {
			rows = append(rows, r.with(element.name, f.value))
		}
		return rows, nil
	})
}

func (d *drawer) counters() step {
	counter := named{d.newName(null), pick(d.t, "counter", d.condition, d.field)()}
	return step{yaml: "counters: {" + counter.entry() + "}", counter: &counter, apply: fit(counter.expression)}
}

func (r row) sentTo(label, name string) row {
	r.output = []field{{label, textOf(name)}}
	return r
}

func (d *drawer) partition() step {
	d.routed = true
	if oneIn(d.t, 2, "ranges") {
		by := d.number()
		return stepOn("partition: {by: "+by.quoted()+", upto: [2, 7]}", by, func(r row, v value) ([]row, error) {
			part := 0
			for _, bound := range []int{2, 7} {
				sign, err := less(v, intOf(bound), by.declared, null)
				if sign.kind == null {
					return []row{r.sentTo("partition", "null")}, err
				}
				part += max(sign.exact.Sign(), 0)
			}
			return []row{r.sentTo("partition", fmt.Sprintf("part-%05d", part))}, nil
		})
	}
	by, _ := d.anything()
	return stepOn("partition: {by: "+by.quoted()+"}", by, func(r row, v value) ([]row, error) {
		if v = v.asKey(); len(v.text()) > 128 {
			return nil, errRejected
		}
		return []row{r.sentTo("partition", v.text())}, nil
	})
}

func (d *drawer) bin() step {
	bins := columns{{"some", d.condition()}, {"others", d.condition()}}
	d.routed = true
	return step{yaml: "bin: " + flowMap(entries(bins)), apply: func(r row) (rows []row, _ error) {
		for _, bin := range bins {
			v, err := bin.eval(r)
			if err != nil {
				return nil, err
			}
			if v.isTrue() {
				rows = append(rows, r.sentTo("bin", bin.name))
			}
		}
		return rows, nil
	}}
}
