package json

import (
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
)

// The bounds on what is learnt. A record that lies beyond them is parsed.
const (
	maxLayoutSize    = 8192
	maxStepsPerState = 64
	maxGapBytes      = 1024
)

// layouts teaches a matcher the gaps of good records: the text from one scalar to the next, such as `"},"user":`.
//
// A scalar's path says which lists and objects are open around it. So a gap that followed it in one good
// record may follow it in any, and whatever the matcher accepts is good, in any mixture of the records that
// it has seen. The names of each object are only learnt in one order, so no name can come twice.
type layouts struct {
	*simd.Matcher
	root  place
	paths int
	// searches numbers the searches among followers.
	searches int64
	// columns has the matcher's column for each slot that is read.
	columns map[record.Slot]int
	// encodings has one for each step.
	encodings []stepEncoding

	// The rest is for the unit that is being learnt. Its gap starts at from, after state, and encodes as encoded.
	parser  parser
	unit    string
	from    int
	state   simd.State
	encoded []byte
}

// stepEncoding is how a step adds to the encoding of the whole record.
type stepEncoding struct {
	// gap is written first. The step's scalar, if it has one, starts after size bytes.
	gap  record.Prefix
	size int
	kind simd.Kind
}

// place is a path at which values were seen.
type place struct {
	// node is nil unless the job reads this value, or something in it.
	node    *fieldNode
	members map[string]*place
	element *place
	// followers are the members of the same object that have come right after this one.
	followers []*place
	// seenBy is the last search that has come here.
	seenBy int64
	// after is the state that follows a scalar of each kind, or simd.Start if there was none.
	after [simd.Bare + 1]simd.State
}

func newLayouts(root *fieldNode, p *record.Projection, marks int) *layouts {
	l := &layouts{Matcher: simd.NewMatcher(len(p.Fields), marks), root: place{node: root}, columns: map[record.Slot]int{}}
	for i, f := range p.Fields {
		l.columns[f.Slot] = i
	}
	return l
}

func (l *layouts) isFull() bool { return l.Size()+l.paths >= maxLayoutSize }

func (l *layouts) forget() {
	l.Forget()
	l.root, l.paths = place{node: l.root.node}, 0
}

// learn takes the text of a good record's unit, for as far as the bounds allow.
func (l *layouts) learn(unit string) {
	l.parser.reset()
	l.unit, l.from, l.state, l.encoded = unit, 0, simd.Start, l.encoded[:0]
	if l.members(strings.IndexByte(unit, '{'), &l.root) != failed {
		l.endGap(len(unit), simd.Step{Kind: simd.End, Column: simd.NoColumn})
	}
	l.unit = ""
}

// value learns the value at i. Like the parser's methods it returns the index after that, or failed.
func (l *layouts) value(i int, at *place) int {
	step := simd.Step{Kind: simd.Literal, Column: simd.NoColumn}
	if at.node != nil && at.node.slot != record.NoSlot {
		step.Column = l.columns[at.node.slot]
	}
	c := l.unit[i]
	if c != '{' && c != '[' {
		return l.scalar(i, at, step)
	}
	if step.Column != simd.NoColumn && !l.endGap(i+1, step) {
		return failed
	}
	if c == '{' {
		l.encoded = append(l.encoded, record.BeginObject)
		i = l.members(i, at)
	} else {
		l.encoded = append(l.encoded, record.BeginList)
		i = l.elements(i, at)
	}
	l.encoded = append(l.encoded, record.End)
	return i
}

func (l *layouts) scalar(i int, at *place, step simd.Step) int {
	// A string's quotes belong to the gaps.
	quote := 0
	step.Kind = simd.Bare
	if l.unit[i] == '"' {
		step.Kind, quote = simd.Text, 1
	}
	if at.after[step.Kind] == simd.Start {
		at.after[step.Kind] = l.NewState()
	}
	end := l.parser.skip(l.unit, i, 0)
	step.Next, step.Width = at.after[step.Kind], end-quote-i
	if !l.endGap(i+quote, step) {
		return failed
	}
	l.from = end - quote
	return end
}

func (l *layouts) elements(i int, list *place) int {
	if list.element == nil {
		list.element = &place{}
		l.paths++
	}
	i, more := l.parser.nextMember(l.unit, i, true, ']')
	for more {
		i, more = l.parser.nextMember(l.unit, l.value(i, list.element), false, ']')
	}
	return i
}

func (l *layouts) members(i int, object *place) int {
	var last *place
	i, more := l.parser.nextMember(l.unit, i, true, '}')
	for more {
		name, start := l.parser.fieldName(l.unit, i)
		member := l.member(object, name)
		if member == nil || last != nil && !l.order(last, member) {
			return failed
		}
		last, l.encoded = member, record.AppendName(l.encoded, name)
		i, more = l.parser.nextMember(l.unit, l.value(start, member), false, '}')
	}
	return i
}

// member returns nil if there is no room for it.
func (l *layouts) member(object *place, name string) *place {
	if known := object.members[name]; known != nil || l.isFull() || len(name) > maxGapBytes {
		return known
	}
	if object.members == nil {
		object.members = map[string]*place{}
	}
	member := &place{}
	if object.node != nil {
		member.node = object.node.children[name]
	}
	object.members[strings.Clone(name)] = member
	l.paths++
	return member
}

// order lets one member follow another, unless it may already come before that.
func (l *layouts) order(first, second *place) bool {
	if slices.Contains(first.followers, second) {
		return true
	}
	l.searches++
	if len(first.followers) == maxStepsPerState || second.leadsTo(first, l.searches) {
		return false
	}
	first.followers = append(first.followers, second)
	return true
}

func (p *place) leadsTo(other *place, search int64) bool {
	if p.seenBy == search {
		return false
	}
	p.seenBy = search
	return p == other || slices.ContainsFunc(p.followers, func(next *place) bool { return next.leadsTo(other, search) })
}

// endGap adds the steps for the text up to end, the last of which is like last.
func (l *layouts) endGap(end int, last simd.Step) bool {
	gap := l.unit[l.from:end]
	if len(gap) > maxGapBytes {
		return false
	}
	// A bare value's step leaves a byte free, as the others need for what shows their kind.
	// So where a long gap is cut depends only on the text before the cut.
	for len(gap) > simd.MaxLiteralBytes || len(gap) == simd.MaxLiteralBytes && last.Kind == simd.Bare {
		if !l.take(simd.Step{Literal: gap[:simd.MaxLiteralBytes], Kind: simd.Literal, Column: simd.NoColumn}, nil) {
			return false
		}
		gap = gap[simd.MaxLiteralBytes:]
	}
	last.Literal = gap
	taken := l.take(last, l.encoded)
	l.from, l.encoded = end, l.encoded[:0]
	return taken
}

// take moves on by a step, which it adds if that is new. A Literal leads to a state of its own.
func (l *layouts) take(s simd.Step, encoded []byte) bool {
	next, found, others := l.Find(l.state, s.Literal, s.Kind)
	if found {
		l.state = next
		return true
	}
	if others == maxStepsPerState || l.isFull() {
		return false
	}
	if s.Kind == simd.Literal {
		s.Next = l.NewState()
	}
	name := l.Add(l.state, s)
	l.encodings = append(l.encodings, make([]stepEncoding, max(l.Size()-len(l.encodings), 0))...)
	l.encodings[name.Index()] = stepEncoding{record.PrefixOf(encoded), len(s.Literal), s.Kind}
	l.state = s.Next
	return true
}
