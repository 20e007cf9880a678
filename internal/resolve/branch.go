package resolve

import (
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
)

// branch is the end of a chain, or of one fork of it, where nodes are added. Each slot is written
// by one node alone, so a node that repeats a row need not restore any.
type branch struct {
	resolver *Resolver
	chain    *plan.Chain
	options  expr.Options
	// last is the node whose rows these are. If it is detached, new nodes wait until the branch has a place in the graph.
	last    int
	waiting []plan.Node
	// caption describes the step at hand, until a node has taken it.
	caption string
	// filled has the slots that Fill has added a node for.
	filled []record.Slot
	// declared is shared by all of the chain's branches.
	declared map[place]expr.Declaration
	// copies has for each slot that only repeats another the first of those. It is shared too.
	copies map[record.Slot]record.Slot
}

const detached = -1

func (r *Resolver) newBranch(times plan.TimeStyle, decimal byte) *branch {
	options, _ := times.Options() // front ends check the style
	options.Extensions, options.Decimal = ownFunctions{r}, decimal
	return &branch{resolver: r, chain: &plan.Chain{Times: times, Decimal: decimal}, options: options, last: detached, declared: map[place]expr.Declaration{},
		copies: map[record.Slot]record.Slot{}}
}

func (b *branch) fork() *branch {
	copied := *b
	copied.filled, copied.waiting = slices.Clip(b.filled), slices.Clip(b.waiting)
	return &copied
}

func (b *branch) add(n plan.Node) int {
	if b.caption != "" {
		n.Text, b.caption = b.caption, ""
	}
	if b.last == detached {
		b.waiting = append(b.waiting, n)
		return detached
	}
	n.Inputs = []int{b.last}
	b.last = b.resolver.addNode(n)
	return b.last
}

// start gives the branch the node that starts its chain.
func (b *branch) start(head plan.Node) {
	head.Chain = b.chain
	b.last = b.resolver.addNode(head)
	for _, n := range b.waiting {
		b.add(n)
	}
	b.waiting = nil
}

// NewSlot returns a slot that no node writes yet.
func (b *branch) NewSlot() record.Slot {
	b.chain.Slots++
	return record.Slot(b.chain.Slots - 1)
}

// Add adds a Map node.
func (b *branch) Add(kind string, args plan.Args) {
	b.add(plan.Node{Role: plan.Map, Kind: kind, Args: args})
}

// AddCounting is Add for a node that has an effect for each row.
func (b *branch) AddCounting(kind string, args plan.Args) {
	b.add(plan.Node{Role: plan.Map, Kind: kind, Args: args, CountsRows: true})
}

// Compute adds a node that puts a value in a new slot.
func (b *branch) Compute(value *expr.Node) record.Slot {
	slot := b.NewSlot()
	b.set(slot, value)
	b.Declare(slot, expr.DeclarationOf(value))
	b.noteCopy(slot, value)
	return slot
}

func (b *branch) set(slot record.Slot, value *expr.Node) {
	b.Add(plan.KindSet, plan.Args{"value": plan.Values(value), "to": plan.Writes(slot)})
}

// Fill calls add, which adds a node that writes a slot, unless these rows have been through one.
func (b *branch) Fill(slot record.Slot, add func()) record.Slot {
	if !slices.Contains(b.filled, slot) {
		b.filled = append(b.filled, slot)
		add()
	}
	return slot
}
