package topology

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/reducers"
)

// scope gives an expression the fields of a layout.
type scope struct {
	rows *layout
	// unless is the whole expression, where that might be a field's name.
	unless string
	// aggregates is set for the values of an aggregate step.
	aggregates *aggregateScope
}

func (s *scope) Field(path []string) (expr.Eval, error) {
	value, err := s.rows.resolve(request{path: path, needed: true, unless: s.unless})
	if err != nil && s.aggregates != nil {
		err = fmt.Errorf("%w; outside an aggregate's brackets, as in max(%s), a name is a `by` field or an earlier value", err, strings.Join(path, "."))
	}
	return value, err
}

func (s *scope) extensions() *extensions { return s.rows.options.Own.(*extensions) }

func (s *scope) Call(name string, args []expr.Expr) (expr.Eval, bool, error) {
	functions := reducers.Functions()
	i := slices.IndexFunc(functions, func(f reducers.Function) bool { return f.Name == name })
	custom := s.extensions().use(extension.Aggregate, name)
	switch {
	case i < 0 && custom == nil:
		return nil, false, nil
	case s.aggregates == nil:
		return nil, true, fmt.Errorf("%s is an aggregate: it belongs in the values of an `aggregate` step, and not inside another", name)
	case custom != nil:
		value, err := s.aggregates.callCustom(custom, args)
		return value, true, err
	}
	value, err := s.aggregates.call(functions[i], args)
	return value, true, err
}

func (s *scope) Callable() []string {
	names := s.extensions().offered.Names(extension.Function, extension.Aggregate)
	for _, f := range reducers.Functions() {
		names = append(names, f.Name)
	}
	return names
}

var (
	// Text with these is an expression for sure, and readers need not look for a field of that name.
	neverInName = regexp.MustCompile("[\"`<>=\n]|&&|\\|\\||\\?\\?")
	// Text that does not compile is taken for a field's name, unless it has these signs of an attempt at more.
	attemptedExpression = regexp.MustCompile(`[,!|{}]|[\pL\pN_]\(|[-+*/:.]$| (AND|OR|NOT|IN|IS|LIKE|is|like) | (and|or|not|in|contains|matches|startsWith|endsWith)$`)
)

// source returns the text of an expression, and whether there is any to go on with.
func (l *loader) source(n *yaml.Node) (string, bool) {
	switch {
	case n == nil || l.mangled[n]:
	case n.Kind != yaml.ScalarNode:
		l.fail(n, "YAML reads this as a list or a mapping; %s", quoteAdvice)
	case strings.TrimSpace(n.Value) == "":
		l.fail(n, "expected an expression; if it starts with #, %s", commentAdvice)
	case l.commentAfter(n) != "" && !balanced(n.Value):
		l.fail(n, "YAML reads ` #` as the start of a comment; %s", commentAdvice)
	default:
		return strings.TrimSpace(n.Value), true
	}
	return "", false
}

// expression compiles a node. After a mistake it returns an Eval that is never run.
func (l *loader) expression(n *yaml.Node, s *scope) expr.Eval {
	source, ok := l.source(n)
	if !ok {
		return nothing
	}
	return l.compile(n, source, s)
}

// compile compiles source, which n starts with.
func (l *loader) compile(n *yaml.Node, source string, s *scope) expr.Eval {
	parsed, err := expr.Parse(source)
	value, err := s.compileOrName(source, parsed, err)
	if err != nil {
		l.failExpression(n, err)
		return nothing
	}
	return value
}

// compileOrName compiles what parsing source gave. Where all of source is the name of a field,
// it is that field, whatever else it could mean.
func (s scope) compileOrName(source string, parsed expr.Expr, err error) (value expr.Eval, _ error) {
	var path []string
	if err == nil {
		path, _ = parsed.Path()
	}
	if !neverInName.MatchString(source) && strings.Join(path, ".") != source {
		if column := s.rows.column(source); column != nil {
			return readSlot(column.Slot, nil), nil
		}
		s.unless = source
	}
	if err == nil {
		value, err = parsed.Compile(&s, s.rows.options)
	}
	if s.unless == "" || s.rows.source == nil {
		return value, err
	}
	onlyName := err != nil && balanced(source) && !attemptedExpression.MatchString(source)
	switch field, unknown := s.rows.resolve(request{path: []string{source}, needed: onlyName}); {
	case unknown == nil && err == nil:
		return firstPresent([]expr.Eval{field, value}), nil
	case unknown == nil && onlyName:
		return field, nil
	}
	return value, err
}

