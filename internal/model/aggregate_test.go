package model

import (
	"cmp"
	"math/big"
	"slices"
	"strings"
)

// aggregation is one of a step's `values`.
type aggregation struct {
	name, source string
	// args must not fail on any row.
	args   []expression
	result func(rows []row) (value, error)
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

func root(r *big.Rat) *big.Rat {
	if exact := new(big.Rat).SetFrac(new(big.Int).Sqrt(r.Num()), new(big.Int).Sqrt(r.Denom())); new(big.Rat).Mul(exact, exact).Cmp(r) == 0 {
		return exact
	}
	precise := new(big.Float).SetPrec(400).SetRat(r)
	near, _ := precise.Sqrt(precise).Rat(nil)
	return near
}

// quantile takes q in hundredths.
func quantile(sorted []value, q int) *big.Rat {
	place := q * (len(sorted) - 1)
	below, above := sorted[place/100].exact, sorted[min(place/100+1, len(sorted)-1)].exact
	result := new(big.Rat).Sub(above, below)
	return result.Add(below, result.Mul(result, big.NewRat(int64(place%100), 100)))
}

func (d *drawer) statistic() aggregation {
	e, name := asNumbers(d.number()), pick(d.t, "statistic", "sum", "avg", "median", "quantile", "variance", "stddev")
	source, q := name+"("+e.source+")", 50
	if name == "quantile" {
		q = pick(d.t, "q", 90, 0, 100, 33)
		source = name + "(" + e.source + ", " + big.NewRat(int64(q), 100).FloatString(2) + ")"
	}
	return over(source, e, func(sorted []value) (value, error) {
		if len(sorted) == 0 || len(sorted) == 1 && (name == "variance" || name == "stddev") {
			return value{}, nil
		}
		sum, average := mean(sorted)
		switch name {
		case "sum":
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
	return over(name+"("+e.source+")", e, func(sorted []value) (value, error) {
		if name == "count_distinct" || name == "set" {
			sorted = slices.CompactFunc(sorted, func(a, b value) bool { return compare(a, b) == 0 })
		}
		switch {
		case name == "count" || name == "count_distinct":
			return intOf(len(sorted)), nil
		case name == "list" || name == "set":
			return listOf(sorted...), nil
		case len(sorted) == 0:
			return value{}, nil
		case name == "max":
			slices.Reverse(sorted)
		}
		return sorted[0].unspelled(), nil
	})
}

// ofExtreme draws an aggregate that takes its value from the record with the least or most of another.
func (d *drawer) ofExtreme() aggregation {
	x, by, name := d.field(), d.field(), pick(d.t, "aggregate", "arg_min", "arg_max", "first", "last")
	source := name + "(" + x.source + ", " + by.source + ")"
	if name == "first" || name == "last" {
		if d.reduced {
			return d.ofValues()
		}
		source, by.eval = name+"("+x.source+")", func(r row) (value, error) { return r.time, nil }
	}
	return aggregation{source: source, result: func(rows []row) (value, error) {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return x.of(r).kind == null || by.of(r).kind == null })
		if len(rows) == 0 {
			return value{}, nil
		}
		return x.of(slices.MinFunc(rows, func(a, b row) int {
			c := compare(by.of(a).unspelled(), by.of(b).unspelled())
			if name == "arg_max" || name == "last" {
				c = -c
			}
			return cmp.Or(c, compare(x.of(a), x.of(b)))
		})), nil
	}}
}

func (d *drawer) aggregation() (a aggregation) {
	count := aggregation{source: "count()", result: func(rows []row) (value, error) { return intOf(len(rows)), nil }}
	switch pick(d.t, "sort of aggregate", "count", "statistic", "values", "extreme", "statistic", "values", "count_if", "sketch", "ratio", "statistic") {
	case "count":
		a = count
	case "statistic":
		a = d.statistic()
	case "values":
		a = d.ofValues()
	case "extreme":
		a = d.ofExtreme()
	case "count_if":
		condition := d.condition()
		a = over("count_if("+condition.source+")", condition, func(all []value) (value, error) {
			return intOf(len(slices.DeleteFunc(all, func(v value) bool { return !v.isTrue() }))), nil
		})
	case "sketch":
		a, d.sketched = count, true
		a.source = pick(d.t, "sketch", "approx_count_distinct("+d.field().source+")", "approx_quantile("+d.number().source+", 0.9)")
	case "ratio":
		inner := d.ofValues()
		a = aggregation{source: inner.source + " / count()", args: inner.args, result: func(rows []row) (value, error) {
			v, _ := inner.result(rows)
			return numeric("/", constant(v), constant(intOf(len(rows)))).eval(row{})
		}}
	}
	a.name = d.newName(number)
	if strings.HasPrefix(a.source, "list") || strings.HasPrefix(a.source, "set") {
		d.kinds[a.name] = list
	}
	return a
}

func (d *drawer) aggregate() step {
	s, _ := d.aggregateBy()
	return s
}

func (d *drawer) aggregateBy() (step, columns) {
	by, values := d.columns(0, 2), some(d.t, 1, 4, d.aggregation)
	var yaml []string
	args := by.expressions()
	d.fields = by.names()
	for _, a := range values {
		yaml, args, d.fields = append(yaml, a.name+": '"+a.source+"'"), append(args, a.args...), append(d.fields, a.name)
	}
	always := by == nil && !d.routed && (d.windowing == noWindowYet || d.windowing == windowsEnded)
	summarise := func(place row, group []row) row {
		for _, a := range values {
			v, err := a.result(group)
			place.fields, place.failed = append(place.fields, field{a.name, v}), place.failed || err != nil
		}
		return place
	}
	return step{yaml: "aggregate: {by: " + by.yaml() + ", values: " + flowMap(yaml) + "}", apply: fit(args...), reduce: func(rows []row) []row {
		if len(rows) == 0 && always {
			return []row{summarise(row{}, nil)}
		}
		return eachGroup(rows, by, func(group []row) []row {
			return []row{summarise(row{output: group[0].output, window: group[0].window, fields: by.of(group[0])}, group)}
		})
	}}, by
}

func (d *drawer) aggregateSessions() step {
	s, by := d.aggregateBy()
	reduce := s.reduce
	s.reduce = func(rows []row) []row {
		var merged []row
		for _, key := range groups(rows, func(a, b row) int { return cmp.Or(compare(objectOf(a.output), objectOf(b.output)), by.compare(a, b)) }) {
			merged = append(merged, mergeSessions(key)...)
		}
		return reduce(merged)
	}
	return s
}
