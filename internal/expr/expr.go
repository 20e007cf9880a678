// Package expr has expressions as a syntax tree, a parser of expr-lang's syntax, and a compiler to closures.
//
// Any front end may build a tree. Resolve checks it and replaces its names by slots, and Compile
// makes the resolved tree ready to run.
//
// An expression's value depends on its record alone: there is no clock, randomness or shared
// state, and no I/O but the loading of zones. Whatever can be checked without a record is checked
// by Resolve. No record can make an expression panic, or build or loop without bound.
package expr

import (
	"iter"
	"slices"

	"github.com/riffle/riffle/internal/record"
)

// Op says what a Node does. Its values are stored.
type Op uint8

// What front ends build, each with the fields of a Node that it uses.
const (
	OpLiteral     Op = iota // Value
	OpField                 // Path
	OpElement               // #
	OpPosition              // #index
	OpUnary                 // Name Args[0], where Name is not, - or +
	OpBinary                // Args[0] Name Args[1]
	OpConditional           // Args[0] ? Args[1] : Args[2]
	OpIndex                 // Args[0][Args[1]]
	OpSlice                 // Args[0][Args[1]:Args[2]]
	OpList                  // [Args...]
	OpObject                // {Args[0]: Args[1], ...}
	OpCall                  // Name(Args...)
)

// What names are resolved to.
const (
	OpSlot       Op = iota + 32 // the value at Path in the Slot
	OpFirst                     // the first of Args that is not missing
	OpUnless                    // Args[0], or missing if Args[1] is not
	OpOrdered                   // Args[0], which must have an order. What it is goes into Env.Findings[Index].
	OpJustBefore                // the instant before the time Args[0]
	OpOrderKey                  // the same as OpOrdered, but gives what Args[0] orders as
	OpDeclared                  // Args[0], as Declare makes it
	OpOrigin                    // as Origin makes it
)

// Node is an expression, or a part of one. It is never changed once it is built, so trees may share it.
type Node struct {
	Op    Op
	Name  string
	Path  []string
	Value record.Value
	Slot  record.Slot
	Index int
	Args  []*Node

	// Offset is where messages point, in characters from the start of the source.
	Offset int
	// Source is the node as it was written. It may be empty.
	Source string
}

// Literal returns a constant.
func Literal(v record.Value) *Node { return &Node{Op: OpLiteral, Value: v} }

// Field returns the field that a name and some member names lead to.
func Field(path ...string) *Node { return &Node{Op: OpField, Path: path} }

// Binary returns the use of an operator such as + or and.
func Binary(name string, left, right *Node) *Node {
	return &Node{Op: OpBinary, Name: name, Args: []*Node{left, right}}
}

// Call returns the call of a function or an aggregate.
func Call(name string, args ...*Node) *Node { return &Node{Op: OpCall, Name: name, Args: args} }

// Slot returns the value that a path leads to in a slot.
func Slot(slot record.Slot, path ...string) *Node { return &Node{Op: OpSlot, Slot: slot, Path: path} }

// First returns the first of some values that is not missing.
func First(values ...*Node) *Node {
	if len(values) == 1 {
		return values[0]
	}
	return &Node{Op: OpFirst, Args: values}
}

// All ranges over n and all nodes below it.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Args, func(arg *Node) bool { return !arg.walk(yield) })
}

// Replace returns a copy of n with other nodes where replacement gives one, and not nil.
func (n *Node) Replace(replacement func(*Node) *Node) *Node {
	if other := replacement(n); other != nil {
		return other
	}
	copied := *n
	copied.Args = nil
	for _, arg := range n.Args {
		copied.Args = append(copied.Args, arg.Replace(replacement))
	}
	return &copied
}

// Error is one mistake in an expression.
type Error struct {
	// Offset is in characters from the start of the source.
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }
