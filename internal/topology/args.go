package topology

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/plan"
)

// args reads a mapping whose names are those of params. faulty is set after a mistake in the names.
func (l *loader) args(n *yaml.Node, what string, params []plan.Param) (args plan.Args, faulty bool) {
	before := len(l.mistakes)
	given := l.settings(n, what, KeysOf(params))
	args, faulty = plan.Args{}, len(l.mistakes) > before
	for _, param := range params {
		if value := given[param.Name]; value != nil {
			args[param.Name] = l.arg(&param, value)
		}
	}
	return args, faulty
}

func (l *loader) arg(param *plan.Param, n *yaml.Node) plan.Arg {
	before, arg := len(l.mistakes), plan.Arg{At: pos(n)}
	switch param.Type {
	case plan.Text:
		arg.Text = l.text(n)
	case plan.Texts:
		arg.Texts = l.texts(n)
	case plan.Choice:
		arg.Text = l.choice(n, param.Words...)
	case plan.Bool:
		arg.Flag = l.boolean(n)
	case plan.Integer:
		arg.Number = l.integer(n, param.Name)
	case plan.Count:
		arg.Number = int64(l.positive(n, 1, param.Most))
	case plan.Group:
		group, _ := l.args(n, param.Name, param.Keys)
		arg.Groups = []plan.Args{group}
	default:
		if n.Kind == yaml.ScalarNode && slices.Contains(param.Words, n.Value) {
			arg.Text = n.Value
		} else {
			arg.Exprs = l.expressions(param, n)
		}
	}
	arg.Broken = len(l.mistakes) > before || l.mangled[n]
	return arg
}

func (l *loader) expressions(param *plan.Param, n *yaml.Node) (list []plan.Expr) {
	read := l.expression
	switch param.Type {
	case plan.Expression:
		return []plan.Expr{read(n)}
	case plan.Named:
		return l.named(n, param.Example)
	case plan.Fields:
		return l.fieldList(n)
	case plan.Order, plan.Ranking:
		return l.order(n, param.Type == plan.Ranking)
	case plan.Literals:
		read = l.literal
	}
	for _, item := range items(n) {
		list = append(list, read(item))
	}
	return list
}

// KeysOf returns the keys with which a job file writes some arguments.
func KeysOf(params []plan.Param) (keys []Key) {
	for _, p := range params {
		keys = append(keys, Key{Name: p.Name, Doc: p.Doc, Default: p.Default, Required: p.Required, form: formOf(&p)})
	}
	return keys
}

func formOf(param *plan.Param) *form {
	switch param.Type {
	case plan.Text, plan.Expression:
		return aValue()
	case plan.Choice:
		return oneOf(param.Words...)
	case plan.Bool:
		return aBoolean()
	case plan.Integer:
		return anInteger()
	case plan.Count:
		return upTo(param.Most)
	case plan.Named:
		return namesWith(aValue())
	case plan.Fields:
		return fields()
	case plan.Group:
		return mappingOf(KeysOf(param.Keys))
	}
	return listOf(aValue())
}
