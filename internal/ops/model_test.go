package ops_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// A model returns the rows that a step makes of the events of one window and output, each as the
// inside of a JSON object.
type model func(events []event) []string

// groups returns the events by key, in the keys' order.
func groups(events []event, key func(event) record.Value) (all [][]event) {
	sorted := slices.SortedStableFunc(slices.Values(events), func(a, b event) int { return record.Compare(key(a), key(b)) })
	for i, e := range sorted {
		if i == 0 || record.Compare(key(sorted[i-1]), key(e)) != 0 {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], e)
	}
	return all
}

func fieldK(e event) record.Value { return e.k }
func fieldV(e event) record.Value { return e.v }
func fieldX(e event) record.Value { return e.x }
func fieldT(e event) record.Value { return record.Int(e.second) }

// present returns a field's values but the nulls, sorted.
func present(events []event, field func(event) record.Value) (values []record.Value) {
	for _, e := range events {
		if !field(e).IsNull() {
			values = append(values, field(e))
		}
	}
	slices.SortFunc(values, record.Compare)
	return values
}

func unique(sorted []record.Value) []record.Value {
	return slices.CompactFunc(sorted, func(a, b record.Value) bool { return record.Compare(a, b) == 0 })
}

func fromRat(r *big.Rat) record.Value {
	v, _ := record.Divide(number(r.Num().String()), number(r.Denom().String()))
	return v
}

func total(values []record.Value) *big.Rat {
	sum := new(big.Rat)
	for _, v := range values {
		sum.Add(sum, v.Rat())
	}
	return sum
}

func mean(values []record.Value) *big.Rat {
	return new(big.Rat).Quo(total(values), big.NewRat(int64(len(values)), 1))
}

func variance(values []record.Value) *big.Rat {
	sum, centre := new(big.Rat), mean(values)
	for _, v := range values {
		d := new(big.Rat).Sub(v.Rat(), centre)
		sum.Add(sum, d.Mul(d, d))
	}
	return sum.Quo(sum, big.NewRat(int64(len(values)-1), 1))
}

func percentile(sorted []record.Value, percent int) record.Value {
	at := (len(sorted) - 1) * percent
	below, above := sorted[at/100].Rat(), sorted[min(at/100+1, len(sorted)-1)].Rat()
	step := new(big.Rat).Sub(above, below)
	return fromRat(step.Add(below, step.Mul(step, big.NewRat(int64(at%100), 100))))
}

// ofValues is an aggregate that is null for fewer than least values of a field.
func ofValues(field func(event) record.Value, least int, f func([]record.Value) record.Value) func([]event) record.Value {
	return func(events []event) record.Value {
		if values := present(events, field); len(values) >= least {
			return f(values)
		}
		return record.NullValue()
	}
}

// witness is the smallest x among the events with the least by, or with the greatest if sign is -1.
func witness(by func(event) record.Value, sign int) func([]event) record.Value {
	return func(events []event) record.Value {
		events = slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.x.IsNull() || by(e).IsNull() })
		if len(events) == 0 {
			return record.NullValue()
		}
		return slices.MinFunc(events, func(a, b event) int {
			return cmp.Or(sign*record.CompareNumbers(by(a), by(b)), record.Compare(a.x, b.x))
		}).x
	}
}

type aggregateModel struct {
	call  string
	value func([]event) record.Value
}

func aggregateModels() []aggregateModel {
	type values = []record.Value
	size := func(v values) record.Value { return record.Int(int64(len(v))) }
	distinct := ofValues(fieldX, 0, func(v values) record.Value { return size(unique(v)) })
	return []aggregateModel{
		{"count()", ofValues(fieldT, 0, size)},
		{"count(x)", ofValues(fieldX, 0, size)},
		{"count_if(v > 0)", ofValues(fieldV, 0, func(v values) record.Value {
			return size(slices.DeleteFunc(v, func(n record.Value) bool { return n.Sign() <= 0 }))
		})},
		{"sum(v)", ofValues(fieldV, 1, func(v values) record.Value { return fromRat(total(v)) })},
		{"avg(v)", ofValues(fieldV, 1, func(v values) record.Value { return fromRat(mean(v)) })},
		{"min(x)", ofValues(fieldX, 1, func(v values) record.Value { return v[0].Shortest() })},
		{"max(x)", ofValues(fieldX, 1, func(v values) record.Value { return v[len(v)-1].Shortest() })},
		{"max(v)", ofValues(fieldV, 1, func(v values) record.Value { return v[len(v)-1].Shortest() })},
		{"variance(v)", ofValues(fieldV, 2, func(v values) record.Value { return fromRat(variance(v)) })},
		{"round(stddev(v), 6)", ofValues(fieldV, 2, func(v values) record.Value {
			square, _ := variance(v).Float64()
			return record.Decimal(int64(math.Round(math.Sqrt(square)*1e6)), -6)
		})},
		{"median(v)", ofValues(fieldV, 1, func(v values) record.Value { return percentile(v, 50) })},
		{"quantile(v, 0)", ofValues(fieldV, 1, func(v values) record.Value { return percentile(v, 0) })},
		{"quantile(v, 0.93)", ofValues(fieldV, 1, func(v values) record.Value { return percentile(v, 93) })},
		{"quantile(v, 1)", ofValues(fieldV, 1, func(v values) record.Value { return percentile(v, 100) })},
		{"approx_quantile(v, 1)", ofValues(fieldV, 1, func(v values) record.Value { return percentile(v, 100) })},
		{"count_distinct(x)", distinct},
		{"approx_count_distinct(x)", distinct},
		{"list(v)", ofValues(fieldV, 0, list)},
		{"set(x)", ofValues(fieldX, 0, func(v values) record.Value { return list(unique(v)) })},
		{"arg_min(x, v)", witness(fieldV, 1)},
		{"arg_max(x, v)", witness(fieldV, -1)},
		{"first(x)", witness(fieldT, 1)},
		{"last(x)", witness(fieldT, -1)},
	}
}

