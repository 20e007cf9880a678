package topology

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/windows"
)

// reader takes typed values out of YAML nodes, and notes a mistake where it cannot.
// A nil node is an absent one, and gives the default.
type reader struct {
	file     string
	lines    [][]rune
	mistakes plan.Mistakes
	// mangled are expressions that YAML did not pass on whole. They have been reported.
	mangled map[*yaml.Node]bool
}

func (r *reader) fail(at *yaml.Node, format string, args ...any) { r.failAt(pos(at), format, args...) }

func (r *reader) failAt(at plan.Pos, format string, args ...any) {
	r.mistakes = append(r.mistakes, plan.Mistake{File: r.file, Pos: at, Message: fmt.Sprintf(format, args...)})
}

func pos(n *yaml.Node) plan.Pos { return plan.Pos{Line: n.Line, Column: n.Column} }

// pair is one entry of a mapping.
type pair struct {
	name       string
	key, value *yaml.Node
}

// pairs reads a mapping whose names are the user's. example shows one.
func (r *reader) pairs(n *yaml.Node, example string) []pair {
	if isNothing(n) {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		r.fail(n, "expected names with their values, such as %s", example)
		return nil
	}
	var pairs []pair
	seen := map[string]bool{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.Content[i]
		switch name := key.Value; {
		case key.Kind != yaml.ScalarNode:
			r.fail(key, "expected a name")
		case isPlain(key) && strings.Contains(name, " ? "):
			r.fail(key, "YAML cuts this expression at its colon; %s", quoteAdvice)
		case seen[name]:
			r.fail(key, "%q is given twice", name)
		default:
			seen[name], pairs = true, append(pairs, pair{name, key, n.Content[i+1]})
		}
	}
	return pairs
}

// settings reads a mapping whose names are those of keys.
func (r *reader) settings(n *yaml.Node, what string, keys []Key) map[string]*yaml.Node {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Name
	}
	found := map[string]*yaml.Node{}
	before := len(r.mistakes)
	for _, p := range r.pairs(n, fmt.Sprintf("{%s: ...}", names[0])) {
		switch {
		case !slices.Contains(names, p.name):
			r.failUnknown(p.key, "key", p.name, "in "+what, names)
		case !isEmpty(p.value):
			found[p.name] = p.value
		case r.commentAfter(p.value) == "#":
			r.fail(p.key, `YAML reads a bare # as the start of a comment; quote it, as in %s: "#"`, p.name)
		}
	}
	// A missing key is mostly the one that was just reported as misspelled.
	if len(r.mistakes) == before {
		for _, key := range keys {
			if key.Required && found[key.Name] == nil && n != nil {
				r.fail(n, "%s needs %q: %s", what, key.Name, key.Doc)
			}
		}
	}
	return found
}

func (r *reader) failUnknown(at *yaml.Node, kind, name, where string, known []string) {
	advice := adviceFor
	if kind == "value" {
		advice = hint.OrChoices
	}
	r.fail(at, "%s%s", strings.TrimSpace(fmt.Sprintf("unknown %s %q %s", kind, name, where)), advice(name, known))
}

// items reads a list, or one item standing alone.
func items(n *yaml.Node) []*yaml.Node {
	switch {
	case n == nil || isEmpty(n):
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}

// scalar returns a node's text, and whether there is any to go on with.
func (r *reader) scalar(n *yaml.Node) (string, bool) {
	if n == nil || r.mangled[n] {
		return "", false
	}
	if n.Kind != yaml.ScalarNode {
		r.fail(n, "expected a single value, not a list or a mapping; quote it if it is text")
		return "", false
	}
	return n.Value, true
}

func (r *reader) text(n *yaml.Node) string {
	s, _ := r.scalar(n)
	return s
}

func (r *reader) texts(n *yaml.Node) []string {
	var all []string
	for _, item := range items(n) {
		all = append(all, r.text(item))
	}
	return all
}

func (r *reader) positive(n *yaml.Node, otherwise, most int) int {
	s, ok := r.scalar(n)
	if !ok {
		return otherwise
	}
	v, err := strconv.Atoi(strings.ReplaceAll(s, "_", ""))
	if err != nil || v < 1 || v > most {
		r.fail(n, "expected a whole number from 1 to %d, not %q", most, s)
		return otherwise
	}
	return v
}

func (r *reader) integer(n *yaml.Node, what string) int64 {
	s, ok := r.scalar(n)
	v, err := strconv.ParseInt(s, 10, 64)
	if ok && err != nil {
		r.fail(n, "a %s is a whole number of up to 18 digits, not %q", what, s)
	}
	return v
}

func (r *reader) boolean(n *yaml.Node) bool {
	var b bool
	if s, ok := r.scalar(n); ok && n.Decode(&b) != nil {
		r.fail(n, "expected true or false, not %q", s)
	}
	return b
}

// choice reads one of some words. The first is the default.
func (r *reader) choice(n *yaml.Node, words ...string) string {
	s, ok := r.scalar(n)
	if ok && slices.Contains(words, s) {
		return s
	}
	if ok {
		r.failUnknown(n, "value", s, "", words)
	}
	return words[0]
}

func (r *reader) length(n *yaml.Node) (windows.Length, bool) {
	s, ok := r.scalar(n)
	if !ok {
		return windows.Length{}, false
	}
	length, err := windows.ParseLength(s)
	return length, r.check(n, err)
}

func (r *reader) duration(n *yaml.Node, otherwise time.Duration) time.Duration {
	length, ok := r.length(n)
	if !ok {
		return otherwise
	}
	if length.Months > 0 {
		r.fail(n, "months differ in length; write this in days, as in 30d")
		return otherwise
	}
	return length.Duration
}

// check notes err, if there is one, and reports whether there was none.
func (r *reader) check(at *yaml.Node, err error) bool {
	if err != nil {
		r.fail(at, "%v", err)
	}
	return err == nil
}
