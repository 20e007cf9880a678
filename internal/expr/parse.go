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
func Parse(text string) (Expr, error) {
	if !utf8.ValidString(text) {
		return Expr{}, &Error{Message: "the expression is not valid UTF-8"}
	}
	s, err := lex(text)
	if err != nil {
		return Expr{}, err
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
		return Expr{}, s.syntaxError(err)
	}
	c := converter{source: s}
	root := c.convert(tree.Node)
	if c.mistake != nil {
		return Expr{}, c.mistake
	}
	return Expr{root}, nil
}

func takesPredicate(name string) bool {
	return name == "filter" || name == "map" || name == "any" || name == "all"
}

// converter turns expr-lang's tree into ours, which has only what we support.
type converter struct {
	*source
	// nodes is counted again here, since a < b < c has b twice and such chains can nest.
	nodes   int
	mistake *Error
}

func (c *converter) refuse(at int, format string, args ...any) *node {
	if c.mistake == nil {
		c.mistake = &Error{c.tokens[at].From, fmt.Sprintf(format, args...)}
	}
	return c.literal(at, record.NullValue())
}

func (c *converter) newNode(kind nodeKind, at int, name string, args ...*node) *node {
	n := &node{kind: kind, name: name, args: args, source: c.source, at: at, first: at, last: at}
	for i, arg := range args {
		n.first, n.last = min(n.first, arg.first), max(n.last, arg.last)
		isPredicate := kind == callNode && i == 1 && takesPredicate(name)
		n.usesElement = n.usesElement || arg.usesElement && !isPredicate
	}
	return n
}

func (c *converter) literal(at int, v record.Value) *node {
	n := c.newNode(literalNode, at, "")
	n.value = v
	return n
}

func (c *converter) convertAll(trees ...ast.Node) []*node {
	nodes := make([]*node, len(trees))
	for i, tree := range trees {
		nodes[i] = c.convert(tree)
	}
	return nodes
}

func (c *converter) convert(tree ast.Node) *node {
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
		n := c.newNode(fieldNode, at, "")
		n.path = []string{t.Value}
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
			return c.refuse(condition.last, "there is no operator ?:; write a ?? b for b where a is null")
		}
		return c.newNode(conditionalNode, condition.at, "", condition, c.convert(t.Exp1), c.convert(t.Exp2))
	case *ast.ChainNode: // a?.b is a.b, which gives null on null as it is
		return c.convert(t.Node)
	case *ast.PredicateNode:
		return c.convert(t.Node)
	case *ast.MemberNode:
		return c.member(at, c.convert(t.Node), c.convert(t.Property))
	case *ast.SliceNode:
		return c.newNode(sliceNode, at, "", c.convert(t.Node), c.bound(at, t.From, 0), c.bound(at, t.To, maxPosition))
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
func (c *converter) number(at int) *node {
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

func (c *converter) pointer(at int, name string) *node {
	n := c.newNode(elementNode, at, "")
	switch name {
	case "":
	case "index":
		n.kind, n.last = positionNode, at+1
	default:
		return c.refuse(at, "unknown #%[1]s; a field of the element is #.%[1]s, and its position is #index", name)
	}
	n.usesElement = true
	return n
}

func (c *converter) unary(at int, name string, operand *node) *node {
	if name == "!" {
		name = "not"
	}
	n := c.newNode(unaryNode, at, name, operand)
	if name == "-" && operand.kind == literalNode && operand.value.Kind() == record.Number {
		n.kind, n.args = literalNode, nil
		var spelled bool
		n.value, spelled = record.ParseNumber("-"+string(record.AppendText(nil, operand.value)), '.')
		if !spelled || operand.value.Sign() == 0 {
			n.value = record.Negate(operand.value)
		}
	}
	return n
}

// binary moves a `not` outward, to where SQL and Python have it: not a == b is not (a == b).
func (c *converter) binary(at int, name string, left, right *node) *node {
	if name == ".." {
		return c.refuse(at, "there are no ranges; write 1 <= x <= 9, or list the values")
	}
	// The && within a < b < c stands at a comparison's token, so this goes by the token.
	joinsConditions := operator.IsBoolean(c.tokens[at].Value)
	startsWithNot := left.kind == unaryNode && c.tokens[left.at].Is(lexer.Operator, "not", "!")
	if startsWithNot && !joinsConditions && c.depths[left.at] == c.depths[at] {
		return c.unary(left.at, "not", c.binary(at, name, left.args[0], right))
	}
	return c.newNode(binaryNode, at, name, left, right)
}

func (c *converter) member(at int, of, key *node) *node {
	n := c.newNode(indexNode, at, "", of, key)
	if of.kind == fieldNode && key.kind == literalNode && key.value.Kind() == record.Text {
		n.kind, n.at, n.args, n.path = fieldNode, of.at, nil, append(slices.Clip(of.path), key.value.Str())
	}
	return n
}

func (c *converter) bound(at int, tree ast.Node, omitted int64) *node {
	if tree == nil {
		return c.literal(at, record.Int(omitted))
	}
	return c.convert(tree)
}

func (c *converter) list(at int, elements []*node) *node {
	n := c.newNode(listNode, at, "", elements...)
	var encoded []byte
	for _, element := range elements {
		if element.kind != literalNode {
			return n
		}
		encoded = record.Append(encoded, element.value)
	}
	n.kind, n.args, n.value = literalNode, nil, record.ListOf(string(encoded))
	if n.value.Depth() >= record.MaxDepth {
		return c.refuse(at, "%v", errTooDeep)
	}
	return n
}

func (c *converter) object(at int, pairs []ast.Node) *node {
	var args []*node
	seen := map[string]bool{}
	for _, tree := range pairs {
		pair := tree.(*ast.PairNode)
		key := c.convert(pair.Key)
		switch name := key.value.Str(); {
		case key.kind != literalNode || key.value.Kind() != record.Text:
			return c.refuse(key.at, "an object's key is a name or quoted text")
		case seen[name]:
			return c.refuse(key.at, "the object has the key %q twice", name)
		default:
			seen[name] = true
		}
		args = append(args, key, c.convert(pair.Value))
	}
	return c.newNode(objectNode, at, "", args...)
}

func (c *converter) call(at int, name string, args []*node) *node {
	n := c.newNode(callNode, at, name, args...)
	n.last = max(n.last, at+1)
	if name == "field" && len(args) == 1 && args[0].kind == literalNode && args[0].value.Kind() == record.Text {
		n.kind, n.args, n.path = fieldNode, nil, []string{args[0].value.Str()}
	}
	return n
}
