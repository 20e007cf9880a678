package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// compareGroups orders rows by window, output and key.
func (c columns) compareGroups(a, b row) int { return cmp.Or(comparePlaces(a, b), c.compare(a, b)) }

// eachGroup calls reduce for each window, output and key in turn. Its rows show their window again.
func eachGroup(rows []row, by columns, reduce func(group []row) []row) (out []row) {
	for _, group := range groups(rows, by.compareGroups) {
		key := by.key(group[0])
		for _, r := range reduce(group) {
			r.hidden, r.ended, r.key = false, window{}, key
			out = append(out, r)
		}
	}
	return out
}

// twoSpellings returns a step's warnings for keys, in one window and output, that differ only in how they spell numbers.
func twoSpellings(name string, key func(row) value) func([]row) []string {
	return func(rows []row) []string {
		for _, group := range groups(rows, comparePlaces) {
			var keys []value
			for _, r := range group {
				keys = append(keys, key(r))
			}
			if hasTwoSpellings(keys) {
				return []string{name + " has two spellings"}
			}
		}
		return nil
	}
}

func hasTwoSpellings(keys []value) bool {
	distinct := func(respell func(value) value) int {
		var all []value
		for _, key := range keys {
			all = append(all, key.respelled(respell))
		}
		slices.SortFunc(all, compare)
		return len(slices.CompactFunc(all, func(a, b value) bool { return compare(a, b) == 0 }))
	}
	return distinct(value.unspelled) < distinct(value.asKey)
}

func (d *drawer) sort() step {
	o := d.order()
	return step{yaml: "sort: " + o.yaml(), apply: fit(o.terms...), keepsOrigins: d.hasOrigins(),
		reduce: func(rows []row) []row { return eachGroup(rows, nil, o.sorted) }}
}

func (d *drawer) shuffle() step {
	d.shuffled = true
	return step{yaml: fmt.Sprintf("shuffle: {seed: %d}", pick(d.t, "seed", 0, 7)), apply: fit(), keepsOrigins: d.hasOrigins(),
		reduce: func(rows []row) []row { return eachGroup(rows, nil, slices.Clone) }}
}

func (d *drawer) top() step {
	n, o, by, mode, rank := pick(d.t, "n", 1, 2, 3, 10), d.order(), d.columns(d.leastKeys, 2), pick(d.t, "mode", "", "ties", "unique"), ""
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
		for _, tied := range o.ties(group) {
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
	return step{yaml: "top: " + flowMap(keys), by: by, apply: fit(append(by.expressions(), o.terms...)...), keepsOrigins: d.hasOrigins(), warnings: twoSpellings("top", by.key),
		reduce: func(rows []row) []row { return eachGroup(rows, by, first) }}
}

// essence is a record without what does not make it another: its nulls and the order of its fields.
func essence(r row) value {
	fields := slices.DeleteFunc(slices.Clone(r.fields), func(f field) bool { return f.kind == null })
	slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	return objectOf(fields).asKey()
}

// oneOfCopies has the smallest way in which they were written, and the earliest origin that has a time.
func oneOfCopies(copies []row) row {
	kept := slices.MinFunc(copies, compareRecords)
	if timed := slices.DeleteFunc(copies, func(r row) bool { return r.origin.time.kind == null }); len(timed) > 0 {
		earliest := slices.MinFunc(timed, compareOrigins)
		kept.origin, kept.time = earliest.origin, slices.MinFunc(timed, compareTimes).time
	}
	return kept
}

func (d *drawer) distinct() step {
	if oneIn(d.t, 3, "all") {
		return step{yaml: "distinct: all", apply: fit(), keepsOrigins: d.hasOrigins(), warnings: twoSpellings("distinct", essence), reduce: func(rows []row) []row {
			return eachGroup(rows, nil, func(group []row) (kept []row) {
				for _, copies := range groups(group, func(a, b row) int { return compare(essence(a), essence(b)) }) {
					kept = append(kept, oneOfCopies(copies))
				}
				return slices.SortedFunc(slices.Values(kept), compareRecords)
			})
		}}
	}
	by := d.columns(1, 3)
	d.become(by)
	d.keepOrigins(0)
	return step{yaml: "distinct: " + by.yaml(), apply: fit(by.expressions()...), warnings: twoSpellings("distinct", by.key), reduce: func(rows []row) []row {
		return eachGroup(rows, by, func(group []row) []row {
			group[0].fields = by.key(group[0]).fields
			return group[:1]
		})
	}}
}
