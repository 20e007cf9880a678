package model

import (
	"cmp"
	"slices"
	"time"
)

type window struct{ start, end time.Time }

func (w window) compare(other window) int {
	return cmp.Or(w.end.Compare(other.end), w.start.Compare(other.start))
}

func (w window) fields() []field {
	return []field{{"window_start", timeOf(w.start)}, {"window_end", timeOf(w.end)}}
}

// origin is what `first` and `last` order a row by.
type origin struct {
	// time is null for a record that they pass over.
	time value
	// path is the place of its record, or of the row that a reduce step made, and then its own among the rows that each step made of that.
	path []int
	// made is set if a reduce step made it.
	made bool
}

// row is a record on its way through a job. Steps copy it, and never change what it points to.
type row struct {
	// output has the field `partition` or `bin`, if there is one.
	output []field
	// window is zero if there is none. A `select` hides its fields.
	window window
	hidden bool
	// ended is the window that `window: none` took away, which still orders the results.
	ended  window
	fields []field
	// time is null if the record has none.
	time   value
	origin origin
	input  int
	// failed is set on a row that a reduce step could not make.
	failed bool
	// undecided is set on a row that stands for a case on which the manual is silent, and names that.
	undecided string
	// turn is its place in the order in which a step that remembers takes its rows.
	turn int
	// rank is its place in the `order` of such a step. Rows that tie share one.
	rank int
	// key is the one under which the last reduce step has taken it.
	key value

	// stored is when the server stored its record. It is zero in a batch.
	stored time.Time
	// watermark is its lane's while the model asks whether it is late, and otherwise zero.
	watermark time.Time
}

func (r row) shown() value {
	if r.window.end.IsZero() || r.hidden {
		return objectOf(slices.Concat(r.output, r.fields))
	}
	return objectOf(slices.Concat(r.output, r.window.fields(), r.fields))
}

func (r row) with(name string, v value) row {
	r.fields = slices.Clone(r.fields)
	if i := slices.IndexFunc(r.fields, func(f field) bool { return f.name == name }); i >= 0 {
		r.fields[i].value = v
	} else {
		r.fields = append(r.fields, field{name, v})
	}
	return r
}

// comparePlaces orders rows by window and then by output.
func comparePlaces(a, b row) int {
	return cmp.Or(a.window.compare(b.window), compareOutputs(a, b))
}

func compareOutputs(a, b row) int { return compare(objectOf(a.output), objectOf(b.output)) }

func compareTimes(a, b row) int { return compare(a.time, b.time) }

// groups sorts rows, and cuts them where they differ.
func groups(rows []row, order func(a, b row) int) (all [][]row) {
	for i, r := range slices.SortedStableFunc(slices.Values(rows), order) {
		if i == 0 || order(all[len(all)-1][0], r) != 0 {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], r)
	}
	return all
}
