package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// These rewrites complete a plan. Each gives a part of a window step a stage of its own, whose nodes are of KindWindow.
// The new chain has the slots of the one that it is cut from.

// The arguments of a Combine node that call for such a stage.
const (
	// EmptyFor is given to an aggregate with empty windows. Its Text is for how long a group has them, or empty.
	EmptyFor = "empty for"
	// SessionTime is given to a step that needs its records in whole sessions. It has their time. The step's "by" is their key.
	SessionTime = "session time"
)

// withNodes returns a plan in which each node is replaced by what expand adds to out. Its inputs are those in out already.
// expand returns the node that takes its place.
func (r *Resolved) withNodes(expand func(out *Resolved, i int, n Node) int) *Resolved {
	out, moved := r.copied(), make([]int, len(r.Nodes))
	out.Nodes = nil
	for i, n := range r.Nodes {
		inputs := n.Inputs
		n.Inputs = nil
		for _, input := range inputs {
			n.Inputs = append(n.Inputs, moved[input])
		}
		moved[i] = expand(out, i, n)
	}
	return out
}

func (r *Resolved) add(n Node) int {
	r.Nodes = append(r.Nodes, n)
	return len(r.Nodes) - 1
}

// FillWindows adds a stage after an aggregate with empty windows, ahead of the nodes that read its values.
func FillWindows(r *Resolved) *Resolved {
	return r.withNodes(func(out *Resolved, _ int, n Node) int {
		if n.Role != Reduce || !out.Nodes[n.Inputs[0]].Args.Has(EmptyFor) {
			return out.add(n)
		}
		aggregate := out.Nodes[n.Inputs[0]].Args
		args := Args{Paced: {Number: int64(windows.ByTime)}, EmptyFor: aggregate[EmptyFor], "aggregate": {Groups: []Args{aggregate}}}
		var carried Arg
		for _, call := range aggregate["calls"].Groups {
			carried.Exprs, carried.Slots = append(carried.Exprs, Expr{Tree: expr.Slot(call["to"].Slots[0])}), append(carried.Slots, call["to"].Slots[0])
		}
		args[Carried] = carried
		fill := n
		// The aggregate itself keeps nothing past its window.
		n.Args = maps.Clone(n.Args)
		delete(n.Args, Unbounded)
		fill.Kind, fill.Text = KindWindow, "add the empty windows"
		fill.Inputs = []int{out.add(Node{Role: Combine, Kind: KindWindow, Inputs: []int{out.add(n)}, Args: args, Prefix: n.Prefix})}
		return out.add(fill)
	})
}

// KeepSessions adds a stage ahead of a step that cannot merge the parts of a session. It must follow Project.
func KeepSessions(r *Resolved) *Resolved {
	heads := r.Heads()
	return r.withNodes(func(out *Resolved, i int, n Node) int {
		if n.Role != Combine || !n.Args.Has(SessionTime) {
			return out.add(n)
		}
		chain := *r.Nodes[heads[i]].Chain
		args := Args{Paced: {Number: int64(windows.ByTime)}, FromLane: {Flag: r.Nodes[heads[i]].Role == Read}, "time": n.Args[SessionTime], "by": {Exprs: n.Args["by"].Exprs}}
		n.Args = maps.Clone(n.Args)
		delete(n.Args, SessionTime)
		delete(n.Args, FromLane)
		args[Carried] = carryReads(&n, &chain)
		head := Node{Role: Reduce, Kind: KindWindow, Text: "keep each session's records", Prefix: n.Prefix, Chain: &chain,
			Args:   Args{"row": Reads(carriedRow(&r.Nodes[heads[i]], args[Carried].Slots))},
			Inputs: []int{out.add(Node{Role: Combine, Kind: KindWindow, Inputs: n.Inputs, Args: args, Prefix: n.Prefix})}}
		n.Inputs = []int{out.add(head)}
		return out.add(n)
	})
}

// carriedRow returns as much of the record or row that a chain starts with as some slots have.
func carriedRow(head *Node, slots []record.Slot) record.Shape {
	var row record.Shape
	if head.Role == Read {
		row.Object = head.Scan.Projection.Whole
		if !slices.Contains(slots, row.Object) {
			for _, field := range head.Scan.Projection.Fields {
				row.Trailing = append(row.Trailing, record.Column{Name: strings.Join(field.Path, "."), Slot: field.Slot})
			}
		}
	} else {
		row = *head.Args["row"].Shape
	}
	if !slices.Contains(slots, row.Object) {
		row.Object = record.NoSlot
	}
	lost := func(c record.Column) bool { return !slices.Contains(slots, c.Slot) }
	row.Leading, row.Trailing = slices.DeleteFunc(slices.Clone(row.Leading), lost), slices.DeleteFunc(slices.Clone(row.Trailing), lost)
	return row
}

// carryReads returns what a node reads of its row. What is in no slot gets one, which the node then reads.
func carryReads(n *Node, chain *Chain) (carried Arg) {
	for slot := range record.Slot(chain.Slots) {
		if n.Args.Reads(slot) {
			carried.Slots = append(carried.Slots, slot)
		}
	}
	// So a map step that renumbers the slots does not change what is stored.
	slices.SortFunc(carried.Slots, func(a, b record.Slot) int { return strings.Compare(n.Args.UsesOf(a), n.Args.UsesOf(b)) })
	for _, slot := range carried.Slots {
		carried.Exprs = append(carried.Exprs, Expr{Tree: expr.Slot(slot)})
	}
	own := map[string]record.Slot{}
	n.Args = n.Args.replaced(func(e *expr.Node) *expr.Node {
		// All origins of a row are one.
		var call string
		if e.ReadsMessage() {
			call = e.String()
		} else if e.Op != expr.OpOrigin {
			return nil
		}
		if _, known := own[call]; !known {
			own[call] = record.Slot(chain.Slots)
			carried.Exprs, carried.Slots = append(carried.Exprs, Expr{Tree: e}), append(carried.Slots, own[call])
			chain.Slots++
		}
		return expr.Slot(own[call])
	})
	return carried
}
