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

// These give the fields as keys.
func fieldK(e event) record.Value { return e.k.Shortest() }
func fieldV(e event) record.Value { return e.v.Shortest() }
func fieldX(e event) record.Value { return e.x.Shortest() }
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

func writtenX(e event) record.Value { return e.x }

func origin(e event) record.Value { return list([]record.Value{fieldT(e), record.Int(int64(e.place))}) }

// compareBy orders events by what a field spells, descending if sign is -1. Other text is then after all else, and nulls are always last.
func compareBy(field func(event) record.Value, sign int) func(a, b event) int {
	key := func(e event) (tier int, _ record.Value) {
		v := field(e)
		switch n, isNumber := record.ParseNumber(strings.TrimPrefix(v.Str(), "$"), '.'); {
		case v.IsNull():
			return 2, v
		case v.Kind() != record.Text:
			return 0, v
		case isNumber:
			return 0, n.Shortest()
		}
		return max(-sign, 0), v
	}
	return func(a, b event) int {
		aTier, x := key(a)
		bTier, y := key(b)
		return cmp.Or(cmp.Compare(aTier, bTier), sign*record.Compare(x, y))
	}
}

// extreme is the smallest x among the events with the least by, or with the greatest if sign is -1.
func extreme(x, by func(event) record.Value, sign int) func([]event) record.Value {
	return func(events []event) record.Value {
		events = slices.DeleteFunc(slices.Clone(events), func(e event) bool { return x(e).IsNull() || by(e).IsNull() })
		if len(events) == 0 {
			return record.NullValue()
		}
		return x(slices.MinFunc(events, func(a, b event) int { return cmp.Or(compareBy(by, sign)(a, b), record.Compare(x(a), x(b))) }))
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
		{"sum_if(v, k == 7)", func(events []event) record.Value {
			events = slices.DeleteFunc(slices.Clone(events), func(e event) bool { return !equal(e.k, number("7")) })
			return ofValues(fieldV, 1, func(v values) record.Value { return fromRat(total(v)) })(events)
		}},
		{"avg(v > 0)", ofValues(fieldV, 1, func(v values) record.Value {
			all := int64(len(v))
			return fromRat(big.NewRat(int64(len(slices.DeleteFunc(v, func(n record.Value) bool { return n.Sign() <= 0 }))), all))
		})},
		{"avg(v)", ofValues(fieldV, 1, func(v values) record.Value { return fromRat(mean(v)) })},
		{"min(x)", extreme(fieldX, fieldX, 1)},
		{"max(x)", extreme(fieldX, fieldX, -1)},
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
		{"list(v, x)", func(events []event) record.Value {
			var all values
			for _, e := range sortedBy(func(a, b event) int { return cmp.Or(compareBy(fieldX, 1)(a, b), record.Compare(fieldV(a), fieldV(b))) }, events) {
				if !e.v.IsNull() {
					all = append(all, fieldV(e))
				}
			}
			return list(all)
		}},
		{"arg_min(x, v)", extreme(writtenX, fieldV, 1)},
		{"arg_max(x, v)", extreme(writtenX, fieldV, -1)},
		{"arg_max(x, k)", extreme(writtenX, fieldK, -1)},
		{"first(x)", extreme(writtenX, origin, 1)},
		{"last(x)", extreme(writtenX, origin, -1)},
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
			rows = append(rows, fmt.Sprintf(`"k":%s,%s`, fieldK(group[0]), row(group)))
		}
		return rows
	}
}

func sortedBy(order func(a, b event) int, events []event) []event {
	return slices.SortedFunc(slices.Values(events), func(a, b event) int { return cmp.Or(order(a, b), breakTie(a, b)) })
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
	order := compareBy(fieldV, m.sign)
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

func spelling(v record.Value) string { return string(record.AppendText(nil, v)) }

// equal says whether two keys of a nest, a join or a lookup are equal.
func equal(a, b record.Value) bool {
	switch {
	case a.IsNull() || b.IsNull():
		return false
	case a.Kind() == record.Number && b.Kind() == record.Number:
		return record.CompareNumbers(a, b) == 0
	case a.Kind() == record.Bool || b.Kind() == record.Bool:
		return strings.EqualFold(spelling(a), spelling(b))
	}
	return spelling(a) == spelling(b) || spelling(a.AsKey()) == spelling(b.AsKey())
}

// matches returns the candidates whose keys equal key and, if there are such, are spelled like it.
func matches[T any](key record.Value, candidates []T, keyOf func(T) record.Value) []T {
	all := slices.DeleteFunc(slices.Clone(candidates), func(c T) bool { return !equal(key, keyOf(c)) })
	for _, wanted := range []string{spelling(key), spelling(key.AsKey())} {
		if alike := slices.DeleteFunc(slices.Clone(all), func(c T) bool { return spelling(keyOf(c).AsKey()) != wanted }); len(alike) > 0 {
			return alike
		}
	}
	return all
}

func writtenK(e *event) record.Value { return e.k }

// nestModel nests the events of input 1 in those of input 0, by k.
func nestModel(events []event) (rows []string) {
	place := func(e *event) record.Value {
		if n, ok := record.ParseNumber(spelling(e.k), '.'); ok {
			return n.Shortest()
		}
		return e.k
	}
	var parents []*event
	for i, e := range events {
		if e.input == 0 {
			parents = append(parents, &events[i])
		}
	}
	children := map[*event][]string{}
	for _, child := range sortedBy(compareBy(fieldV, -1), events) {
		if child.input == 1 {
			for _, parent := range matches(child.k, parents, writtenK) {
				children[parent] = append(children[parent], "{"+child.fields()+"}")
			}
		}
	}
	slices.SortFunc(parents, func(a, b *event) int { return cmp.Or(record.Compare(place(a), place(b)), compareEvents(*a, *b)) })
	for _, parent := range parents {
		rows = append(rows, fmt.Sprintf(`%s,"kids":[%s]`, parent.fields(), strings.Join(children[parent], ",")))
	}
	return rows
}