// failExpression reports each mistake in an expression at its own column.
func (l *loader) failExpression(n *yaml.Node, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			l.failExpression(n, one)
		}
		return
	}
	at, message := *n, err.Error()
	if mistake, ok := errors.AsType[*expr.Error](err); ok {
		message = mistake.Message
		if start := strings.Index(l.textFrom(n), strings.TrimSpace(n.Value)); start >= 0 {
			at.Column += start + mistake.Offset
		}
	}
	if l.commentAfter(n) != "" {
		message += "; if the ` #` is part of it, " + commentAdvice
	}
	l.fail(&at, "%s", message)
}

// named is an expression with the name of the field that it makes.
type named struct {
	name  string
	value expr.Eval
}

// fieldList reads a list as `select` writes it.
func (l *loader) fieldList(n *yaml.Node, rows *layout) []named {
	var list []named
	add := func(name string, at, value *yaml.Node) {
		if slices.ContainsFunc(list, func(other named) bool { return other.name == name }) {
			l.fail(at, "the field %q is given twice", name)
		}
		if name != strings.TrimSpace(value.Value) {
			l.checkNotLabel(name, at, rows)
		}
		list = append(list, named{name, l.expression(value, &scope{rows: rows})})
	}
	for _, item := range items(n) {
		if item.Kind == yaml.MappingNode {
			for _, p := range l.pairs(item, "") {
				add(p.name, p.key, p.value)
			}
			continue
		}
		name := strings.TrimSpace(item.Value)
		if parsed, err := expr.Parse(name); err == nil {
			if path, ok := parsed.Path(); ok {
				name = strings.Join(path, ".")
			}
		}
		add(name, item, item)
	}
	return list
}

func (l *loader) checkNotLabel(name string, at *yaml.Node, rows *layout) {
	if name == rows.label && name != "" {
		l.fail(at, "the field %q holds the row's output; choose another name", name)
	}
}

var direction = regexp.MustCompile(`(?is)^(.*\S)\s+(asc|desc)$`)

// order reads terms such as `hits desc`. step names their place in the warning about mixed kinds.
func (l *loader) order(n *yaml.Node, rows *layout, step string, firstNeedsDirection bool) []reducers.Term {
	var terms []reducers.Term
	for i, item := range items(n) {
		source, ok := l.source(item)
		if !ok {
			continue
		}
		descending := false
		if m := direction.FindStringSubmatch(source); m != nil {
			source, descending = m[1], strings.EqualFold(m[2], "desc")
		} else if i == 0 && firstNeedsDirection {
			l.fail(item, "say which end is the top: `%s desc` for the largest, or `%s asc` for the smallest", source, source)
		}
		value := l.compile(item, source, &scope{rows: rows})
		terms = append(terms, reducers.Term{Value: l.compared(value, rows.chain, step+" by "+source), Descending: descending})
	}
	return terms
}

// compared wraps a value that is ordered, to note whether it is sometimes a number and sometimes text.
func (l *loader) compared(value expr.Eval, c *chain, description string) expr.Eval {
	number, text := c.slot(), c.slot()
	c.Comparisons = append(c.Comparisons, Comparison{Index: indexIn(&l.plan.Comparisons, description), SawNumber: number, SawText: text})
	return func(env *expr.Env) record.Value {
		v := value(env)
		if kind := v.Kind(); kind == record.Number && env.Slots[number].IsNull() {
			env.Slots[number] = record.BoolOf(true)
		} else if kind == record.Text && env.Slots[text].IsNull() {
			env.Slots[text] = record.BoolOf(true)
		}
		return v
	}
}

// indexIn returns name's index in names, where it is added if it is new.
func indexIn(names *[]string, name string) int {
	if !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
	return slices.Index(*names, name)
}
