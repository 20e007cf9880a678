package model

import (
	"cmp"
	"slices"
	"time"
)

// reach is which records of its key a join pairs a record with.
type reach int

const (
	// inWindow is that of a join with neither `within` nor `as_of`.
	inWindow reach = iota
	inRange
	always
	asOf
)

// pairing is a join of rows whose fields are known.
type pairing struct {
	joinType string
	keys     matching
	reach    reach
	timing   timing
	// from and to bound the right time less the left time, if bounded is set.
	from, to time.Duration
	bounded  bool
	where    *expression
	// names has the fields of each side, and prefix is for those of the right that are taken.
	names  [2][]string
	prefix string
	// self is set if each row is on both sides, and ends for each side whose window the join ends.
	self bool
	ends [2]bool
	// followed is set if a reduce step comes after it.
	followed bool
}

func (p *pairing) is(types ...string) bool { return slices.Contains(types, p.joinType) }

func (p *pairing) rightName(name string) string {
	if slices.Contains(p.names[0], name) {
		return p.prefix + name
	}
	return name
}

// pair gives a row the fields of both sides, of which one may be empty.
func (p *pairing) pair(r, left, right row) row {
	r.fields = nil
	for _, name := range p.names[0] {
		r.fields = append(r.fields, field{name, objectOf(left.fields).get(name)})
	}
	for _, name := range p.names[1] {
		r.fields = append(r.fields, field{p.rightName(name), objectOf(right.fields).get(name)})
	}
	return r
}

// matches returns the right records of a left one, in their turns.
func (p *pairing) matches(left row, rights []row) (found []row, err error) {
	for _, right := range rights {
		if keysMatch(p.keys.key(left), p.keys.key(right)) && (p.reach != asOf || compareTimes(right, left) <= 0) {
			found = append(found, right)
		}
	}
	if p.reach == asOf && found != nil {
		found = found[len(found)-1:]
	}
	return slices.DeleteFunc(found, func(right row) bool {
		if apart := right.time.at.Sub(left.time.at); p.bounded && (apart < p.from || apart > p.to) {
			return true
		}
		if p.where == nil {
			return false
		}
		holds, failure := p.where.eval(p.pair(left, left, right))
		err = cmp.Or(err, failure)
		return !holds.isTrue()
	}), err
}

// joined is a row of a join, with what orders it.
type joined struct {
	row
	// atEnd is set if only the end shows that it has no match.
	atEnd bool
	// earlier is the turn of a pair's other record than the one whose turn it has.
	earlier int
}

// later returns the one of two records whose time their pair has.
func later(left, right row) row { return slices.MaxFunc([]row{left, right}, compareTurns) }

// waits reports whether a record with no match comes last, in a join over time that has no bound.
// It keeps its place in a window, before a step that may go by its time, and with a null key.
func (p *pairing) waits(r row) bool {
	return r.window.end.IsZero() && (!p.followed || p.timing != timed) && keysMatch(p.keys.key(r), p.keys.key(r))
}

func (p *pairing) joinGroup(group []row) (out []joined, undecided string) {
	lefts, _ := p.keys.side(group, 0)
	rights, _ := p.keys.side(group, 1)
	paired := map[int]bool{}
	for _, left := range lefts {
		found, err := p.matches(left, rights)
		alone := joined{row: left, atEnd: p.reach == always && p.waits(left)}
		switch {
		case err != nil:
			return nil, "a `where` that fails"
		case len(found) == 0 && p.is("anti"):
			out = append(out, alone)
		case len(found) == 0 && p.is("left", "full"):
			alone.row = p.pair(left, left, row{})
			out = append(out, alone)
		case len(found) > 0 && p.is("semi"):
			if p.reach == always {
				first := later(left, found[0])
				first.fields = left.fields
				alone = joined{first, false, min(left.turn, found[0].turn)}
			}
			out = append(out, alone)
		case !p.is("semi", "anti"):
			for _, right := range found {
				r := p.pair(later(left, right), left, right)
				r.key, paired[right.turn] = left.key, true
				out = append(out, joined{r, false, min(left.turn, right.turn)})
			}
		}
	}
	for _, right := range rights {
		if !paired[right.turn] && p.is("right", "full") {
			out = append(out, joined{row: p.pair(right, row{}, right), atEnd: !p.bounded && p.waits(right)})
		}
	}
	return out, ""
}

func (p *pairing) compare(a, b joined) int {
	atEnd := func(j joined) int { return map[bool]int{true: 1}[j.atEnd] }
	switch {
	case p.reach == inWindow:
		return cmp.Or(comparePlaces(a.row, b.row), compare(a.key, b.key), compareRecords(a.row, b.row))
	case p.timing != timed:
		return cmp.Or(atEnd(a)-atEnd(b), compareTurns(a.row, b.row), a.earlier-b.earlier)
	}
	return cmp.Or(atEnd(a)-atEnd(b), compareTimes(a.row, b.row), a.window.compare(b.window), compare(meetingPlace(a.key), meetingPlace(b.key)),
		compareTurns(a.row, b.row), a.earlier-b.earlier)
}

// hasOtherSpellings reports whether two keys have one value and are not written alike. match_test.go has those.
func hasOtherSpellings(rows []row) bool {
	byValue := func(a, b row) int { return compare(meetingPlace(a.key), meetingPlace(b.key)) }
	return len(groups(rows, byValue)) < len(groups(rows, func(a, b row) int { return compare(a.key, b.key) }))
}

func (p *pairing) reduce(rows []row) (out []row) {
	if p.self {
		rows = slices.Concat(onSide(0, slices.Clone(rows)), onSide(1, slices.Clone(rows)))
	}
	for i, r := range rows {
		if p.ends[r.input] {
			r = r.outOfWindow()
		}
		r.key, r.hidden, r.ended = listOf(p.keys.key(r)...).asKey(), false, window{}
		rows[i] = r
	}
	if hasOtherSpellings(rows) {
		return []row{{undecided: "keys in several spellings"}}
	}
	if p.reach != inWindow {
		rows = inTurn(rows, p.timing)
	}
	if p.reach != inWindow && p.timing == timed {
		// At one time, right records come first.
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(compareTimes(a, b), b.input-a.input) })
	}
	for i := range rows {
		rows[i].turn = i
	}
	var all []joined
	for _, group := range groups(rows, comparePlaces) {
		made, undecided := p.joinGroup(group)
		if undecided != "" {
			return []row{{undecided: undecided}}
		}
		all = append(all, made...)
	}
	slices.SortStableFunc(all, p.compare)
	for i, j := range all {
		if p.reach != inWindow && p.timing == timed {
			j.origin.path = append(slices.Clip(j.origin.path), j.earlier)
		} else if p.reach != inWindow {
			j.origin.path = []int{i}
		}
		out = append(out, j.row)
	}
	if p.followed && p.timing == timed && len(all) <= maxRows && sidesTie(all) {
		return []row{{undecided: "rows of two sides that no input orders"}}
	}
	return out
}

// sidesTie reports whether two rows have the places of records from either side, at one time, that are not two of the input.
func sidesTie(all []joined) bool {
	for _, left := range all {
		for _, right := range all {
			if left.input < right.input && compare(left.origin.time, right.origin.time) == 0 &&
				(left.origin.made || right.origin.made || left.origin.path[0] == right.origin.path[0]) {
				return true
			}
		}
	}
	return false
}
