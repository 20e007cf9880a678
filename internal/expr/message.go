package expr

import (
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// ReadsMessage reports whether n is a call that reads the message that a record came in, and nothing else.
func (n *Node) ReadsMessage() bool {
	return n.Op == OpCall && (n.Name == "subject" || n.Name == "header") && !slices.ContainsFunc(n.Args, func(arg *Node) bool { return arg.Op != OpLiteral })
}

// checkMessage refuses a call that reads the message where no row has one.
func (c *compiler) checkMessage(n *Node) {
	if c.options.Reduced {
		c.refuse(n, "rows have no message after a reduce step, and so no %s; keep it in a field before that step, as in `set: {x: '%s'}`", n.Name, n)
	}
}

func buildSubject(*compiler, []operand) Eval {
	return func(e *Env) record.Value {
		if e.Subject == "" {
			return record.NullValue()
		}
		return messageText(e.Subject)
	}
}

func buildHeader(c *compiler, args []operand) Eval {
	name := args[0].value.Str()
	if !args[0].broken && (args[0].node.Op != OpLiteral || args[0].value.Kind() != record.Text) {
		c.refuse(args[0].node, `header takes a name in quotes, as in header("Trace-Id")`)
	}
	return func(e *Env) record.Value {
		values := e.Headers[name]
		if len(values) == 0 {
			values = inAnyCase(e.Headers, name)
		}
		if len(values) == 0 {
			return record.NullValue()
		}
		return messageText(values[0])
	}
}

// inAnyCase takes the least of the spellings that a message has, since the map's order must not show.
func inAnyCase(headers map[string][]string, name string) (values []string) {
	var least string
	for spelling, its := range headers {
		if strings.EqualFold(spelling, name) && (least == "" || spelling < least) {
			least, values = spelling, its
		}
	}
	return values
}

func messageText(s string) record.Value { return record.TextOf(strings.ToValidUTF8(s, "\uFFFD")) }
