package model

import (
	"fmt"
	"slices"
	"time"
)

// joins draws one or more, with their inputs, and returns the flow of the job's steps.
func (d *jobDrawer) joins() *flow {
	first := d.newInput(pick(d.t, "own stages", 0, 0, 1, 0, 2))
	more := pick(d.t, "more joins", 0, 0, 1, 0, 2)
	var f *flow
	switch pick(d.t, "first join", "two inputs", "two inputs", "self", "rows so far") {
	case "two inputs":
		f = d.joinInputs(first, d.newInput(pick(d.t, "own stages", 0, 0, 1)), more == 0)
	case "self":
		f = d.joinInputs(first, first, more == 0)
	default:
		first.endAnyWindow()
		f, more = goOn(first), max(more, 1)
	}
	for range more {
		if oneIn(d.t, 3, "stage between") {
			f.stage()
		}
		f.mapSteps()
		d.joinToRowsSoFar(f)
	}
	return f
}

func (f *flow) endAnyWindow() {
	if f.windowed() {
		f.endWindow()
	}
}

// settleFields makes the fields known.
func (f *flow) settleFields() {
	if !f.known {
		f.add(f.selectFields(f.fields))
	}
}

// drawReach returns one that suits both sides.
func drawReach(left, right *flow) reach {
	switch {
	case left.timing == timed && right.timing == timed:
		return pick(left.t, "reach", inRange, asOf, inRange, always, inWindow, inRange, asOf)
	case left.timing == untimed && right.timing == untimed && !left.reduced && !right.reduced:
		return pick(left.t, "reach", always, inWindow)
	}
	return inWindow
}

// joinInputs draws a join that names both of its inputs, with the steps that they share before it.
func (d *jobDrawer) joinInputs(left, right *flow, mayRoute bool) *flow {
	t := d.t
	d.firstIsNamed = true
	p := &pairing{reach: drawReach(left, right), self: left == right}
	reduced, bothTimed := left.reduced || right.reduced, left.mayWindow() && right.mayWindow()
	shareWindow := bothTimed && (p.reach == inWindow || !reduced) && oneIn(t, map[bool]int{true: 2, false: 4}[p.reach == inWindow], "window")
	// Only a select after the join settles the names of fields that are not known. A plain join orders by them.
	open := p.reach != inWindow && !reduced && !left.known && !right.known && oneIn(t, 3, "open")
	for side, f := range []*flow{left, right} {
		if p.reach == inWindow && !p.self || shareWindow || p.reach == inWindow && f.windowing == sessionsUsed {
			f.endAnyWindow()
		}
		f.endOpenWindow()
		if shareWindow && f.unread != nil {
			f.known = false
		}
		if !open {
			f.settleFields()
		}
		p.ends[side] = p.reach != inWindow && reduced
	}
	f, other := goOn(left), right.fork()
	if p.ends[0] {
		f.leaveWindow()
		other.leaveWindow()
	}
	if common := commonFields(f, other); mayRoute && common != nil && oneIn(t, 5, "shared step") {
		own := f.fields
		f.fields, f.windowShown = common, false
		f.add(pick(t, "shared step", f.filter, f.partition, f.bin)())
		f.fields = own
		if p.ends[0] {
			f.windowing = windowsEnded
		}
	}
	if shareWindow {
		f.startWindow(f.scheme())
	}
	rightName := d.inputs[slices.Index(d.ends, right)].name
	f.addReduce(f.join(p, other, "input: a, ", rightName))
	if open {
		f.add(f.selectFields(f.fields))
	}
	return f
}

// commonFields returns those that both sides have, and declare alike.
func commonFields(left, right *flow) (names []string) {
	for _, name := range left.fields {
		if slices.Contains(right.fields, name) && left.declared[name] == right.declared[name] {
			names = append(names, name)
		}
	}
	return names
}

// rightSide returns an input to join to the rows so far: a new one, or now and then one that the job has used.
func (d *jobDrawer) rightSide(f *flow) int {
	i := below(d.t, len(d.ends), "input")
	prefixed := func(name string) bool { return slices.Contains(f.fields, d.inputs[i].name+"_"+name) }
	if used := d.ends[i]; oneIn(d.t, 4, "used again") && used.known && !used.reduced && (i > 0 || d.firstIsNamed) && !slices.ContainsFunc(used.fields, prefixed) {
		return i
	}
	right := d.newInput(pick(d.t, "own stages", 0, 0, 1))
	right.endAnyWindow()
	right.known = right.known && right.unread == nil
	right.settleFields()
	d.inputs[len(d.inputs)-1].joinedLater = true
	return len(d.inputs) - 1
}

