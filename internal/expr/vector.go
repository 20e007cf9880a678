package expr

import "github.com/riffle/riffle/internal/record"

// Vector is an Eval that can be spared for most of many rows, if it only passes a slot's value on.
// Vector{Eval: e} is e for every row.
type Vector struct {
	Eval   Eval
	Slot   record.Slot
	Passes Passes
}

// Passes says which values of its slot an Eval gives as they are. For those it has no other effect than it has for the first.
type Passes uint8

// What may pass, from the least to the most.
const (
	NoValues Passes = iota
	// ShortestNumbers are those for which record.Value.IsShortest holds.
	ShortestNumbers
	Numbers
	AllValues
)

// Has reports whether v is among the values that pass.
func (p Passes) Has(v *record.Value) bool {
	return v.IsNumber() && p >= Numbers || p == AllValues || p == ShortestNumbers && v.IsShortest()
}

// VectorOf returns the Vector of a resolved tree that has been compiled to eval.
func VectorOf(n *Node, eval Eval) Vector {
	switch {
	case n.Op == OpSlot && len(n.Path) == 0:
		return Vector{eval, n.Slot, AllValues}
	case n.Op == OpDeclared:
		return VectorOf(n.Args[0], eval)
	case DeclarationOf(n).Kind == record.Time:
	case n.Op == OpOrdered:
		return VectorOf(n.Args[0], eval).Wrapped(eval, Numbers)
	case n.Op == OpOrderKey:
		return VectorOf(n.Args[0], eval).Wrapped(eval, ShortestNumbers)
	}
	return Vector{Eval: eval}
}

// Wrapped returns the Vector of an Eval that calls v's, and passes some of its values on.
func (v Vector) Wrapped(eval Eval, passes Passes) Vector {
	return Vector{eval, v.Slot, min(v.Passes, passes)}
}

// Value is Eval, without the call where all values pass.
func (v *Vector) Value(e *Env) record.Value {
	if v.Passes == AllValues {
		return e.Slots[v.Slot]
	}
	return v.Eval(e)
}
