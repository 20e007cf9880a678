package expr

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"
	"github.com/expr-lang/expr/parser/operator"

	"github.com/riffle/riffle/internal/record"
)

// maxNodes bounds the size of an expression.
const maxNodes = 10_000

// Parse reads an expression. Its error is an *Error, for the first mistake.
func Parse(text string) (*Node, error) {
	if !utf8.ValidString(text) {
		return nil, &Error{Message: "the expression is not valid UTF-8"}
	}
	s, err := lex(text)
	if err != nil {
		return nil, err
	}
	// A name that the configuration lists is a plain call, whatever expr-lang has by that name.
	config := &conf.Config{MaxNodes: maxNodes, Functions: conf.FunctionsTable{}}
	for _, token := range s.tokens {
		if token.Kind == lexer.Identifier && !takesPredicate(token.Value) {
			config.Functions[token.Value] = nil
		}
	}
	tree, err := parser.ParseWithConfig(s.withoutLongIntegers(), config)
	if err != nil {
		return nil, s.syntaxError(err)
	}
	c := converter{source: s, spans: map[*Node]*span{}}
	root := c.convert(tree.Node)
	if c.mistake != nil {
		return nil, c.mistake
	}
	root.Source = c.written(root)
	return root, nil
}

func takesPredicate(name string) bool {
	return name == "filter" || name == "map" || name == "any" || name == "all"
}

// converter turns expr-lang's tree into ours, which has only what we support.
type converter struct {
	*source
	spans map[*Node]*span
	// nodes is counted again here, since a < b < c has b twice and such chains can nest.
	nodes   int
	mistake *Error
}

// span is a node's tokens: the one that messages point to, and the outermost that are no brackets.
type span struct{ at, first, last int }

func (c *converter) written(n *Node) string { return c.between(c.spans[n].first, c.spans[n].last) }

func (c *converter) refuse(at int, format string, args ...any) *Node {
	if c.mistake == nil {
		c.mistake = &Error{c.tokens[at].From, fmt.Sprintf(format, args...)}
	}
	return c.literal(at, record.NullValue())
}

func (c *converter) newNode(op Op, at int, name string, args ...*Node) *Node {
	n, own := &Node{Op: op, Name: name, Args: args, Offset: c.tokens[at].From}, &span{at, at, at}
	for _, arg := range args {
		own.first, own.last = min(own.first, c.spans[arg].first), max(own.last, c.spans[arg].last)
		// Messages quote only these.
		if op == OpCall || name == "matches" {
			arg.Source = c.written(arg)
		}
	}
	c.spans[n] = own
	return n
}

func (c *converter) literal(at int, v record.Value) *Node {
	n := c.newNode(OpLiteral, at, "")
	n.Value = v
	return n
}

func (c *converter) convertAll(trees ...ast.Node) []*Node {
	nodes := make([]*Node, len(trees))
	for i, tree := range trees {
		nodes[i] = c.convert(tree)
	}
	return nodes
}

func (c *converter) convert(tree ast.Node) *Node {
	at := c.tokenAt(tree.Location().From)
	c.nodes++
	if c.nodes > maxNodes {
		return c.refuse(at, "the expression has more than %d parts, which is the limit", maxNodes)
	}
	switch t := tree.(type) {
	case *ast.NilNode:
		return c.literal(at, record.NullValue())
	case *ast.BoolNode:
		return c.literal(at, record.BoolOf(t.Value))
	case *ast.IntegerNode:
		if strings.ContainsAny(c.tokens[at].Value, "xXoObB") {
			return c.literal(at, record.Int(int64(t.Value)))
		}
		return c.number(at)
	case *ast.FloatNode:
		return c.number(at)
	case *ast.StringNode:
		if !utf8.ValidString(t.Value) {
			return c.refuse(at, "the escapes in this text are not valid UTF-8")
		}
		// The token has a numeric key as it was before withoutLongIntegers.
		return c.literal(at, record.TextOf(c.tokens[at].Value))
	case *ast.IdentifierNode:
		if t.Value == "null" {
			return c.literal(at, record.NullValue())
		}
		n := c.newNode(OpField, at, "")
		n.Path = []string{t.Value}
		return n
	case *ast.PointerNode:
		return c.pointer(at, t.Name)
	case *ast.UnaryNode:
		return c.unary(at, t.Operator, c.convert(t.Node))
	case *ast.BinaryNode:
		return c.binary(at, t.Operator, c.convert(t.Left), c.convert(t.Right))
	case *ast.ConditionalNode:
		condition := c.convert(t.Cond)
		if t.Cond == t.Exp1 {
			return c.refuse(c.spans[condition].last, "there is no operator ?:; write a ?? b for b where a is null")
		}
		return c.newNode(OpConditional, c.spans[condition].at, "", condition, c.convert(t.Exp1), c.convert(t.Exp2))
	case *ast.ChainNode: // a?.b is a.b, which gives null on null as it is
		return c.convert(t.Node)
	case *ast.PredicateNode:
		return c.convert(t.Node)
	case *ast.MemberNode:
		return c.member(at, c.convert(t.Node), c.convert(t.Property))
	case *ast.SliceNode:
		return c.newNode(OpSlice, at, "", c.convert(t.Node), c.bound(at, t.From, 0), c.bound(at, t.To, maxPosition))
	case *ast.ArrayNode:
		return c.list(at, c.convertAll(t.Nodes...))
	case *ast.MapNode:
		return c.object(at, t.Pairs)
	case *ast.BuiltinNode:
		return c.call(at, t.Name, c.convertAll(t.Arguments...))
	case *ast.CallNode:
		if name, ok := t.Callee.(*ast.IdentifierNode); ok {
			return c.call(at, name.Value, c.convertAll(t.Arguments...))
		}
		return c.refuse(at, "values have no methods; write %[1]s(x), not x.%[1]s()", c.tokens[at].Value)
	case *ast.BytesNode:
		return c.refuse(at, "there are no byte strings; leave out the b before the quote")
	case *ast.VariableDeclaratorNode:
		return c.refuse(at, "there is no let; name the value in an earlier set step")
	}
	return c.refuse(at, "write one expression, with no semicolon")
}

