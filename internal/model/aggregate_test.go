package model

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// aggregation is one of a step's `values`.
type aggregation struct {
	name, source string
	// args must not fail on any row.
	args   []expression
	result func(rows []row) (value, error)
	// declared is that of the result.
	declared declaration
	// distinct is the argument, if the result depends on which of its values are the same.
	distinct *expression
}

// asNumbers rejects a record for which e is neither null nor a number.
func asNumbers(e expression) expression {
	return strict("%s", func(args ...value) (value, error) {
		exact, err := args[0].asNumber()
		if err != nil {
			return value{}, err
		}
		return shortest(exact), nil
	}, e)
}

// boolsAsNumbers gives 0 or 1 for a bool, and for text that spells one.
func boolsAsNumbers(e expression) expression {
	return call("%s", func(args ...value) (value, error) {
		if b := args[0].spelledBool(); b.kind == boolean {
			return intOf(map[bool]int{true: 1}[b.isTrue()]), nil
		}
		return args[0], nil
	}, e)
}

// over returns an aggregate of e's values, which it gives to result in order and with no nulls.
func over(source string, e expression, result func(sorted []value) (value, error)) aggregation {
	return aggregation{source: source, args: []expression{e}, result: func(rows []row) (value, error) {
		var values []value
		for _, r := range rows {
			if v := e.of(r); v.kind != null {
				values = append(values, v)
			}
		}
		return result(slices.SortedFunc(slices.Values(values), compare))
	}}
}

func mean(values []value) (sum, mean *big.Rat) {
	sum = new(big.Rat)
	for _, v := range values {
		sum.Add(sum, v.exact)
	}
	return sum, new(big.Rat).Quo(sum, big.NewRat(int64(len(values)), 1))
}

func variance(values []value) *big.Rat {
	_, middle := mean(values)
	squares := new(big.Rat)
	for _, v := range values {
		distance := new(big.Rat).Sub(v.exact, middle)
		squares.Add(squares, distance.Mul(distance, distance))
	}
	return squares.Quo(squares, big.NewRat(int64(len(values)-1), 1))
}

// root is always rounded to a float.
func root(r *big.Rat) *big.Rat {
	precise := new(big.Float).SetPrec(400).SetRat(r)
	near, _ := precise.Sqrt(precise).Float64()
	return spelled(strconv.FormatFloat(near, 'e', -1, 64)).exact
}

// quantile takes q in hundredths.
func quantile(sorted []value, q int) *big.Rat {
	place := q * (len(sorted) - 1)
	below, above := sorted[place/100].exact, sorted[min(place/100+1, len(sorted)-1)].exact
	result := new(big.Rat).Sub(above, below)
	return result.Add(below, result.Mul(result, big.NewRat(int64(place%100), 100)))
}

func (d *drawer) statistic() aggregation {
	e, name := d.number(), pick(d.t, "statistic", "sum", "avg", "median", "quantile", "variance", "stddev", "sum_if")
	if name == "sum" || name == "avg" || name == "sum_if" {
		addends := []expression{e, e, d.condition()}
		if !d.careful {
			addends = append(addends, d.field())
		}
		e = boolsAsNumbers(pick(d.t, "addend", addends...))
	}
	e = asNumbers(e)
	source, q := name+"("+e.source+")", 50
	switch name {
	case "sum_if":
		x, c := e, d.condition()
		source = "sum_if(" + x.source + ", " + c.source + ")"
		e = choice(source, c, func(v value) expression { return map[bool]expression{true: x, false: constant(value{})}[v.isTrue()] })
	case "quantile":
		q = pick(d.t, "q", 90, 0, 100, 33)
		source = name + "(" + e.source + ", " + big.NewRat(int64(q), 100).FloatString(2) + ")"
	}
	return over(source, e, func(sorted []value) (value, error) {
		if len(sorted) == 0 || len(sorted) == 1 && (name == "variance" || name == "stddev") {
			return value{}, nil
		}
		sum, average := mean(sorted)
		switch name {
		case "sum", "sum_if":
			return computed(sum)
		case "avg":
			return computed(average)
		case "variance":
			return computed(variance(sorted))
		case "stddev":
			return computed(root(variance(sorted)))
		}
		return computed(quantile(sorted, q))
	})
}

