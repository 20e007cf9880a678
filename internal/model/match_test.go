package model

import (
	"cmp"
	"fmt"
	"slices"
)

// matching is how `join` and `nest` pair the rows of two inputs. It has the key of each.
type matching [2]columns

func (d *drawer) matching() (m matching) {
	for range pick(d.t, "parts", 1, 1, 2) {
		for side := range m {
			name := pick(d.t, "key", "k", "n", "k", "x")
			m[side] = append(m[side], named{name, d.named(name)})
		}
	}
	return m
}

func (m matching) yaml(input int) string {
	return fmt.Sprintf("input: %s, key: %s", inputNames[input], m[input].yaml())
}

func (m matching) key(r row) (parts []value) {
	for _, column := range m[r.input] {
		parts = append(parts, column.of(r))
	}
	return parts
}

func keysMatch(a, b []value) bool {
	return slices.EqualFunc(a, b, func(x, y value) bool { return x.kind != null && equal(x, y) })
}

// spelledBool returns the bool that v is or spells, or else v.
func (v value) spelledBool() value {
	for _, b := range []value{boolOf(false), boolOf(true)} {
		if equal(v, b) {
			return b
		}
	}
	return v
}

// keySpelling tells apart the keys of one value, which only numbers and text can have.
func keySpelling(v value) string {
	if v.spelledBool().kind == boolean {
		return ""
	}
	return v.spelling
}

// choose returns the positions of the candidates that a row matches, and whether they are spelled in one way.
func (m matching) choose(r row, candidates [][]value) (chosen []int, alike bool) {
	key := m.key(r)
	for i, candidate := range candidates {
		if keysMatch(key, candidate) {
			chosen = append(chosen, i)
		}
	}
	for part, v := range key {
		for _, wanted := range []value{v, v.asKey()} {
			spelledSo := slices.DeleteFunc(slices.Clone(chosen), func(i int) bool { return keySpelling(candidates[i][part].asKey()) != keySpelling(wanted) })
			if len(spelledSo) > 0 {
				chosen = spelledSo
				break
			}
		}
	}
	return chosen, !slices.ContainsFunc(chosen, func(i int) bool {
		return !slices.EqualFunc(candidates[i], candidates[chosen[0]], func(a, b value) bool { return keySpelling(a.asKey()) == keySpelling(b.asKey()) })
	})
}

// side returns the rows of one input, and their keys.
func (m matching) side(rows []row, input int) (own []row, keys [][]value) {
	for _, r := range rows {
		if r.input == input {
			own, keys = append(own, r), append(keys, m.key(r))
		}
	}
	return own, keys
}

// warnings has the step's name if some rows have a key, and none a match.
func (m matching) warnings(name string) func([]row) []string {
	return func(rows []row) []string {
		for _, group := range groups(rows, comparePlaces) {
			_, rights := m.side(group, 1)
			for _, r := range group {
				if r.input == 1 {
					continue
				}
				if chosen, _ := m.choose(r, rights); len(chosen) > 0 {
					return nil
				}
			}
		}
		if slices.ContainsFunc(rows, func(r row) bool { return keysMatch(m.key(r), m.key(r)) }) {
			return []string{name + " matched nothing"}
		}
		return nil
	}
}

// meetingPlace returns what a key spells, by which parents come.
func meetingPlace(v value) value {
	if exact, err := v.asNumber(); err == nil {
		return shortest(exact)
	}
	v.fields = slices.Clone(v.fields)
	for i, f := range v.fields {
		v.fields[i].value = meetingPlace(f.value)
	}
	return v.spelledBool()
}

func (d *drawer) nest() step {
	m, as, shown := d.matching(), d.newName(list), d.windowShown
	d.windowShown = false
	o := d.order()
	d.windowShown = shown
	d.addField(as)
	d.keepOrigins(1)
	nest := func(group []row) (out []row) {
		slices.SortFunc(group, func(a, b row) int {
			return cmp.Or(compare(meetingPlace(listOf(m.key(a)...)), meetingPlace(listOf(m.key(b)...))), compareRecords(a, b))
		})
		parents, keys := m.side(group, 0)
		children, _ := m.side(group, 1)
		lists := make([][]value, len(parents))
		for _, child := range o.sorted(children) {
			chosen, alike := m.choose(child, keys)
			if len(chosen) == 0 || !alike {
				out = append(out, row{failed: true})
				continue
			}
			for _, i := range chosen {
				lists[i] = append(lists[i], objectOf(child.fields))
			}
		}
		for i, parent := range parents {
			out = append(out, parent.with(as, listOf(lists[i]...)))
		}
		return out
	}
	return step{
		yaml: fmt.Sprintf("nest: {parent: {%s}, child: {%s, order: %s}, as: %s}", m.yaml(0), m.yaml(1), o.yaml(), as),
		apply: func(r row) ([]row, error) {
			if r.input == 0 {
				return []row{r}, nil
			}
			return fit(o.terms...)(r)
		},
		reduce:   func(rows []row) []row { return eachGroup(rows, nil, nest) },
		warnings: m.warnings("nest"), keepsOrigins: d.hasOrigins(),
	}
}

// join pairs only rows whose fields are known. internal/ops checks how those of others are named.
func (d *drawer) join() step {
	m, joinType, names := d.matching(), pick(d.t, "type", "semi", "anti"), d.fields
	if d.closed {
		joinType = pick(d.t, "type", "inner", "left", "right", "full", joinType)
	}
	is := func(types ...string) bool { return slices.Contains(types, joinType) }
	rightName := func(name string) string { return inputNames[1] + "_" + name }
	d.keepOrigins(1)
	if !is("semi", "anti") {
		d.keepOrigins(0)
		for _, name := range names {
			d.addField(rightName(name))
			d.kinds[rightName(name)], d.declared[rightName(name)] = d.kinds[name], d.declared[name]
		}
	}
	// emit adds a row with the key of from. Its key is its first field until the rows are sorted.
	emit := func(out []row, from row, left, right []field) []row {
		key := listOf(m.key(from)...)
		if !is("semi", "anti") {
			from.fields = nil
			for _, name := range names {
				from = from.with(name, objectOf(left).get(name))
			}
			for _, name := range names {
				from = from.with(rightName(name), objectOf(right).get(name))
			}
		}
		from.fields = append([]field{{value: key}}, from.fields...)
		return append(out, from)
	}
	join := func(group []row) (out []row) {
		lefts, _ := m.side(group, 0)
		rights, keys := m.side(group, 1)
		paired := make([]bool, len(rights))
		for _, left := range lefts {
			switch chosen, alike := m.choose(left, keys); {
			case len(chosen) == 0 && is("left", "full", "anti"), len(chosen) > 0 && is("semi"):
				out = emit(out, left, left.fields, nil)
			case is("semi", "anti"):
			case !alike:
				left.failed = true
				out = emit(out, left, nil, nil)
			default:
				for _, i := range chosen {
					out, paired[i] = emit(out, left, left.fields, rights[i].fields), true
				}
			}
		}
		for i, right := range rights {
			if !paired[i] && is("right", "full") {
				out = emit(out, right, nil, right.fields)
			}
		}
		slices.SortFunc(out, compareRecords)
		for i := range out {
			out[i].fields = out[i].fields[1:]
		}
		return out
	}
	return step{
		yaml:  "join: " + flowMap([]string{"left: {" + m.yaml(0) + "}", "right: {" + m.yaml(1) + "}", "type: " + joinType}),
		apply: fit(), reduce: func(rows []row) []row { return eachGroup(rows, nil, join) },
		warnings: m.warnings("join"), keepsOrigins: d.hasOrigins(),
	}
}
