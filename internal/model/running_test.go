package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// frame says which of a key's records the values of `running` are over.
type frame struct {
	timing         timing
	within, forget time.Duration
	rows           int
	whole          bool
	order          order
}

func (f *flow) frame() frame {
	fr := frame{timing: f.timing}
	for _, key := range pick(f.t, "frame", nil, []string{"within"}, []string{"rows"}, []string{"within"}, []string{"within", "rows"}, []string{"forget"},
		[]string{"forget", "rows"}, []string{"whole"}, []string{"order"}, []string{"order", "rows"}, []string{"whole", "order"}) {
		switch key {
		case "within":
			fr.within = f.span()
		case "forget":
			fr.forget = f.span()
		case "rows":
			fr.rows = pick(f.t, "rows", 2, 1, 3, 5)
		case "whole":
			fr.whole = true
		case "order":
			fr.order = f.order()
		}
	}
	return fr
}

func (fr frame) keys() (keys []string) {
	if fr.within > 0 {
		keys = append(keys, "within: "+length(fr.within))
	}
	if fr.forget > 0 {
		keys = append(keys, "forget: "+length(fr.forget))
	}
	if fr.rows > 0 {
		keys = append(keys, fmt.Sprint("rows: ", fr.rows))
	}
	if fr.whole {
		keys = append(keys, "whole: true")
	}
	if fr.order.terms != nil {
		keys = append(keys, "order: "+fr.order.yaml())
	}
	return keys
}

// waits reports whether no row is known before the last record.
func (fr frame) waits() bool { return fr.whole || fr.order.terms != nil }

// around returns the records that count for one of a group, and its place among them.
func (fr frame) around(group []row, i int) ([]row, int) {
	if fr.whole {
		return group, i
	}
	from := i
	for from > 0 &&
		(fr.rows == 0 || i-from+1 < fr.rows) &&
		(fr.within == 0 || fr.timing.between(group[from-1], group[i]) < fr.within) &&
		(fr.forget == 0 || fr.timing.between(group[from-1], group[from]) < fr.forget) {
		from--
	}
	return group[from : i+1], i - from
}

func (fr frame) compareRows(a, b row) int {
	switch {
	case !fr.waits():
		return fr.timing.compareAsTheyCome(a, b)
	case fr.order.terms != nil:
		return cmp.Or(a.window.compare(b.window), cmp.Compare(a.rank, b.rank), compare(a.key, b.key), compareTurns(a, b))
	}
	return cmp.Or(a.window.compare(b.window), fr.timing.compareAsTheyCome(a, b))
}

// runningValue is one of the step's `values`.
type runningValue struct {
	name, source string
	args         []expression
	declared     declaration
	// of takes the records that count as they came, the place of one among them, and that one with its earlier values.
	of func(records []row, at int, current row) (value, error)
}

func (f *flow) runningAggregate() runningValue {
	a := f.aggregation()
	return runningValue{a.name, a.source, a.args, a.declared, func(records []row, _ int, _ row) (value, error) { return a.result(records) }}
}

func (f *flow) previous(fr frame) runningValue {
	if fr.rows == 1 {
		return f.runningAggregate()
	}
	x, likely := f.anything()
	// One that is beyond `rows` would be refused.
	n := min(pick(f.t, "n", 1, 2, 1, 4), cmp.Or(fr.rows, 5)-1)
	source := fmt.Sprintf("previous(%s, %d)", x.source, n)
	if n == 1 {
		source = "previous(" + x.source + ")"
	}
	return runningValue{f.newName(likely), source, []expression{x}, x.declared, func(records []row, at int, _ row) (value, error) {
		if at < n {
			return value{}, nil
		}
		return x.of(records[at-n]), nil
	}}
}

var givesNumbers = regexp.MustCompile(`^(count|sum|avg|median|previous\((id|n)\b)`)

// plus adds a field of the record, or an earlier value, to v.
func (v runningValue) plus(e expression) runningValue {
	inner := v.of
	v.source, v.declared = "("+v.source+") + "+e.source, null
	v.of = func(records []row, at int, current row) (value, error) {
		result, err := inner(records, at, current)
		if err != nil {
			return value{}, err
		}
		return numeric("+", constant(result), e).eval(current)
	}
	return v
}

func (f *flow) runningValues(fr frame) []runningValue {
	values := some(f.t, 1, 3, func() runningValue {
		if oneIn(f.t, 3, "previous") {
			return f.previous(fr)
		}
		return f.runningAggregate()
	})
	for i, v := range values {
		if oneIn(f.t, 4, "in an expression") && f.kinds[v.name] == number && (!f.careful || givesNumbers.MatchString(v.source)) {
			v = v.plus(f.likely(number))
		}
		// The arguments of later values could not name it.
		old := f.field()
		isRead := func(later runningValue) bool {
			return regexp.MustCompile(`\b` + old.source + `\b`).MatchString(later.source)
		}
		isSet := func(other runningValue) bool { return other.name == old.source }
		if oneIn(f.t, 5, "replace") && old.declared == v.declared && !slices.Contains(f.fixed, old.source) &&
			!slices.ContainsFunc(values[i+1:], isRead) && !slices.ContainsFunc(values, isSet) {
			v.name = old.source
		}
		values[i], f.declared[v.name] = v, v.declared
		f.addField(v.name)
	}
	return values
}

func (f *flow) running() step {
	by, fr := f.key(f.leastKeys), f.frame()
	args := append(by.expressions(), fr.order.terms...)
	values := f.runningValues(fr)
	var entries []string
	for _, v := range values {
		entries, args = append(entries, v.name+": '"+v.source+"'"), append(args, v.args...)
	}
	addValues := func(group []row) (rows []row) {
		slices.SortStableFunc(group, fr.order.compare)
		// `first` and `last` go by the order of the group.
		records := slices.Clone(group)
		for i := range records {
			records[i].origin = origin{time: intOf(0), path: []int{i}}
		}
		for i, r := range group {
			counted, at := fr.around(records, i)
			for _, v := range values {
				result, err := v.of(counted, at, r)
				r.failed = r.failed || err != nil
				r = r.with(v.name, result)
			}
			rows = append(rows, r)
		}
		return rows
	}
	s := step{yaml: "running: " + flowMap(slices.Concat([]string{"by: " + by.yaml()}, fr.keys(), []string{"values: " + flowMap(entries)})),
		by: by, apply: fit(args...), keepsOrigins: fr.timing == timed || !fr.waits(), keepsTimes: !fr.waits(),
		reduce: func(rows []row) []row {
			return slices.SortedFunc(slices.Values(eachGroup(fr.order.ranked(inTurn(rows, fr.timing)), by, addValues)), fr.compareRows)
		}}
	if fr.waits() {
		f.waitForEnd(true)
	} else {
		s.apply = fr.timing.punctual(s.apply)
	}
	f.keepRecords()
	return s
}

// ranked notes each row's place in an order, whose terms may read fields that the step replaces.
func (o order) ranked(rows []row) []row {
	for rank, tied := range groups(rows, o.compare) {
		for _, r := range tied {
			rows[r.turn].rank = rank
		}
	}
	return rows
}
