package json

import (
	"errors"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// The bounds on what is cached of one object. Other fields are read all the same, more slowly.
const (
	maxCachedPrefixes    = 1024
	maxCachedPrefixBytes = 128
)

// reader checks a whole JSON record, and decodes only what is projected.
type reader struct {
	parser
	root  fieldNode
	whole record.Slot
	types format.Caster
}

// fieldNode is a value that the job reads, or that holds one.
type fieldNode struct {
	slot     record.Slot
	children map[string]*fieldNode
	// below are the slots of all that lies inside this value.
	below []record.Slot
	// prefixes are those seen in this object. first stands before its first field,
	// and uncached for any prefix that is not kept.
	prefixes        map[string]*prefix
	first, uncached prefix
}

// prefix is the text from one value of an object to the next, such as `, "user": `. Records mostly
// repeat their fields' order, so the prefix that followed last time is tried first. One that matches
// needs no checking and no look-up.
type prefix struct {
	// words are the first 16 bytes of text, and masks tell them from the padding.
	words, masks [2]uint64
	text         string
	// node is nil for a field that the job does not read.
	node *fieldNode
	next *prefix
}

func newPrefix(text string, node *fieldNode) *prefix {
	p := &prefix{text: strings.Clone(text), node: node}
	for i := range min(len(text), 2*format.WordBytes) {
		p.words[i/format.WordBytes] |= uint64(text[i]) << (i % format.WordBytes * 8)
		p.masks[i/format.WordBytes] |= 0xFF << (i % format.WordBytes * 8)
	}
	return p
}

func newReader(o *format.Options) reader {
	p := o.Projected()
	r := reader{whole: p.Whole, types: format.NewCaster(o)}
	for _, f := range p.Fields {
		node := &r.root
		for _, name := range f.Path {
			if node.children == nil {
				node.children = map[string]*fieldNode{}
			}
			if node.children[name] == nil {
				node.children[name] = &fieldNode{slot: record.NoSlot}
			}
			node.below = append(node.below, f.Slot)
			node = node.children[name]
		}
		node.slot = f.Slot
	}
	return r
}

func (r *reader) Decode(s string, row []record.Value) error {
	r.reset()
	if err := r.parse(s, row); err != nil || !r.types.Needed() {
		return err
	}
	return r.types.Apply(row)
}

// parse sets the slots without the job's types. The values stay valid until reset.
func (r *reader) parse(s string, row []record.Value) error {
	start := format.SkipSpace(s, 0)
	if format.ByteAt(s, start) != '{' {
		return r.notAnObject(s, start)
	}
	end := 0
	if r.whole != record.NoSlot {
		row[r.whole], end = r.value(s, start, 0)
	}
	if end == 0 || end != failed && r.root.below != nil {
		r.root.clearBelow(row)
		end = r.object(s, start, 0, &r.root, row)
	}
	if end != failed {
		// A line that was cut out of an array keeps its comma.
		if end = format.SkipSpace(s, end); end < len(s) && (s[end] != ',' || !format.IsBlank(s[end+1:])) {
			end = r.expected("the end of the record", s, end)
		}
	}
	switch {
	case end == failed && strings.TrimSpace(s) == "{":
		return fmt.Errorf("%w; for objects over several lines, set input.format to json", r.err)
	case end == failed:
		return r.err
	}
	return nil
}

// Names returns nil, since each record names its own fields.
func (*reader) Names() []string { return nil }

func (r *reader) notAnObject(s string, start int) error {
	end := r.skip(s, start, 0)
	switch {
	case format.ByteAt(s, start) == '[':
		return errors.New("a record must be a JSON object, not a list; for a list of objects, set input.format to json")
	case end != failed && format.IsBlank(s[end:]):
		return errors.New("a record must be a JSON object, not a single value")
	}
	r.expected("an object", s, start)
	return fmt.Errorf("%w; input.format names another format", r.err)
}

func (n *fieldNode) clearBelow(row []record.Value) {
	for _, slot := range n.below {
		row[slot] = record.Value{}
	}
}

// object reads the object at i, which lies inside depth others, into the slots below node.
func (r *reader) object(s string, i, depth int, node *fieldNode, row []record.Value) int {
	if depth >= record.MaxDepth {
		return r.fail(format.ErrTooDeep)
	}
	for last := &node.first; i != failed; {
		p, matches := last.next, false
		switch {
		case p == nil:
		case len(p.text) <= 2*format.WordBytes && i+2*format.WordBytes <= len(s):
			ahead := s[i : i+2*format.WordBytes]
			matches = (format.WordAt(ahead, 0)&p.masks[0]^p.words[0])|(format.WordAt(ahead, format.WordBytes)&p.masks[1]^p.words[1]) == 0
		default:
			matches = strings.HasPrefix(s[i:], p.text)
		}
		switch {
		case matches:
			i += len(p.text)
		case format.ByteAt(s, i) == '}':
			return i + 1
		default:
			if p, i = r.readPrefix(s, i, node, last); p == nil {
				return i
			}
		}
		last = p
		i = format.SkipSpace(s, i)
		switch {
		case p.node == nil && format.ByteAt(s, i) == '"':
			if i = format.PlainTextEnd(s, i+1); format.ByteAt(s, i) == '"' {
				i++
			} else {
				i = r.skipText(s, i)
			}
		case p.node == nil:
			i = r.skip(s, i, depth+1)
		case p.node.below != nil:
			i = r.nested(s, i, depth+1, p.node, row)
		case format.ByteAt(s, i)|0x20 == '{':
			row[p.node.slot], i = r.value(s, i, depth+1)
		default:
			row[p.node.slot], i = r.scalar(s, i)
		}
	}
	return failed
}

// readPrefix reads a prefix that was not predicted, and notes that it follows last.
// It returns nil at the end of the object, and on failure.
func (r *reader) readPrefix(s string, start int, node *fieldNode, last *prefix) (*prefix, int) {
	i, more := r.nextMember(s, start, last == &node.first, '}')
	if !more {
		return nil, i
	}
	name, i := r.fieldName(s, i)
	if i == failed {
		return nil, failed
	}
	text := s[start:i]
	p := node.prefixes[text]
	if p == nil {
		if len(node.prefixes) == maxCachedPrefixes || len(text) > maxCachedPrefixBytes {
			node.uncached.node = node.children[name]
			return &node.uncached, i
		}
		p = newPrefix(text, node.children[name])
		if node.prefixes == nil {
			node.prefixes = map[string]*prefix{}
		}
		node.prefixes[p.text] = p
	}
	last.next = p
	return p, i
}

// nested reads a value that the job reaches into.
func (r *reader) nested(s string, start, depth int, node *fieldNode, row []record.Value) (end int) {
	// An earlier field of the same name must leave nothing behind.
	node.clearBelow(row)
	if format.ByteAt(s, start) == '{' {
		end = r.object(s, start, depth, node, row)
	} else {
		end = r.skip(s, start, depth)
	}
	if end != failed && node.slot != record.NoSlot {
		row[node.slot], end = r.value(s, start, depth)
	}
	return end
}
