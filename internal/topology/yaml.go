package topology

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/plan"
)

// Limits on a job file.
const (
	MaxJobBytes = 1 << 20
	// maxExpandedBytes and maxNodeDepth bound the file with its aliases written out.
	maxExpandedBytes = 2 * MaxJobBytes
	maxNodeDepth     = 200
)

const (
	quoteAdvice   = "quote the expression, as in 'a ? b : c'"
	commentAdvice = `quote the expression, as in 'x contains "fix #1"'`
)

// yamlLineEnds makes a line feed of all that YAML counts as the end of a line.
var yamlLineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")

// parse returns the job file's top node, or nil if it is empty or not YAML.
func (r *reader) parse(text []byte) *yaml.Node {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if err == nil {
		if err = decoder.Decode(&second); err == nil && len(second.Content) > 0 && !isEmpty(second.Content[0]) {
			r.fail(&second, "a job file holds one job; remove the `---` and what follows")
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.failSyntax(err)
		return nil
	}
	if len(document.Content) == 0 {
		return nil
	}
	budget := maxExpandedBytes
	if top := document.Content[0]; !r.resolve(top, 0, &budget) {
		r.fail(top, "with its aliases written out, the job is larger or deeper than the limit")
		return nil
	}
	return document.Content[0]
}

func (r *reader) failSyntax(err error) {
	at, message := plan.Pos{Line: 1, Column: 1}, err.Error()
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		at.Line, at.Column, message = max(load.Mark.Line, 1), max(load.Mark.Column, 1), load.Message
		message += r.syntaxAdvice(load.ContextMark.Line, at.Line)
	}
	r.failAt(at, "this is not valid YAML: %s", message)
}

var bareTokenField = regexp.MustCompile(`[\s,\[][\w.*-]+\.\{\w+\}`)

// syntaxAdvice guesses why YAML gave up at the line `to`, in something that began at the line `from`.
func (r *reader) syntaxAdvice(from, to int) string {
	// A comment that takes a closing bracket with it shows only on a later line.
	for number := max(from, 1); from > 0 && number < to; number++ {
		before, comment, _ := strings.Cut(r.line(number), " #")
		if !expr.Balanced(before) && strings.ContainsAny(comment, "]}") {
			return fmt.Sprintf("; if the ` #` in line %d starts no comment, %s", number, commentAdvice)
		}
	}
	if bareTokenField.MatchString(r.line(to)) {
		return `; a subject with a field needs quotes here, as in "api.{region}"`
	}
	if line := r.line(to); strings.ContainsAny(line, "?![\"'`*&|>%@#") || strings.Count(line, ": ") > 1 {
		return "; if YAML stumbles over an expression here, " + quoteAdvice
	}
	return ""
}

// resolve replaces aliases by what they name, and marks the expressions that YAML has mangled.
func (r *reader) resolve(n *yaml.Node, depth int, budget *int) bool {
	*budget -= 1 + len(n.Value)
	if *budget < 0 || depth > maxNodeDepth {
		return false
	}
	if n.Style&yaml.TaggedStyle != 0 || n.Kind == yaml.ScalarNode && strings.HasPrefix(r.textFrom(n), "!") {
		r.mangle(n, "YAML reads `!` as the start of a tag; quote the expression, as in '!ok && b', or write `not`")
	}
	if n.Style&yaml.FlowStyle != 0 {
		r.dropPieces(n)
	}
	for i, child := range n.Content {
		if child.Kind == yaml.AliasNode {
			n.Content[i] = child.Alias
		}
		if !r.resolve(n.Content[i], depth+1, budget) {
			return false
		}
	}
	return true
}

// dropPieces finds the expressions that YAML cut at their commas, and drops all but their first pieces.
func (r *reader) dropPieces(n *yaml.Node) {
	stride := 1
	if n.Kind == yaml.MappingNode {
		stride = 2
	}
	const maxPieces = 64
	for i := stride - 1; i < len(n.Content); i += stride {
		first := n.Content[i]
		if !isPlain(first) || expr.Balanced(first.Value) {
			continue
		}
		joined := first.Value
		for end := i + 1; end < min(len(n.Content), i+maxPieces); end += stride {
			joined += "," + r.spelling(n.Content[end])
			if expr.Balanced(joined) {
				r.mangle(first, "YAML cuts this expression at its comma; quote the expression, as in 'quantile(v, 0.9)'")
				n.Content = append(n.Content[:i+1], n.Content[end+stride:]...)
				break
			}
		}
	}
}

// spelling returns a scalar's text, with nothing of what lay in quotes.
func (r *reader) spelling(n *yaml.Node) string {
	if isPlain(n) {
		return n.Value
	}
	return ""
}

func (r *reader) mangle(n *yaml.Node, message string) {
	r.fail(n, "%s", message)
	r.mangled[n] = true
}

// commentAfter returns the start of the comment that follows a plain scalar on its line, if one does.
func (r *reader) commentAfter(n *yaml.Node) string {
	rest, found := strings.CutPrefix(r.textFrom(n), n.Value)
	if rest = strings.TrimSpace(rest); isPlain(n) && found && strings.HasPrefix(rest, "#") {
		return rest
	}
	return ""
}

func (r *reader) line(number int) string {
	if number < 1 || number > len(r.lines) {
		return ""
	}
	return string(r.lines[number-1])
}

// textFrom returns some of the file's text from where a node starts, to the end of the line at most.
func (r *reader) textFrom(n *yaml.Node) string {
	if n.Line < 1 || n.Line > len(r.lines) || n.Column < 1 || n.Column > len(r.lines[n.Line-1]) {
		return ""
	}
	rest := r.lines[n.Line-1][n.Column-1:]
	return string(rest[:min(len(rest), len(n.Value)+80)])
}

func isPlain(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 }

func isEmpty(n *yaml.Node) bool { return isPlain(n) && n.Value == "" }

// isNothing reports whether n stands for no block. Elsewhere, `null` is text or an expression.
func isNothing(n *yaml.Node) bool {
	return n == nil || isEmpty(n) || isPlain(n) && (n.Value == "null" || n.Value == "~")
}

// flow writes a node on one line, with its scalars written by scalar.
func flow(n *yaml.Node, scalar func(*yaml.Node) string) string {
	var parts []string
	switch n.Kind {
	case yaml.MappingNode:
		for i := 0; i+1 < len(n.Content); i += 2 {
			parts = append(parts, flow(n.Content[i], scalar)+": "+flow(n.Content[i+1], scalar))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case yaml.SequenceNode:
		for _, item := range n.Content {
			parts = append(parts, flow(item, scalar))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return scalar(n)
	}
}
