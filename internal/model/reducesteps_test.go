package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// eachGroup calls reduce for each window, output and key in turn. Its rows show their window again.
func eachGroup(rows []row, by columns, reduce func(group []row) []row) (out []row) {
	for _, group := range groups(rows, func(a, b row) int { return cmp.Or(comparePlaces(a, b), by.compare(a, b)) }) {
		for _, r := range reduce(group) {
			r.hidden, r.ended = false, window{}
			out = append(out, r)
		}
	}
	return out
}

func compareRecords(a, b row) int { return compare(objectOf(a.fields), objectOf(b.fields)) }

// order is what `sort`, `top` and `nest` order by.
type order struct {
	terms      []expression
	descending []bool
}

func (d *drawer) order() (o order) {
	o.terms = some(d.t, 1, 2, func() expression {
		e, _ := d.anything()
		o.descending = append(o.descending, oneIn(d.t, 2, "descending"))
		return e
	})
	return o
}

func (o order) yaml() string {
	var terms []string
	for i, e := range o.terms {
		terms = append(terms, "'"+e.source+map[bool]string{false: " asc'", true: " desc'"}[o.descending[i]])
	}
	return flowList(terms)
}

func (o order) compare(a, b row) int {
	for i, e := range o.terms {
		x, y := e.of(a), e.of(b)
		if o.descending[i] || x.kind == null || y.kind == null {
			x, y = y, x
		}
		if c := compare(x, y); c != 0 {
			return c
		}
	}
	return 0
}

func (o order) sorted(rows []row) []row {
	return slices.SortedFunc(slices.Values(rows), func(a, b row) int { return cmp.Or(o.compare(a, b), compareRecords(a, b)) })
}

func (d *drawer) sort() step {
	o := d.order()
	return step{yaml: "sort: " + o.yaml(), apply: fit(o.terms...), reduce: func(rows []row) []row { return eachGroup(rows, nil, o.sorted) }}
}

func (d *drawer) shuffle() step {
	d.shuffled = true
	return step{yaml: fmt.Sprintf("shuffle: {seed: %d}", pick(d.t, "seed", 0, 7)), apply: fit(),
		reduce: func(rows []row) []row { return eachGroup(rows, nil, slices.Clone) }}
}

func (d *drawer) top() step {
	n, o, by, mode, rank := pick(d.t, "n", 1, 2, 3, 10), d.order(), d.columns(0, 2), pick(d.t, "mode", "", "ties", "unique"), ""
	keys := []string{fmt.Sprint("n: ", n), "order: " + o.yaml(), "by: " + by.yaml()}
	if mode != "" {
		keys = append(keys, mode+": true")
	}
	if oneIn(d.t, 2, "rank") {
		rank = d.newName(number)
		keys = append(keys, "rank: "+rank)
		d.addField(rank)
	}
	first := func(group []row) (kept []row) {
		for _, tied := range groups(o.sorted(group), o.compare) {
			before := len(kept)
			if mode == "unique" {
				tied = tied[:1]
			}
			for _, r := range tied {
				ahead := len(kept)
				if mode == "ties" {
					ahead = before
				}
				if rank != "" {
					r = r.with(rank, intOf(ahead+1))
				}
				if ahead < n {
					kept = append(kept, r)
				}
			}
		}
		return kept
	}
	return step{yaml: "top: " + flowMap(keys), apply: fit(append(by.expressions(), o.terms...)...),
		reduce: func(rows []row) []row { return eachGroup(rows, by, first) }}
}

// essence is a record without what does not make it another: its nulls and the order of its fields.
func essence(r row) value {
	fields := slices.DeleteFunc(slices.Clone(r.fields), func(f field) bool { return f.kind == null })
	slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	return objectOf(fields)
}

func (d *drawer) distinct() step {
	if oneIn(d.t, 3, "all") {
		return step{yaml: "distinct: all", apply: fit(), reduce: func(rows []row) []row {
			return eachGroup(rows, nil, func(group []row) (kept []row) {
				for _, copies := range groups(group, func(a, b row) int { return compare(essence(a), essence(b)) }) {
					kept = append(kept, slices.MinFunc(copies, compareRecords))
				}
				return order{}.sorted(kept)
			})
		}}
	}
	by := d.columns(1, 3)
	d.fields = by.names()
	return step{yaml: "distinct: " + by.yaml(), apply: fit(by.expressions()...), reduce: func(rows []row) []row {
		return eachGroup(rows, by, func(group []row) []row {
			group[0].fields = by.of(group[0])
			return group[:1]
		})
	}}
}

func (d *drawer) nest() step {
	parentKey, childKey, as := fieldNamed(pick(d.t, "key", "k", "n")), fieldNamed(pick(d.t, "key", "k", "n")), d.newName(list)
	shown := d.windowShown
	d.windowShown = false
	o := d.order()
	d.windowShown = shown
	d.addField(as)
	// Parents come by the number that their key spells, if it spells one.
	place := order{descending: []bool{false}, terms: []expression{call("%s", func(key ...value) (value, error) {
		if exact, err := key[0].asNumber(); err == nil {
			return listOf(shortest(exact)), nil
		}
		return listOf(key[0]), nil
	}, parentKey)}}
	matches := func(parent, child row) bool {
		return parent.input == 0 && child.input == 1 && childKey.of(child).kind != null && equal(parentKey.of(parent), childKey.of(child))
	}
	nest := func(group []row) (out []row) {
		for _, r := range place.sorted(group) {
			if r.input == 1 {
				if !slices.ContainsFunc(group, func(parent row) bool { return matches(parent, r) }) {
					out = append(out, row{failed: true})
				}
				continue
			}
			var children []value
			for _, child := range o.sorted(slices.DeleteFunc(slices.Clone(group), func(child row) bool { return !matches(r, child) })) {
				children = append(children, objectOf(child.fields))
			}
			out = append(out, r.with(as, listOf(children...)))
		}
		return out
	}
	return step{
		yaml: fmt.Sprintf("nest: {parent: {input: parents, key: %s}, child: {input: children, key: %s, order: %s}, as: %s}",
			parentKey.source, childKey.source, o.yaml(), as),
		apply: func(r row) ([]row, error) {
			if r.input == 0 {
				return []row{r}, nil
			}
			return fit(o.terms...)(r)
		},
		reduce: func(rows []row) []row { return eachGroup(rows, nil, nest) },
	}
}