func (d *drawer) ofValues() aggregation {
	e, _ := d.anything()
	name := pick(d.t, "aggregate", "count", "min", "max", "count_distinct", "list", "set")
	source, isDistinct := name+"("+e.source+")", name == "count_distinct" || name == "set"
	if name == "min" || name == "max" {
		shown := call("%s", func(args ...value) (value, error) {
			if key, _ := args[0].orderKey(e.declared); key.kind == number {
				return args[0].unspelled(), nil
			}
			return args[0], nil
		}, e)
		return extreme(source, shown.like(e), keyOf(e), name == "max")
	}
	a := over(source, call("%s", func(args ...value) (value, error) { return args[0].asKey(), nil }, e), func(sorted []value) (value, error) {
		if isDistinct {
			sorted = slices.CompactFunc(sorted, func(a, b value) bool { return compare(a, b) == 0 })
		}
		if name == "list" || name == "set" {
			return listOf(sorted...), nil
		}
		return intOf(len(sorted)), nil
	})
	if name == "list" || name == "set" {
		a.declared = e.declared
	}
	if isDistinct {
		a.distinct = &e
	}
	return a
}

// extreme returns an aggregate of the x with the least or the greatest key. Ties go to the smaller x.
func extreme(source string, x, key expression, greatest bool) aggregation {
	return aggregation{source: source, args: []expression{x, key}, declared: x.declared, result: func(rows []row) (value, error) {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return x.of(r).kind == null || key.of(r).kind == null })
		if len(rows) == 0 {
			return value{}, nil
		}
		return x.of(slices.MinFunc(rows, func(a, b row) int {
			return cmp.Or(compareKeys(key.of(a), key.of(b), greatest), compare(x.of(a), x.of(b)))
		})), nil
	}}
}

// ofExtreme draws an aggregate that takes its value from the record with the least or most of another.
func (d *drawer) ofExtreme() aggregation {
	x, name := d.field(), pick(d.t, "aggregate", "arg_min", "arg_max", "first", "last", "first", "last")
	by, _ := d.anything()
	if d.placesUnknown || strings.HasPrefix(name, "arg_") {
		name = strings.NewReplacer("first", "arg_min", "last", "arg_max").Replace(name)
		return extreme(name+"("+x.source+", "+by.source+")", x, keyOf(by), name == "arg_max")
	}
	for i := range d.withOrigins {
		d.inputs[i].ordersByTime = true
	}
	return extreme(name+"("+x.source+")", x, expression{eval: func(r row) (value, error) {
		if r.origin.time.kind == null {
			return value{}, nil
		}
		key := []value{r.origin.time}
		for _, place := range r.origin.path {
			key = append(key, intOf(place))
		}
		return listOf(key...), nil
	}}, name == "last")
}

func (d *drawer) orderedList() aggregation {
	x := d.field()
	by, _ := d.anything()
	key := keyOf(by)
	return aggregation{source: "list(" + x.source + ", " + by.source + ")", args: []expression{key}, declared: x.declared, result: func(rows []row) (value, error) {
		var elements []value
		for _, r := range slices.SortedFunc(slices.Values(rows), func(a, b row) int {
			return cmp.Or(compareKeys(key.of(a), key.of(b), false), compare(x.of(a).asKey(), x.of(b).asKey()))
		}) {
			if v := x.of(r); v.kind != null {
				elements = append(elements, v.asKey())
			}
		}
		return listOf(elements...), nil
	}}
}

// boundedSketch draws whether a sketch is within its stated error.
func (d *drawer) boundedSketch() aggregation {
	e := d.safeNumber()
	if oneIn(d.t, 2, "sketch") {
		source := fmt.Sprintf("abs(approx_count_distinct(%s) - count_distinct(%[1]s)) <= 0.02 * count_distinct(%[1]s)", e.source)
		return over(source, e, func([]value) (value, error) { return boolOf(true), nil })
	}
	source := fmt.Sprintf("abs(approx_quantile(%s, 1) - max(%[1]s)) <= 0.0101 * abs(max(%[1]s))", e.source)
	return over(source, e, func(all []value) (value, error) {
		if len(all) == 0 {
			return value{}, nil
		}
		return boolOf(true), nil
	})
}

