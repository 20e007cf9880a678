package expr

import "github.com/riffle/riffle/internal/record"

// resolved compiles the nodes that names are resolved to. None of them is folded.
func (c *compiler) resolved(n *Node) Eval {
	args := evals(c.compileAll(n.Args))
	switch n.Op {
	case OpSlot:
		return readSlot(n.Slot, n.Path)
	case OpFirst:
		return firstPresent(args)
	case OpUnless:
		return unlessPresent(args[0], args[1])
	case OpOrdered, OpOrderKey:
		return c.ordered(n, args[0])
	case OpDeclared:
		return args[0]
	case OpOrigin:
		return OriginAt(args[0])
	}
	end := args[0]
	return func(e *Env) record.Value { return record.TimeOf(end(e).Instant() - 1) }
}

func readSlot(slot record.Slot, path []string) Eval {
	if len(path) == 0 {
		return func(e *Env) record.Value { return e.Slots[slot] }
	}
	return func(e *Env) record.Value { return e.Slots[slot].At(path) }
}

func firstPresent(candidates []Eval) Eval {
	if len(candidates) == 1 {
		return candidates[0]
	}
	first, rest := candidates[0], firstPresent(candidates[1:])
	return func(e *Env) record.Value {
		if v := first(e); !v.Missing() {
			return v
		}
		return rest(e)
	}
}

func unlessPresent(value, other Eval) Eval {
	return func(e *Env) record.Value {
		if !other(e).Missing() {
			return record.Value{}
		}
		return value(e)
	}
}
