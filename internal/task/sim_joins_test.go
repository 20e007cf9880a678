package task_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// timedJoin is a join of the inputs l and r by k.
type timedJoin struct {
	joinType, keys string
	// matches picks a left record's among the right ones of its key, which are in order.
	matches func(left *event, rights []*event) []*event
	// endless is set if records with no match come last.
	endless bool
}

// pair is a row of a join. One of its records may be nil.
type pair struct {
	left, right *event
	atEnd       bool
}

// later returns the record whose time and place the row has. At one time, right records come first.
func (p pair) later() *event {
	if p.left == nil || p.right != nil && p.right.ms > p.left.ms {
		return p.right
	}
	return p.left
}

func (j timedJoin) pairs(events []*event) (pairs []pair) {
	is := func(types ...string) bool { return slices.Contains(types, j.joinType) }
	events = byTime(events)
	rights, paired := where(events, func(e *event) bool { return e.input == 1 }), map[*event]bool{}
	for _, left := range where(events, func(e *event) bool { return e.input == 0 }) {
		found := j.matches(left, where(rights, func(e *event) bool { return e.k == left.k }))
		switch {
		case len(found) == 0 && is("left", "full", "anti"), len(found) > 0 && is("semi"):
			pairs = append(pairs, pair{left, nil, j.endless})
		case !is("semi", "anti"):
			for _, right := range found {
				pairs, paired[right] = append(pairs, pair{left, right, false}), true
			}
		}
	}
	for _, right := range where(rights, func(e *event) bool { return !paired[e] && is("right", "full") }) {
		pairs = append(pairs, pair{nil, right, j.endless})
	}
	slices.SortStableFunc(pairs, func(a, b pair) int {
		atEnd, x, y := map[bool]int{true: 1}, a.later(), b.later()
		return cmp.Or(atEnd[a.atEnd]-atEnd[b.atEnd], cmp.Compare(x.ms, y.ms), cmp.Compare(x.k, y.k), y.input-x.input, x.id-y.id)
	})
	return pairs
}

func (j timedJoin) recipe() recipe {
	id := func(e *event) string {
		if e == nil {
			return "null"
		}
		return strconv.Itoa(e.id)
	}
	leftOnly := j.joinType == "semi" || j.joinType == "anti"
	return recipe{name: j.joinType + " join with " + j.keys, inputs: []string{"select: [k, v, {a: id}]", "select: [k, v, {b: id}]"}, needsMarker: j.endless,
		steps: fmt.Sprintf("- join: {left: {input: l, key: k}, right: {input: r, key: k}, type: %s, %s}\n- select: %s",
			j.joinType, j.keys, map[bool]string{true: "[a]", false: "[a, b]"}[leftOnly]),
		rows: func(events []*event) []string {
			return each(j.pairs(events), func(p pair) string {
				if leftOnly {
					return `{"a":` + id(p.left) + "}"
				}
				return `{"a":` + id(p.left) + `,"b":` + id(p.right) + "}"
			})
		}}
}

func inRange(from, to int64) func(*event, []*event) []*event {
	return func(left *event, rights []*event) []*event {
		return where(rights, func(e *event) bool { return from <= e.ms-left.ms && e.ms-left.ms <= to })
	}
}

func latest(within int64) func(*event, []*event) []*event {
	return func(left *event, rights []*event) []*event {
		rights = inRange(-within, 0)(left, rights)
		return rights[max(len(rights)-1, 0):]
	}
}

func timedJoinRecipes() []recipe {
	near := timedJoin{"inner", "within: 2s", inRange(-2000, 2000), false}
	intoWindows := near.recipe()
	join, _, _ := strings.Cut(intoWindows.steps, "\n")
	intoWindows.name, intoWindows.steps = "a join over time, into windows", join+"\n- window: 4s"+countAndSum
	intoWindows.rows = func(events []*event) []string {
		rows := each(near.pairs(events), func(p pair) *event { return &event{ms: p.later().ms, k: p.left.k, v: p.left.v} })
		return each(grouped(rows, hopping(4000, 4000)), group.row)
	}
	return append(each([]timedJoin{
		near,
		{"full", "within: [-1s, 3s]", inRange(-1000, 3000), false},
		{"anti", "within: [1s, 4s]", inRange(1000, 4000), false},
		{"semi", "within: [-4s, -500ms]", inRange(-4000, -500), false},
		{"left", "as_of: true", latest(unbounded), false},
		{"right", "as_of: true, within: 3s", latest(3000), false},
		{"full", "within: always, where: v < r_v", func(left *event, rights []*event) []*event {
			return where(rights, func(e *event) bool { return left.v < e.v })
		}, true},
	}, timedJoin.recipe), intoWindows)
}
