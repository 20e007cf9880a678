package topology

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
)

// source returns the text of an expression, and whether there is any to go on with.
func (l *loader) source(n *yaml.Node) (string, bool) {
	switch {
	case n == nil || l.mangled[n]:
	case n.Kind != yaml.ScalarNode:
		l.fail(n, "YAML reads this as a list or a mapping; %s", quoteAdvice)
	case strings.TrimSpace(n.Value) == "":
		l.fail(n, "expected an expression; if it starts with #, %s", commentAdvice)
	case l.commentAfter(n) != "" && !expr.Balanced(n.Value):
		l.fail(n, "YAML reads ` #` as the start of a comment; %s", commentAdvice)
	default:
		return strings.TrimSpace(n.Value), true
	}
	return "", false
}

// expression reads one. After a mistake it is null.
func (l *loader) expression(n *yaml.Node) plan.Expr {
	source, ok := l.source(n)
	if !ok {
		return plan.Expr{Tree: expr.Literal(record.NullValue()), Source: strings.TrimSpace(n.Value), At: pos(n)}
	}
	return l.parseExpression(n, source)
}

// parseExpression parses source, which n starts with. What does not parse may still be a field's name.
func (l *loader) parseExpression(n *yaml.Node, source string) plan.Expr {
	e := plan.Expr{Source: source, Loose: true, At: pos(n)}
	e.Tree, e.Syntax = expr.Parse(source)
	if start := strings.Index(l.textFrom(n), strings.TrimSpace(n.Value)); start >= 0 {
		e.Column = n.Column + start
	}
	if l.commentAfter(n) != "" {
		e.Advice = "; if the ` #` is part of it, " + commentAdvice
	}
	return e
}

// named reads a mapping from names to expressions. example shows one.
func (l *loader) named(n *yaml.Node, example string) (list []plan.Expr) {
	for _, p := range l.pairs(n, example) {
		e := l.expression(p.value)
		e.Name, e.NameAt = p.name, pos(p.key)
		list = append(list, e)
	}
	return list
}

// fieldList reads a list as `select` writes it.
func (l *loader) fieldList(n *yaml.Node) (list []plan.Expr) {
	for _, item := range items(n) {
		if item.Kind == yaml.MappingNode {
			list = append(list, l.named(item, "")...)
			continue
		}
		e := l.expression(item)
		e.Name, e.NameAt = e.Source, e.At
		if e.Tree != nil && e.Tree.Op == expr.OpField {
			e.Name = strings.Join(e.Tree.Path, ".")
		}
		list = append(list, e)
	}
	seen := map[string]bool{}
	for _, e := range list {
		if seen[e.Name] {
			l.failAt(e.NameAt, "the field %q is given twice", e.Name)
		}
		seen[e.Name] = true
	}
	return list
}

var direction = regexp.MustCompile(`(?is)^(.*\S)\s+(asc|desc)$`)

// order reads terms such as `hits desc`.
func (l *loader) order(n *yaml.Node, firstNeedsDirection bool) (terms []plan.Expr) {
	for i, item := range items(n) {
		source, ok := l.source(item)
		m := direction.FindStringSubmatch(source)
		switch {
		case !ok:
			terms = append(terms, l.expression(item))
		case m != nil:
			term := l.parseExpression(item, m[1])
			term.Descending = strings.EqualFold(m[2], "desc")
			terms = append(terms, term)
		default:
			if i == 0 && firstNeedsDirection {
				l.fail(item, "say which end is the top: `%s desc` for the largest, or `%s asc` for the smallest", source, source)
			}
			terms = append(terms, l.parseExpression(item, source))
		}
	}
	return terms
}

// literal reads a constant, which is text unless it is a number with no quotes.
func (l *loader) literal(n *yaml.Node) plan.Expr {
	value := record.TextOf(l.text(n))
	if number, ok := record.ParseNumber(n.Value, '.'); ok && isPlain(n) {
		value = number.Shortest()
	}
	return plan.Expr{Tree: expr.Literal(value), At: pos(n)}
}