func (d *jobDrawer) joinToRowsSoFar(f *flow) {
	i := d.rightSide(f)
	right := d.ends[i]
	p := &pairing{reach: drawReach(f, right)}
	inWindows := p.reach == inWindow && f.mayWindow() && right.mayWindow()
	if f.windowed() && (p.reach == inWindow && (!inWindows || f.windowing == sessionsUsed) || right.reduced && !f.windowsEmitted || oneIn(d.t, 3, "none")) {
		f.endWindow()
	}
	if inWindows && oneIn(d.t, 2, "window") {
		f.startWindow(f.scheme())
	}
	f.settleFields()
	steps := slices.Clone(right.steps)
	if p.reach != inWindow && (f.windowsEmitted || !f.windowed()) {
		p.ends[0] = true
		f.leaveWindow()
	} else if f.windowed() {
		steps = append(steps, f.windows.asStep())
	}
	s := f.join(p, right.fork(), "", d.inputs[i].name)
	s.right = &branch{i, append(steps, entrance(s)...)}
	f.addReduce(s)
}

// joinKey draws the key of one side, whose values mostly have one spelling.
func (f *flow) joinKey(preferred []string) (key columns) {
	for _, name := range preferred {
		if !slices.Contains(f.fields, name) {
			name = f.field().source
		}
		key = append(key, named{name, f.named(name)})
	}
	return key
}

// bound draws the `within` and `as_of` of a join.
func (f *flow) bound(p *pairing) (keys []string) {
	switch {
	case p.reach == always:
		return []string{"within: always"}
	case p.reach == asOf && oneIn(f.t, 2, "within"):
		p.bounded, p.from = true, -f.span()
		return []string{"as_of: true", "within: " + length(-p.from)}
	case p.reach == asOf:
		return []string{"as_of: true"}
	case p.reach == inRange && oneIn(f.t, 4, "either way"):
		p.bounded, p.to = true, f.span()
		p.from = -p.to
		return []string{"within: " + length(p.to)}
	case p.reach == inRange:
		p.bounded, p.from = true, 10*time.Second*pick[time.Duration](f.t, "from", 0, -1, -3, 1, -6, 2)
		p.to = p.from + 10*time.Second*pick[time.Duration](f.t, "width", 3, 1, 0, 6)
		return []string{"within: " + flowList([]string{length(p.from), length(p.to)})}
	}
	return nil
}

// pairCondition draws a `where` over the fields of a pair. The first so many are the left's.
func (f *flow) pairCondition(lefts int) expression {
	if oneIn(f.t, 5, "any condition") {
		return f.condition()
	}
	all := f.fields
	defer func() { f.fields = all }()
	f.fields = all[:lefts]
	left := f.safeNumber()
	f.fields = all[lefts:]
	return comparison(pick(f.t, "operator", "<", ">="), pick(f.t, "operand", left, left, f.smallNumber()), f.safeNumber())
}

// join draws the rest of p, with f's rows on its left.
func (f *flow) join(p *pairing, right *flow, leftInput, rightInput string) step {
	p.joinType, p.timing, p.prefix = pick(f.t, "type", "inner", "left", "right", "full", "semi", "anti"), f.timing, rightInput+"_"
	p.names = [2][]string{slices.Concat(f.unread, f.fields), slices.Concat(right.unread, right.fields)}
	parts := pick(f.t, "key", []string{"k"}, []string{"k"}, []string{"k"}, []string{"k", "g"}, []string{"g"})
	p.keys = matching{f.joinKey(parts), right.joinKey(parts)}
	keys := append([]string{fmt.Sprintf("left: {%skey: %s}", leftInput, p.keys[0].yaml()),
		fmt.Sprintf("right: {input: %s, key: %s}", rightInput, p.keys[1].yaml()), "type: " + p.joinType}, f.bound(p)...)

	own := f.fields
	for _, name := range right.fields {
		shown := p.rightName(name)
		f.addField(shown)
		f.kinds[shown], f.declared[shown] = right.kinds[name], right.declared[name]
		if slices.Contains(right.fixed, name) {
			f.fixed = append(slices.Clip(f.fixed), shown)
		}
	}
	if oneIn(f.t, 3, "where") {
		f.windowShown = false
		where := f.pairCondition(len(own))
		p.where, keys = &where, append(keys, "where: "+where.quoted())
	}
	if p.is("semi", "anti") {
		f.fields = own
	} else if f.unread != nil || right.unread != nil {
		// The fields that no expression reads are no longer all in front.
		f.known, f.unread = false, slices.Concat(f.unread, right.unread)
	}
	f.lag, f.byArrival = max(f.lag, right.lag), f.byArrival || right.byArrival || p.timing == untimed && p.reach != inWindow
	return f.joinStep(p, "join: "+flowMap(keys))
}

// joinStep returns the step for p, and notes what that does to the rows' times.
func (f *flow) joinStep(p *pairing, yaml string) step {
	s := step{yaml: yaml, apply: fit(), reduce: p.reduce, pairing: p}
	if p.reach == inWindow {
		f.keepOrigins(map[bool]int{true: 1}[p.is("semi", "anti")])
		s.keepsOrigins = f.hasOrigins()
		return f.inOnePiece(s)
	}
	s.apply, s.keepsOrigins, s.keepsTimes = p.timing.punctual(s.apply), true, true
	switch {
	case p.is("inner"), p.reach == always && p.is("semi"), p.reach == asOf && !p.is("right", "full"):
	case p.bounded:
		f.holdBack(max(p.to, -p.from))
	case f.windowed():
		f.holdBack(f.windows.size)
	default:
		f.holdBack(forever)
	}
	f.keepRecords()
	return s
}
