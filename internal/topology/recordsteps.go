package topology

import (
	"math"
	"strconv"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/reducers"
)

// carry takes the records through the reduce step whole: as their values alone where their
// fields are known, and otherwise as objects.
func (r *reduction) carry() reducers.Carrier {
	carrier := reducers.Carrier{From: r.in.shape(), Object: record.NoSlot}
	if len(r.all) > 1 || !carrier.From.Closed() {
		carrier.Object = r.out.chain.slot()
		r.out.source = &carriedSource{carrier.Object, r.all}
	} else {
		for _, column := range carrier.From.Columns() {
			carrier.Columns = append(carrier.Columns, r.out.chain.slot())
			r.out.put(column.Name, carrier.Columns[len(carrier.Columns)-1])
		}
	}
	r.out.emitted = r.out.shape()
	return carrier
}

func topStep() Step {
	return Step{Name: "top", Example: "{n: 3, order: hits desc}",
		Doc: "Emits the first n records of each group. Remaining ties go to the smaller record, field by field. Nulls come last.",
		Keys: []Key{
			{Name: "n", Required: true, form: upTo(math.MaxInt32), Doc: "How many records to keep."},
			{Name: "order", Required: true, form: listOf(aValue()), Doc: "What to order by, such as `hits desc`. The first term must say `asc` or `desc`."},
			{Name: "by", form: fields(), Doc: "The fields that make a group. By default all records are one."},
			{Name: "ties", Default: "false", form: aBoolean(), Doc: "Keeps all that tie with the last."},
			{Name: "unique", Default: "false", form: aBoolean(), Doc: "Keeps one record for each value of `order`."},
			{Name: "rank", Doc: "The name of a last field with the rank, from 1. Ranks are equal for ties only under `ties`."},
		},
		reduce: func(l *loader, s stepValue, r *reduction) reducers.Reducer {
			top := &reducers.Top{
				N:     l.positive(s.keys["n"], 1, math.MaxInt32),
				Order: l.order(s.keys["order"], r.in, "top", true),
				Ties:  l.boolean(s.keys["ties"]), Unique: l.boolean(s.keys["unique"]),
				Records: r.carry(), Rank: record.NoSlot,
			}
			if order := s.keys["order"]; order != nil && len(items(order)) == 0 {
				l.fail(order, "top needs something to order by, such as `hits desc`")
			}
			for _, field := range l.fieldList(s.keys["by"], r.in) {
				top.By = append(top.By, field.value)
			}
			if name, ok := l.scalar(s.keys["rank"]); ok {
				l.checkNotLabel(name, s.keys["rank"], r.out)
				top.Rank = r.out.chain.slot()
				r.out.put(name, top.Rank)
			}
			r.within = &top.Within
			return top
		}}
}

func distinctStep() Step {
	return Step{Name: "distinct", form: fields(), Example: "[user, url]",
		Doc: "Emits each combination of these fields once. `distinct: all` emits each whole record once; the order of its fields and its nulls do not make a record another.",
		reduce: func(l *loader, s stepValue, r *reduction) reducers.Reducer {
			if s.node.Kind == yaml.ScalarNode && s.node.Value == "all" {
				distinct := &reducers.Counted{Records: r.carry()}
				r.within = &distinct.Within
				return distinct
			}
			return l.aggregate(s.node, nil, r)
		}}
}

func sortStep() Step {
	return Step{Name: "sort", form: listOf(aValue()), Example: "[bytes desc, ts]",
		Doc: "Emits all records in one total order, `asc` by default. Ties go to the smaller record, field by field. Nulls come last.",
		reduce: func(l *loader, s stepValue, r *reduction) reducers.Reducer {
			sort := &reducers.Sort{Order: l.order(s.node, r.in, "sort", false), Records: r.carry()}
			r.within = &sort.Within
			return sort
		}}
}

func shuffleStep() Step {
	return Step{Name: "shuffle", Example: "{seed: 7}",
		Doc:  "Emits all records, duplicates too, in a uniformly random order that the seed and the input fix.",
		Keys: []Key{{Name: "seed", Default: "0", form: anInteger(), Doc: "A whole number."}},
		reduce: func(l *loader, s stepValue, r *reduction) reducers.Reducer {
			var seed int64
			if text, ok := l.scalar(s.keys["seed"]); ok {
				var err error
				if seed, err = strconv.ParseInt(text, 10, 64); err != nil {
					l.fail(s.keys["seed"], "a seed is a whole number of up to 18 digits, not %q", text)
				}
			}
			shuffle := &reducers.Counted{Records: r.carry(), Shuffle: true, Seed: uint64(seed)}
			r.within = &shuffle.Within
			return shuffle
		}}
}

func nestStep() Step {
	childKeys := append(sideKeys(), Key{Name: "order", form: listOf(aValue()), Doc: "The children's order, written as for `sort`."})
	return Step{Name: "nest", Example: "{parent: {input: posts, key: id}, child: {input: comments, key: post, order: id}, as: comments}",
		Doc: "Emits each parent with its children as a list in a last field. Children with no parent are rejected. It must be the first reduce step of a job with two inputs.",
		Keys: []Key{
			{Name: "parent", Required: true, form: mappingOf(sideKeys()), Doc: "`input` names the parents' input, and `key` has their key: a field or a list of them."},
			{Name: "child", Required: true, form: mappingOf(childKeys), Doc: "`input` and `key` likewise, and perhaps an `order` for the children, written as for `sort`."},
			{Name: "as", Doc: "The name of the list. By default, that of the children's input."},
		},
		reduce: func(l *loader, s stepValue, r *reduction) reducers.Reducer {
			parent, child := l.settings(s.keys["parent"], "parent", sideKeys()), l.settings(s.keys["child"], "child", childKeys)
			parents, children := l.twoInputs(s, r, "nest", "parent", "child", parent, child)
			nest := &reducers.Nest{IsParent: r.in == parents, From: r.in.shape(), Record: r.out.chain.slot(), Children: r.out.chain.slot()}
			r.within = &nest.Within
			if parents == nil {
				return nest
			}
			own := child
			if nest.IsParent {
				own = parent
			}
			nest.Key, nest.Order = l.key(own["key"], r.in), l.order(own["order"], r.in, "nest", false)

			r.out.source = &carriedSource{nest.Record, []*layout{parents}}
			r.out.emitted = r.out.shape()
			name, given := l.scalar(s.keys["as"])
			if !given {
				name = children.input
			}
			l.checkNotLabel(name, s.node, r.out)
			r.out.put(name, nest.Children)
			return nest
		}}
}
