package topology

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Limits on a job file.
const (
	MaxJobBytes = 1 << 20
	// maxNodes and maxNodeDepth bound the file with its aliases written out.
	maxNodes     = 1 << 20
	maxNodeDepth = 200
)

const quoteAdvice = "quote the expression, as in 'a ? b : c'"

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
	budget := maxNodes
	if top := document.Content[0]; !r.resolve(top, 0, &budget) {
		r.fail(top, "with its aliases written out, the job is larger or deeper than the limit")
		return nil
	}
	return document.Content[0]
}

func (r *reader) failSyntax(err error) {
	at, message := &yaml.Node{Line: 1, Column: 1}, err.Error()
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		at.Line, at.Column, message = max(load.Mark.Line, 1), max(load.Mark.Column, 1), load.Message
		if strings.ContainsAny(r.line(at.Line), "?![\"'`*&|>%@#") || strings.Count(r.line(at.Line), ": ") > 1 {
			message += "; if YAML stumbles over an expression here, " + quoteAdvice
		}
	}
	r.fail(at, "this is not valid YAML: %s", message)
}

// resolve replaces aliases by what they name, and marks the expressions that YAML has mangled.
func (r *reader) resolve(n *yaml.Node, depth int, budget *int) bool {
	if *budget--; *budget < 0 || depth > maxNodeDepth {
		return false
	}
	if strings.HasPrefix(r.textFrom(n), "!") && (n.Kind == yaml.ScalarNode || n.Style&yaml.TaggedStyle != 0) {
		r.mangle(n, "YAML reads `!` as the start of a tag; "+quoteAdvice+", or write `not`")
	}
	if n.Style&yaml.FlowStyle != 0 {
		r.rejoinPieces(n)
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

// rejoinPieces finds the expressions that YAML cut at their commas, and drops all but their first pieces.
func (r *reader) rejoinPieces(n *yaml.Node) {
	stride := 1
	if n.Kind == yaml.MappingNode {
		stride = 2
	}
	const maxPieces = 64
	for i := stride - 1; i < len(n.Content); i += stride {
		first := n.Content[i]
		if !isPlain(first) || balanced(first.Value) {
			continue
		}
		joined := first.Value
		for end := i + 1; end < min(len(n.Content), i+maxPieces); end += stride {
			if joined += "," + r.spelling(n.Content[end]); balanced(joined) {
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

// cutByComment reports whether a comment follows a plain scalar on its line.
func (r *reader) cutByComment(n *yaml.Node) bool {
	rest, found := strings.CutPrefix(r.textFrom(n), n.Value)
	return isPlain(n) && found && strings.HasPrefix(strings.TrimSpace(rest), "#")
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

// balanced reports whether every bracket and quote in s is closed.
func balanced(s string) bool {
	var quote byte
	depth := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '`' || c == '\'' && (i == 0 || !isLetter(s[i-1])):
			quote = c
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		}
	}
	return quote == 0 && depth == 0
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 || c >= 0x80 }

// flow writes a node on one line, with its scalars written by scalar.
func flow(n *yaml.Node, scalar func(string) string) string {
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
		return scalar(n.Value)
	}
}