func (d *drawer) aggregation() (a aggregation) {
	count := aggregation{source: "count()", result: func(rows []row) (value, error) { return intOf(len(rows)), nil }}
	switch pick(d.t, "sort of aggregate", "count", "statistic", "values", "extreme", "statistic", "values", "count_if", "extreme", "ordered list", "sketch", "ratio", "statistic") {
	case "count":
		a = count
	case "statistic":
		a = d.statistic()
	case "values":
		a = d.ofValues()
	case "extreme":
		a = d.ofExtreme()
	case "ordered list":
		a = d.orderedList()
	case "count_if":
		condition := d.condition()
		a = over("count_if("+condition.source+")", condition, func(all []value) (value, error) {
			return intOf(len(slices.DeleteFunc(all, func(v value) bool { return !v.isTrue() }))), nil
		})
	case "sketch":
		if d.boundsSketches {
			a = d.boundedSketch()
			break
		}
		a, d.sketched = count, true
		a.source = pick(d.t, "sketch", "approx_count_distinct("+d.field().source+")", "approx_quantile("+d.number().source+", 0.9)")
	case "ratio":
		inner := d.ofValues()
		if d.careful && !strings.HasPrefix(inner.source, "count") {
			a = inner
			break
		}
		a = aggregation{source: inner.source + " / count()", args: inner.args, distinct: inner.distinct, result: func(rows []row) (value, error) {
			v, _ := inner.result(rows)
			return numeric("/", constant(v), constant(intOf(len(rows)))).eval(row{})
		}}
	}
	a.name = d.newName(number)
	d.declared[a.name] = a.declared
	if strings.HasPrefix(a.source, "list") || strings.HasPrefix(a.source, "set") {
		d.kinds[a.name] = list
	}
	return a
}

func (d *drawer) aggregate() step {
	s, _, _ := d.aggregateBy()
	return s
}

// distinctWarnings returns the warning for two spellings among the values of one group.
func distinctWarnings(groups [][]row, values []aggregation) []string {
	for _, a := range values {
		for _, group := range groups {
			var all []value
			for i := 0; a.distinct != nil && i < len(group); i++ {
				all = append(all, a.distinct.of(group[i]))
			}
			if hasTwoSpellings(all) {
				return []string{"values has two spellings"}
			}
		}
	}
	return nil
}

// summarise adds the values over a group to the row that has its place and key.
func summarise(place row, values []aggregation, group []row) row {
	place.fields = slices.Clip(place.fields)
	for _, a := range values {
		v, err := a.result(group)
		place.fields, place.failed = append(place.fields, field{a.name, v}), place.failed || err != nil
	}
	return place
}

func (d *drawer) aggregateBy() (step, columns, []aggregation) {
	by, values := d.columns(0, 2), some(d.t, 1, 4, d.aggregation)
	var yaml []string
	args := by.expressions()
	d.become(by)
	d.keepOrigins(0)
	for _, a := range values {
		yaml, args, d.fields = append(yaml, a.name+": '"+a.source+"'"), append(args, a.args...), append(d.fields, a.name)
	}
	always := by == nil && !d.routed && (d.windowing == noWindowYet || d.windowing == windowsEnded)
	warnings := func(rows []row) []string {
		return append(twoSpellings("aggregate", by.key)(rows), distinctWarnings(groups(rows, by.compareGroups), values)...)
	}
	return step{yaml: "aggregate: {by: " + by.yaml() + ", values: " + flowMap(yaml) + "}", apply: fit(args...), warnings: warnings, reduce: func(rows []row) []row {
		if len(rows) == 0 && always {
			return []row{summarise(row{}, values, nil)}
		}
		return eachGroup(rows, by, func(group []row) []row {
			return []row{summarise(row{output: group[0].output, window: group[0].window, fields: by.key(group[0]).fields}, values, group)}
		})
	}}, by, values
}

func (d *drawer) aggregateSessions() step {
	s, by, values := d.aggregateBy()
	reduce := s.reduce
	s.reduce = func(rows []row) []row { return reduce(by.sessions(rows)) }
	s.warnings = func(rows []row) []string {
		rows = by.sessions(rows)
		warnings := distinctWarnings(groups(rows, by.compareGroups), values)
		// Each key has sessions of its own, so its spellings meet across them.
		for i := range rows {
			rows[i].window = window{}
		}
		return append(warnings, twoSpellings("aggregate", by.key)(rows)...)
	}
	return s
}