// number keeps a literal's spelling, except that .5 and 5. would be no numbers in JSON.
func (c *converter) number(at int) *Node {
	spelling := strings.ReplaceAll(c.tokens[at].Value, "_", "")
	v, ok := record.ParseNumber(spelling, '.')
	if !ok {
		return c.refuse(at, "a number has at most %d digits, and lies within that many powers of ten", record.MaxNumberDigits)
	}
	if !record.IsJSONNumber(spelling) && strings.Contains(spelling, ".") {
		v = v.Shortest()
	}
	return c.literal(at, v)
}

func (c *converter) pointer(at int, name string) *Node {
	n := c.newNode(OpElement, at, "")
	switch name {
	case "":
	case "index":
		n.Op, c.spans[n].last = OpPosition, at+1
	default:
		return c.refuse(at, "unknown #%[1]s; a field of the element is #.%[1]s, and its position is #index", name)
	}
	return n
}

func (c *converter) unary(at int, name string, operand *Node) *Node {
	if name == "!" {
		name = "not"
	}
	n := c.newNode(OpUnary, at, name, operand)
	if name == "-" && operand.Op == OpLiteral && operand.Value.Kind() == record.Number {
		n.Op, n.Args = OpLiteral, nil
		var spelled bool
		n.Value, spelled = record.ParseNumber("-"+string(record.AppendText(nil, operand.Value)), '.')
		if !spelled || operand.Value.Sign() == 0 {
			n.Value = record.Negate(operand.Value)
		}
	}
	return n
}

// binary moves a `not` outward, to where SQL and Python have it: not a == b is not (a == b).
func (c *converter) binary(at int, name string, left, right *Node) *Node {
	if name == ".." {
		return c.refuse(at, "there are no ranges; write 1 <= x <= 9, or list the values")
	}
	// The && within a < b < c stands at a comparison's token, so this goes by the token.
	joinsConditions := operator.IsBoolean(c.tokens[at].Value)
	startsWithNot := left.Op == OpUnary && c.tokens[c.spans[left].at].Is(lexer.Operator, "not", "!")
	if startsWithNot && !joinsConditions && c.depths[c.spans[left].at] == c.depths[at] {
		return c.unary(c.spans[left].at, "not", c.binary(at, name, left.Args[0], right))
	}
	return c.newNode(OpBinary, at, name, left, right)
}

func (c *converter) member(at int, of, key *Node) *Node {
	n := c.newNode(OpIndex, at, "", of, key)
	if of.Op == OpField && key.Op == OpLiteral && key.Value.Kind() == record.Text {
		c.spans[n].at, n.Offset = c.spans[of].at, of.Offset
		n.Op, n.Args, n.Path = OpField, nil, append(slices.Clip(of.Path), key.Value.Str())
	}
	return n
}

func (c *converter) bound(at int, tree ast.Node, omitted int64) *Node {
	if tree == nil {
		return c.literal(at, record.Int(omitted))
	}
	return c.convert(tree)
}

func (c *converter) list(at int, elements []*Node) *Node {
	n := c.newNode(OpList, at, "", elements...)
	var encoded []byte
	for _, element := range elements {
		if element.Op != OpLiteral {
			return n
		}
		encoded = record.Append(encoded, element.Value)
	}
	n.Op, n.Args, n.Value = OpLiteral, nil, record.ListOf(string(encoded))
	if n.Value.Depth() >= record.MaxDepth {
		return c.refuse(at, "%v", errTooDeep)
	}
	return n
}

func (c *converter) object(at int, pairs []ast.Node) *Node {
	var args []*Node
	seen := map[string]bool{}
	for _, tree := range pairs {
		pair := tree.(*ast.PairNode)
		key := c.convert(pair.Key)
		switch name := key.Value.Str(); {
		case key.Op != OpLiteral || key.Value.Kind() != record.Text:
			return c.refuse(c.spans[key].at, "an object's key is a name or quoted text")
		case seen[name]:
			return c.refuse(c.spans[key].at, "the object has the key %q twice", name)
		default:
			seen[name] = true
		}
		args = append(args, key, c.convert(pair.Value))
	}
	return c.newNode(OpObject, at, "", args...)
}

func (c *converter) call(at int, name string, args []*Node) *Node {
	n := c.newNode(OpCall, at, name, args...)
	c.spans[n].last = max(c.spans[n].last, at+1)
	if name == "field" && len(args) == 1 && args[0].Op == OpLiteral && args[0].Value.Kind() == record.Text {
		n.Op, n.Args, n.Path = OpField, nil, []string{args[0].Value.Str()}
	}
	return n
}
