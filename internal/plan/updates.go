package plan

import (
	"maps"
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// These rewrites complete the plan of a job whose results update, and leave any other as it is.

// Updates reports whether the job's live results are a table.
func (o *Output) Updates() bool { return o.Update > 0 }

// KindTable is the kind of step that makes a table of an input with a key. No job names it.
const KindTable = "table"

// KindLookup is the kind of node that SettleLookups looks for. One that has a "bucket" writes what it finds to the slot "to".
const KindLookup = "lookup"

// Retracts is the flag of a Combine node if any rows of its step may be retracted.
const Retracts = "retracts"

// DropUpdates is for a job that will get only batches, which then give its last table with all the rewrites of any other.
func DropUpdates(r *Resolved) *Resolved {
	out := r.copied()
	out.Output.Update = 0
	return out
}

// retracting returns for each node whether the rows that it passes on may be retracted.
func (r *Resolved) retracting() []bool {
	retracts := make([]bool, len(r.Nodes))
	for i, n := range r.Nodes {
		retracts[i] = slices.ContainsFunc(n.Inputs, func(input int) bool { return retracts[input] })
		if n.Role != Reduce {
			continue
		}
		// Other steps correct their rows as more records come.
		pace, paced := r.PaceOf(i)
		inOrder := paced && pace == windows.ByArrival && n.Kind != KindJoin
		retracts[i] = retracts[i] || !inOrder && n.Kind != KindSort
	}
	return retracts
}

// MarkRetractions gives Combine nodes the flag Retracts, and sets the output's RowsStay.
// It must come before NarrowRecords, and again after all rewrites that add stages.
func MarkRetractions(r *Resolved) *Resolved {
	if !r.Output.Updates() {
		return r
	}
	out, retracts := r.copied(), r.retracting()
	out.Output.RowsStay = !slices.Contains(retracts, true)
	for _, n := range r.Nodes {
		if n.Role != Reduce || !slices.ContainsFunc(n.Inputs, func(input int) bool { return retracts[input] }) {
			continue
		}
		for _, i := range n.Inputs {
			out.Nodes[i].Args = maps.Clone(r.Nodes[i].Args)
			out.Nodes[i].Args[Retracts] = Arg{Flag: true}
		}
	}
	return out
}

// SettleLookups adds a stage after each lookup in a bucket whose rows may be retracted. That keeps what each
// row has found. Its Combine node carries the other slots that later nodes read, and has the lookup's as "found".
func SettleLookups(r *Resolved) *Resolved {
	if !r.Output.Updates() {
		return r
	}
	heads, retracts := r.Heads(), r.retracting()
	return r.withNodes(func(out *Resolved, i int, n Node) int {
		if n.Kind != KindLookup || !n.Args.Has("bucket") || !retracts[i] {
			return out.add(n)
		}
		found := n.Args["to"].Slots[0]
		others := slices.DeleteFunc(r.liveAfter(i, r.Nodes[heads[i]].Chain.Slots), func(slot record.Slot) bool { return slot == found })
		args := Args{Carried: Writes(others...), "found": Writes(found), Retracts: {Flag: true}}
		combine := out.add(Node{Role: Combine, Kind: KindLookup, Inputs: []int{out.add(n)}, Args: args, Prefix: new(NoPrefix())})
		return out.add(Node{Role: Reduce, Kind: KindLookup, Inputs: []int{combine}, Text: "keep what each row has found", Prefix: new(NoPrefix()),
			Chain: new(*r.Nodes[heads[i]].Chain), Args: Args{"row": Reads(carriedRow(&r.Nodes[heads[i]], others))}})
	})
}

// liveAfter returns those of a chain's slots that the nodes after one read, and do not write.
func (r *Resolved) liveAfter(node, slots int) (live []record.Slot) {
	later := []int{node}
	for i := node + 1; i < len(r.Nodes); i++ {
		if n := &r.Nodes[i]; n.Chain == nil && slices.Contains(later, n.Inputs[0]) {
			later = append(later, i)
		}
	}
	for slot := range record.Slot(slots) {
		var read, written bool
		for _, i := range later[1:] {
			n := &r.Nodes[i]
			inPrefix := n.Prefix != nil && (n.Prefix.Start == slot || n.Prefix.End == slot || n.Prefix.Output == slot)
			read = read || inPrefix || n.Args.Reads(slot)
			written = written || n.Role == Map && (inPrefix || slices.Contains(n.Args.Written(), slot))
		}
		if read && !written {
			live = append(live, slot)
		}
	}
	return live
}

// Written returns the slots that any argument writes, in order.
func (a Args) Written() (slots []record.Slot) {
	a.has(func(arg Arg) bool {
		slots = append(slots, arg.Slots...)
		return false
	})
	slices.Sort(slots)
	return slices.Compact(slots)
}
