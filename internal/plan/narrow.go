package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// Where is the argument of a join's Reduce node with the condition on a pair, which reads that as an object in its one slot.
const Where = "where"

// NarrowRecords lets a step that remembers take through it only what later nodes read of its records. Where results update,
// only a join does: the rows of others may have to go through the steps of a job that replaces this one.
func NarrowRecords(r *Resolved) *Resolved {
	out, heads := r.copied(), r.Heads()
	// What a later step no longer reads, an earlier one need not carry.
	for head := len(r.Nodes) - 1; head >= 0; head-- {
		if _, paced := r.PaceOf(head); !paced {
			continue
		}
		n := narrowing{out: out, head: head, later: restOfChain(heads, head)}
		if r.Nodes[head].Kind == KindJoin {
			// It sends its records and writes its rows as a hash join does.
			j := hashJoin{out: out, head: head, later: n.later, args: out.Nodes[r.Nodes[head].Inputs[0]].Args}
			if !r.Nodes[head].Args.Has(Where) && !j.args[Retracts].Flag && j.findOutputs() {
				j.rewrite()
			}
		} else if len(r.Nodes[head].Inputs) == 1 && (!r.Output.Updates() || r.Nodes[head].Kind == KindWindow) {
			n.narrowCarried()
		}
	}
	return out
}

type narrowing struct {
	out *Resolved
	// head is the Reduce node, and later the others of its chain.
	head  int
	later []int
}

// pathsOf returns what later nodes read of a slot: all of it, or else the values at some paths.
func (n *narrowing) pathsOf(slot record.Slot) (paths [][]string, whole bool) {
	seen := map[string]bool{}
	for _, i := range n.later {
		args := n.out.Nodes[i].Args
		whole = whole || args.has(func(a Arg) bool { return a.Shape != nil && shapeReads(a.Shape, slot) })
		args.hasNode(func(e *expr.Node) bool {
			if e.Op == expr.OpSlot && e.Slot == slot && !seen[pathKey(e.Path)] {
				seen[pathKey(e.Path)], paths, whole = true, append(paths, e.Path), whole || len(e.Path) == 0
			}
			return false
		})
	}
	slices.SortFunc(paths, slices.Compare)
	return paths, whole
}

func (n *narrowing) narrowCarried() {
	head := &n.out.Nodes[n.head]
	combine, chain, row := &n.out.Nodes[head.Inputs[0]], *head.Chain, *head.Args["row"].Shape
	var carried Arg
	for i, slot := range combine.Args[Carried].Slots {
		value := combine.Args[Carried].Exprs[i]
		paths, whole := n.pathsOf(slot)
		if whole || len(paths) > 0 && (slot != row.Object || len(paths) > MaxHashFields) {
			carried.Exprs, carried.Slots = append(carried.Exprs, value), append(carried.Slots, slot)
			continue
		}
		unread := func(c record.Column) bool { return c.Slot == slot }
		row.Leading, row.Trailing = slices.DeleteFunc(slices.Clone(row.Leading), unread), slices.DeleteFunc(slices.Clone(row.Trailing), unread)
		if slot == row.Object {
			row.Object = record.NoSlot
		}
		for _, path := range paths {
			own := record.Slot(chain.Slots)
			chain.Slots++
			carried.Exprs, carried.Slots = append(carried.Exprs, Expr{Tree: expr.Slot(value.Tree.Slot, path...)}), append(carried.Slots, own)
			row.Trailing = append(row.Trailing, record.Column{Name: strings.Join(path, "."), Slot: own})
			n.redirect(slot, path, own)
		}
	}
	combine.Args, head.Args, head.Chain = maps.Clone(combine.Args), maps.Clone(head.Args), &chain
	if combine.Args[Carried].Shape == nil {
		combine.Args[Carried] = carried
	}
	head.Args["row"] = Reads(row)
}

// redirect has later nodes read a slot of its own in place of a path in another.
func (n *narrowing) redirect(slot record.Slot, path []string, own record.Slot) {
	for _, i := range n.later {
		n.out.Nodes[i].Args = n.out.Nodes[i].Args.replaced(func(e *expr.Node) *expr.Node {
			if e.Op == expr.OpSlot && e.Slot == slot && slices.Equal(e.Path, path) {
				return expr.Slot(own)
			}
			return nil
		})
	}
}
