package topology

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/reducers"
)

func joinStep() Step {
	types := []string{string(reducers.InnerJoin), string(reducers.LeftJoin), string(reducers.RightJoin),
		string(reducers.FullJoin), string(reducers.SemiJoin), string(reducers.AntiJoin)}
	return Step{Name: "join", Example: "{left: {input: posts, key: id}, right: {input: comments, key: post}, type: left}",
		Doc: "Emits a row for each pair of records whose keys match, with the left's fields and then the right's. " +
			"It must be the first reduce step of a job with two inputs. Numbers match by value, and match text of the same spelling; null keys match nothing. " +
			"Rows come by key, then field by field. The records of a key spill to disk when they outgrow the memory.\n\n" +
			"A right field whose name is taken becomes `INPUT_name`. A name is taken if any left record of the batch or window has it, " +
			"or if a later step reads `INPUT_name`. A record with no match gets a null for each field of the other side. " +
			"With a `select` in each input's own steps, all rows have the same fields, and a later step that misspells one is refused. " +
			"With none, a field that neither side has is null, and is warned of.",
		Keys: []Key{
			{Name: "left", Required: true, form: mappingOf(sideKeys()), Doc: "`input` names the left input, and `key` has its key: a field or a list of them."},
			{Name: "right", Required: true, form: mappingOf(sideKeys()), Doc: "`input` and `key` likewise, for the right input."},
			{Name: "type", Default: "inner", form: oneOf(types...), Doc: "`inner` emits only pairs. `left`, `right` and `full` also emit the records with no match of that side, or of both. " +
				"`semi` emits each left record that has a match, once and as it is, and `anti` each that has none."},
		},
		reduce: func(l *loader, s stepValue, r *reduction) reducers.Reducer {
			leftKeys, rightKeys := l.settings(s.keys["left"], "left", sideKeys()), l.settings(s.keys["right"], "right", sideKeys())
			join := &reducers.Join{Type: reducers.JoinType(l.choice(s.keys["type"], types...))}
			r.within = &join.Within
			left, right := l.twoInputs(s, r, "join", "left", "right", leftKeys, rightKeys)
			if left == nil {
				return join
			}
			own := rightKeys
			if r.in == left {
				own, join.Side = leftKeys, reducers.Left
			}
			join.Key = l.key(own["key"], r.in)
			if r.in == left || join.Type.Pairs() {
				join.From = r.in.shape()
			}
			if join.Type.Pairs() {
				join.Fields = reducers.JoinFields{Prefix: right.input + "_", Taken: takenNames(left, leftKeys["key"]),
					Known: [2][]string{reducers.Left: left.knownNames(), reducers.Right: right.knownNames()}}
			}
			r.layOutJoin(l.plan, join, left, right)
			return join
		}}
}

// layOutJoin gives the join's rows their fields.
func (r *reduction) layOutJoin(plan *Plan, join *reducers.Join, left, right *layout) {
	r.out.broken = left.broken || right.broken
	if left.source == nil && (right.source == nil || !join.Type.Pairs()) {
		names := left.knownNames()
		join.Columns = []record.Slot{}
		for _, name := range append(names, join.Fields.RightNames(names, join.Fields.Known[reducers.Right])...) {
			slot := r.out.chain.slot()
			join.Columns = append(join.Columns, slot)
			r.out.put(name, slot)
		}
	} else if join.Type.Pairs() {
		join.Record = r.out.chain.slot()
		r.out.source = &joinedSource{plan, join.Record, left, right, &join.Fields}
	} else {
		join.Record = r.out.chain.slot()
		r.out.source = &carriedSource{join.Record, []*layout{left}}
	}
	r.out.emitted = r.out.shape()
}

// knownNames returns the names of the rows' fields, or nil if only the records can tell.
func (rows *layout) knownNames() (names []string) {
	if rows.source != nil {
		return nil
	}
	for _, column := range slices.Concat(rows.leading, rows.trailing) {
		names = append(names, column.Name)
	}
	return names
}

// takenNames returns the names that the job shows some records to have: their columns, and the fields of their key.
func takenNames(rows *layout, key *yaml.Node) (names []string) {
	for _, column := range rows.trailing {
		names = append(names, column.Name)
	}
	for _, part := range items(key) {
		if parsed, err := expr.Parse(part.Value); err == nil {
			if path, _ := parsed.Path(); len(path) == 1 {
				names = append(names, path[0])
			}
		}
	}
	return names
}

// joinedSource is a row of a join, where the fields of at least one side are not known when the job loads.
type joinedSource struct {
	plan        *Plan
	slot        record.Slot
	left, right *layout
	fields      *reducers.JoinFields
}

// read passes the request on as carriedSource does. It counts on a side only if the other cannot have the field.
func (s *joinedSource) read(r request, readings [][]string) (values []expr.Eval, _ error) {
	for _, path := range readings {
		values = append(values, readSlot(s.slot, path))
		if name, prefixed := strings.CutPrefix(path[0], s.fields.Prefix); prefixed && s.right.mayHave(request{path: append([]string{name}, path[1:]...)}) {
			s.fields.Prefixed, r.needed = append(s.fields.Prefixed, name), false
		}
	}
	inLeft, inRight := s.left.mayHave(r), s.right.mayHave(r)
	switch {
	case !inLeft:
		return values, s.right.ask(r)
	case !inRight:
		return values, s.left.ask(r)
	}
	s.share(r)
	return values, nil
}

// share counts on one side or the other for a field, unless one is known to have it.
func (s *joinedSource) share(r request) {
	var needs []InputNeed
	r.shared = &needs
	if s.left.ask(r) != nil || s.right.ask(r) != nil || len(needs) != 2 || slices.ContainsFunc(s.plan.SharedNeeds, func(known [2]InputNeed) bool {
		return slices.Equal(known[0].Need, needs[0].Need)
	}) {
		return
	}
	s.plan.SharedNeeds = append(s.plan.SharedNeeds, [2]InputNeed(needs))
	for _, side := range needs {
		side.Projection.Shared = append(side.Projection.Shared, side.Need)
	}
}

func (s *joinedSource) whole() record.Slot { return s.slot }
