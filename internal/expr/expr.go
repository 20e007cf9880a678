// Package expr parses expressions in expr-lang's syntax and compiles them to closures.
//
// An expression's value depends on its record alone: there is no clock, randomness or shared
// state, and no I/O but the loading of zones. Whatever can be checked without a record is checked
// by Parse and Compile. No record can make an expression panic, or build or loop without bound.
package expr

import (
	"slices"

	"github.com/riffle/riffle/internal/record"
)

// Expr is a parsed expression, or a part of one. It is immutable.
type Expr struct{ node *node }

// Error is one mistake in an expression.
type Error struct {
	// Offset is in characters from the start of the source.
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }

type nodeKind uint8

const (
	literalNode     nodeKind = iota // value
	fieldNode                       // path
	elementNode                     // #
	positionNode                    // #index
	unaryNode                       // name args[0]
	binaryNode                      // args[0] name args[1]
	conditionalNode                 // args[0] ? args[1] : args[2]
	indexNode                       // args[0][args[1]]
	sliceNode                       // args[0][args[1]:args[2]]
	listNode                        // [args...]
	objectNode                      // {args[0]: args[1], ...}
	callNode                        // name(args...)
)

type node struct {
	kind  nodeKind
	name  string
	path  []string
	value record.Value
	args  []*node
	// usesElement says that the value depends on the # of a predicate around it.
	usesElement bool

	source *source
	// at is the token that messages point to. first and last are the outermost that are no brackets.
	at, first, last int
}

func (n *node) offset() int { return n.source.tokens[n.at].From }

// String returns the expression as it was written.
func (x Expr) String() string {
	if x.node == nil {
		return ""
	}
	return x.node.source.between(x.node.first, x.node.last)
}

// Path returns the names of an expression that is only a field: a, a.b.c or field("unit price").
func (x Expr) Path() ([]string, bool) {
	if x.node == nil || x.node.kind != fieldNode {
		return nil, false
	}
	return slices.Clone(x.node.path), true
}

// Constant returns the value of a literal, which may be a negative number or a list of literals.
func (x Expr) Constant() (record.Value, bool) {
	if x.node == nil || x.node.kind != literalNode {
		return record.Value{}, false
	}
	return x.node.value, true
}
