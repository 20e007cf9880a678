package simd

import "unsafe"

// MaxLiteralBytes is the size of a step's longest literal.
const MaxLiteralBytes = 32

// Kind is what a step takes after its literal.
type Kind uint8

// The kinds of step.
const (
	// Text takes the inside of a JSON string, whose quote ends the literal. Its span starts with that quote.
	Text Kind = iota
	// Bare takes true, false, null or a JSON number. It stops within 32 bytes, or else after two digits
	// of an exponent, so what follows must show that the value has ended.
	Bare
	// Literal takes no more. Its span is the literal's last byte.
	Literal
	// End is a Literal that ends the record.
	End
	// vacant is the kind of a state's first step while it has none.
	vacant
)

// State is a place between two steps, and also names the first step that is tried from there.
type State uint32

// Start is the state before a record.
const Start State = 0

const (
	stepBytes = 64
	spanBytes = int(unsafe.Sizeof(Span{}))
)

// Index numbers steps and states from 0.
func (s State) Index() int { return int(s / stepBytes) }

// step is laid out for the assembly, which adds a State to the address of the first.
type step struct {
	literal [MaxLiteralBytes]byte
	// mask has a bit for each byte of the literal, and lead counts those before the span.
	mask, lead uint32
	// next follows the step, and other is tried in its place, unless it is Start.
	next, other State
	// cell is the offset in bytes of the step's column.
	cell uint32
	// width is the size of all its spans so far, or 0 once they have differed. It changes no result.
	width uint32
	kind  Kind
	size  uint8
	_     [6]byte
}

var _ [stepBytes]byte = [unsafe.Sizeof(step{})]byte{}

func (s *step) text() string { return unsafe.String(&s.literal[0], s.size) }

// Step is a literal and what follows it.
type Step struct {
	// Literal has from 1 to MaxLiteralBytes bytes. Only a Bare step's may be empty.
	Literal string
	Kind    Kind
	// Column gets the step's span, unless it is NoColumn.
	Column int
	// Width is the size that its spans may all turn out to have.
	Width int
	// Next is the state after the step.
	Next State
}

// NoColumn is for a span that is not kept.
const NoColumn = -1

// Forget removes all steps, and all states but Start.
func (m *Matcher) Forget() {
	m.steps = m.steps[:0]
	m.NewState()
}

// Size returns the bound of the indexes of steps and states.
func (m *Matcher) Size() int { return len(m.steps) }

// NewState returns a state with no steps.
func (m *Matcher) NewState() State {
	m.steps = append(m.steps, step{kind: vacant})
	return State((len(m.steps) - 1) * stepBytes)
}

// Find returns the state after a step from another, if there is such a step. If not, it counts the steps that there are.
func (m *Matcher) Find(from State, literal string, kind Kind) (next State, found bool, others int) {
	for s := &m.steps[from.Index()]; s.kind != vacant; s = &m.steps[s.other.Index()] {
		if s.kind == kind && s.text() == literal {
			return s.next, true, 0
		}
		others++
		if s.other == Start {
			break
		}
	}
	return Start, false, others
}

// Add adds a step, to be tried after the others from that state, and returns its name.
func (m *Matcher) Add(from State, s Step) State {
	if s.Column >= m.columns || s.Column < NoColumn || s.Next.Index() >= len(m.steps) || s.Next%stepBytes != 0 ||
		len(s.Literal) > MaxLiteralBytes || s.Literal == "" && s.Kind != Bare {
		panic("simd: the step is out of bounds")
	}
	name := from
	if m.steps[from.Index()].kind != vacant {
		for m.steps[from.Index()].other != Start {
			from = m.steps[from.Index()].other
		}
		name = m.NewState()
		m.steps[from.Index()].other = name
	}
	added := step{mask: 1<<len(s.Literal) - 1, lead: uint32(len(s.Literal)), width: uint32(s.Width), next: s.Next, kind: s.Kind, size: uint8(len(s.Literal)),
		cell: uint32((s.Column + 1) * MaxRecords * spanBytes)}
	if s.Kind != Bare {
		added.lead--
	}
	copy(added.literal[:], s.Literal)
	m.steps[name.Index()] = added
	return name
}