// aggregateOf returns an aggregate step, by k or of all events, and its model.
func aggregateOf(calls []aggregateModel, byKey bool) (string, model) {
	var values []string
	for i, a := range calls {
		values = append(values, fmt.Sprintf("a%d: %q", i, a.call))
	}
	row := func(events []event) string {
		var fields []string
		for i, a := range calls {
			fields = append(fields, fmt.Sprintf(`"a%d":%s`, i, a.value(events)))
		}
		return strings.Join(fields, ",")
	}
	if !byKey {
		return "aggregate: {values: {" + strings.Join(values, ", ") + "}}", func(events []event) []string { return []string{row(events)} }
	}
	return "aggregate: {by: k, values: {" + strings.Join(values, ", ") + "}}", func(events []event) (rows []string) {
		for _, group := range groups(events, fieldK) {
			rows = append(rows, fmt.Sprintf(`"k":%s,%s`, group[0].k, row(group)))
		}
		return rows
	}
}

// byV orders events by v with nulls last, descending if sign is -1.
func byV(sign int) func(a, b event) int {
	return func(a, b event) int {
		if a.v.IsNull() || b.v.IsNull() {
			return -record.Compare(a.v, b.v)
		}
		return sign * record.Compare(a.v, b.v)
	}
}

func sortedBy(order func(a, b event) int, events []event) []event {
	return slices.SortedFunc(slices.Values(events), func(a, b event) int { return cmp.Or(order(a, b), compareEvents(a, b)) })
}

func wholeRecords(events []event) (rows []string) {
	for _, e := range events {
		rows = append(rows, e.fields())
	}
	return rows
}

type topModel struct {
	n, sign                   int
	byKey, ties, unique, rank bool
}

func (m topModel) step() string {
	step := fmt.Sprintf("top: {n: %d, order: v %s, ties: %t, unique: %t", m.n, map[int]string{1: "asc", -1: "desc"}[m.sign], m.ties, m.unique)
	if m.byKey {
		step += ", by: k"
	}
	if m.rank {
		step += ", rank: place"
	}
	return step + "}"
}

func (m topModel) rows(events []event) (rows []string) {
	all := [][]event{events}
	if m.byKey {
		all = groups(events, fieldK)
	}
	order := byV(m.sign)
	for _, group := range all {
		group = sortedBy(order, group)
		if m.unique {
			group = slices.CompactFunc(group, func(a, b event) bool { return order(a, b) == 0 })
		}
		for i, e := range group {
			if m.ties {
				i = slices.IndexFunc(group, func(other event) bool { return order(other, e) == 0 })
			}
			if i < m.n && m.rank {
				rows = append(rows, fmt.Sprintf(`%s,"place":%d`, e.fields(), i+1))
			} else if i < m.n {
				rows = append(rows, e.fields())
			}
		}
	}
	return rows
}

// nestModel nests the events of input 1 in those of input 0, by k.
func spelling(v record.Value) string { return string(record.AppendText(nil, v)) }

// match says whether two keys of a nest or a join match.
func match(a, b record.Value) bool {
	if a.Kind() == record.Number && b.Kind() == record.Number {
		return record.CompareNumbers(a, b) == 0
	}
	return !a.IsNull() && !b.IsNull() && spelling(a) == spelling(b)
}

func nestModel(events []event) (rows []string) {
	place := func(e event) record.Value {
		if n, ok := record.ParseNumber(spelling(e.k), '.'); ok {
			return n.Shortest()
		}
		return e.k
	}
	for _, parent := range sortedBy(func(a, b event) int { return record.Compare(place(a), place(b)) }, events) {
		if parent.input != 0 {
			continue
		}
		var children []string
		for _, child := range sortedBy(byV(-1), events) {
			if child.input == 1 && match(parent.k, child.k) {
				children = append(children, "{"+child.fields()+"}")
			}
		}
		rows = append(rows, fmt.Sprintf(`%s,"kids":[%s]`, parent.fields(), strings.Join(children, ",")))
	}
	return rows
}
