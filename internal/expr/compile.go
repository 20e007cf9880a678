package expr

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
)

// Scope says what the names in an expression mean.
type Scope interface {
	// Field resolves a name and the member names that follow it: a.b.c and a["b"].c arrive as
	// [a b c], and field("x y").z as ["x y" z].
	Field(path []string) (Eval, error)
	// Call is asked about any function that this package does not define. ok is false if the
	// scope does not know it either.
	Call(name string, args []Expr) (eval Eval, ok bool, err error)
	// Callable returns the names that Call knows.
	Callable() []string
}

// Options say how an expression reads times.
type Options struct {
	// Zone is the input's. nil is UTC.
	Zone *time.Location
	// Times is the input's parser, or nil. What fits its strftime format is read by it.
	// A Unix format is tried only on numbers that are too small to be read by magnitude.
	Times *times.Parser
	// Own may be nil.
	Own Own
}

// Compile returns the expression's Eval, or all of its mistakes, joined, each an *Error.
func (x Expr) Compile(s Scope, o Options) (Eval, error) {
	c := compiler{scope: s, options: o, times: newTimeReader(o)}
	result := c.compile(x.node)
	if len(c.mistakes) > 0 {
		return nil, errors.Join(c.mistakes...)
	}
	return result.eval, nil
}

type compiler struct {
	scope   Scope
	options Options
	times   *timeReader
	// frame belongs to the outermost predicate being compiled, and is nil outside any.
	frame *frame
	// folding is never reset, so its limits hold for the whole expression.
	folding  Env
	mistakes []error
}

// operand is a compiled node.
type operand struct {
	node *node
	eval Eval
	// value is the result, if constant says that it is known already.
	value    record.Value
	constant bool
	// broken says that a mistake in it was reported, so that no other should follow from it.
	broken bool
	// memo is where a predicate remembers the value, if remembered.
	memo       int
	remembered bool
}

func constant(n *node, v record.Value) operand {
	return operand{node: n, value: v, constant: true, eval: func(*Env) record.Value { return v }}
}

func (c *compiler) refuse(n *node, format string, args ...any) {
	c.report(n, fmt.Errorf(format, args...))
}

// report records err's mistakes, at n unless they have a place already.
func (c *compiler) report(n *node, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			c.report(n, one)
		}
		return
	}
	mistake := Error{n.offset(), err.Error()}
	if placed, ok := errors.AsType[*Error](err); ok {
		mistake.Offset = placed.Offset
	}
	c.mistakes = append(c.mistakes, &mistake)
}

func (c *compiler) compile(n *node) operand {
	if n.kind == literalNode {
		return constant(n, n.value)
	}
	if c.frame != nil && !n.usesElement {
		return c.remember(n)
	}
	before := len(c.mistakes)
	eval, args := c.build(n)
	result := operand{node: n, eval: eval}
	if len(c.mistakes) == before && len(args) > 0 && !slices.ContainsFunc(args, func(arg operand) bool { return !arg.constant }) {
		result = constant(n, c.fold(n, eval))
	}
	if len(c.mistakes) > before {
		return operand{node: n, broken: true}
	}
	return result
}

// fold evaluates what needs no record. A failure is a mistake, since every record would meet it.
func (c *compiler) fold(n *node, eval Eval) record.Value {
	v := eval(&c.folding)
	if err := c.folding.err; err != nil {
		c.report(n, err)
		c.folding.err = nil
	}
	return v.Clone()
}

func (c *compiler) compileAll(nodes []*node) []operand {
	operands := make([]operand, len(nodes))
	for i, n := range nodes {
		operands[i] = c.compile(n)
	}
	return operands
}

// build returns n's Eval and, if its value depends on nothing else, its operands.
func (c *compiler) build(n *node) (Eval, []operand) {
	switch n.kind {
	case fieldNode:
		eval, err := c.scope.Field(slices.Clone(n.path))
		if err != nil {
			c.report(n, err)
		}
		return eval, nil
	case elementNode, positionNode:
		return c.element(n), nil
	case callNode:
		return c.call(n)
	default:
		args := c.compileAll(n.args)
		return c.operator(n, args), args
	}
}

func (c *compiler) operator(n *node, args []operand) Eval {
	switch n.kind {
	case conditionalNode:
		return conditional(args[0].eval, args[1].eval, args[2].eval)
	case indexNode:
		return index(args[0], args[1].eval)
	case sliceNode:
		return slice(args[0], args[1].eval, args[2].eval)
	case listNode:
		return collect(record.List, args)
	case objectNode:
		return collect(record.Object, args)
	case unaryNode:
		if n.name == "not" {
			return not(args[0].eval)
		}
		return sign(n.name, args[0].eval)
	default:
		return c.binary(n.name, args[0], args[1])
	}
}

func (c *compiler) binary(name string, left, right operand) Eval {
	switch name {
	case "and", "&&":
		return connective(false, left.eval, right.eval)
	case "or", "||":
		return connective(true, left.eval, right.eval)
	case "??":
		return coalesce(left.eval, right.eval)
	case "==", "!=":
		return c.equality(name == "==", left, right)
	case "<", "<=", ">", ">=":
		return c.ordering(name, left, right)
	case "in":
		return c.in(left.eval, right)
	case "contains", "startsWith", "endsWith":
		return c.search(name, left.eval, right.eval)
	case "matches":
		return c.matches(left.eval, right)
	}
	return c.arithmetic(name, left, right)
}

// constantText returns an operand that must be known when the job loads.
func (c *compiler) constantText(arg operand, what string) (string, bool) {
	if arg.constant && arg.value.Kind() == record.Text {
		return arg.value.Str(), true
	}
	if !arg.broken {
		c.refuse(arg.node, "%s must be constant text, in quotes or backticks; %s is not", what, Expr{arg.node})
	}
	return "", false
}

// check evaluates a use of an operand when the job loads, if the operand is constant.
func (c *compiler) check(arg operand, use func(*Env, record.Value)) {
	if arg.constant {
		c.fold(arg.node, func(e *Env) record.Value {
			use(e, arg.value)
			return record.NullValue()
		})
	}
}

// present makes a null of a missing field, since a computed value is never missing.
func present(v record.Value) record.Value {
	if v.IsNull() {
		return record.NullValue()
	}
	return v
}
