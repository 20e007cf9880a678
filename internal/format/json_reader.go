package format

import (
	"errors"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// The bounds on what is learnt of one object. Other fields are read all the same, more slowly.
const (
	maxLearntLeads     = 1024
	maxLearntLeadBytes = 128
)

// jsonReader checks a whole JSON record, and decodes only what is projected.
type jsonReader struct {
	jsonScanner
	root  jsonNode
	whole record.Slot
	types retyper
}

// jsonNode is a value that the job reads, or that holds one.
type jsonNode struct {
	slot     record.Slot
	children map[string]*jsonNode
	// below are the slots of all that lies inside this value.
	below []record.Slot
	// leads are those seen in this object. first stands before its first field,
	// and unlearnt for any lead that is not kept.
	leads           map[string]*lead
	first, unlearnt lead
}

// lead is the text from one value of an object to the next, such as `, "user": `. Records mostly
// repeat their fields' order, so the lead that followed last time is tried first. One that matches
// needs no checking and no look-up.
type lead struct {
	// words are the first 16 bytes of text, and masks tell them from the padding.
	words, masks [2]uint64
	text         string
	// node is nil for a field that the job does not read.
	node *jsonNode
	next *lead
}

func newLead(text string, node *jsonNode) *lead {
	l := &lead{text: strings.Clone(text), node: node}
	for i := range min(len(text), 2*wordBytes) {
		l.words[i/wordBytes] |= uint64(text[i]) << (i % wordBytes * 8)
		l.masks[i/wordBytes] |= 0xFF << (i % wordBytes * 8)
	}
	return l
}

func newJSONReader(o *Options) *jsonReader {
	p := o.projection()
	r := &jsonReader{whole: p.Whole, types: newRetyper(o)}
	for _, f := range p.Fields {
		node := &r.root
		for _, name := range f.Path {
			if node.children == nil {
				node.children = map[string]*jsonNode{}
			}
			if node.children[name] == nil {
				node.children[name] = &jsonNode{slot: record.NoSlot}
			}
			node.below = append(node.below, f.Slot)
			node = node.children[name]
		}
		node.slot = f.Slot
	}
	return r
}

func (r *jsonReader) decode(s string, row []record.Value) error {
	r.built.reset()
	r.unescaped = r.unescaped[:0]
	start := skipSpace(s, 0)
	if byteAt(s, start) != '{' {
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
		if end = skipSpace(s, end); end < len(s) {
			end = r.expected("the end of the record", s, end)
		}
	}
	switch {
	case end == failed && isPartOfDocument(s):
		return fmt.Errorf("%w; for an array, or objects over several lines, set input.format to json", r.err)
	case end == failed:
		return r.err
	case len(r.types.slots) > 0:
		return r.types.apply(row)
	}
	return nil
}

func isPartOfDocument(line string) bool {
	line = strings.TrimSpace(line)
	return line == "{" || strings.HasSuffix(line, "},")
}

func (r *jsonReader) notAnObject(s string, start int) error {
	end := r.skip(s, start, 0)
	switch {
	case byteAt(s, start) == '[':
		return errors.New("a record must be a JSON object, not a list; for a list of objects, set input.format to json")
	case strings.HasPrefix(s[start:], "//") || byteAt(s, start) == '#':
		return errors.New("JSON has no comments; in JSON Lines, input.comment skips the lines that start so")
	case end != failed && isBlank(s[end:]):
		return errors.New("a record must be a JSON object, not a single value")
	}
	r.expected("an object", s, start)
	return fmt.Errorf("%w; input.format names another format", r.err)
}

func (n *jsonNode) clearBelow(row []record.Value) {
	for _, slot := range n.below {
		row[slot] = record.Value{}
	}
}

// object reads the object at i, which lies inside depth others, into the slots below node.
func (r *jsonReader) object(s string, i, depth int, node *jsonNode, row []record.Value) int {
	if depth >= record.MaxDepth {
		return r.fail(errTooDeep)
	}
	for last := &node.first; i != failed; {
		l, matches := last.next, false
		switch {
		case l == nil:
		case len(l.text) <= 2*wordBytes && i+2*wordBytes <= len(s):
			ahead := s[i : i+2*wordBytes]
			matches = (wordAt(ahead, 0)&l.masks[0]^l.words[0])|(wordAt(ahead, wordBytes)&l.masks[1]^l.words[1]) == 0
		default:
			matches = strings.HasPrefix(s[i:], l.text)
		}
		switch {
		case matches:
			i += len(l.text)
		case byteAt(s, i) == '}':
			return i + 1
		default:
			if l, i = r.readLead(s, i, node, last); l == nil {
				return i
			}
		}
		last = l
		i = skipSpace(s, i)
		switch {
		case l.node == nil && byteAt(s, i) == '"':
			if i = plainTextEnd(s, i+1); byteAt(s, i) == '"' {
				i++
			} else {
				i = r.skipText(s, i)
			}
		case l.node == nil:
			i = r.skip(s, i, depth+1)
		case l.node.below != nil:
			i = r.nested(s, i, depth+1, l.node, row)
		case byteAt(s, i)|0x20 == '{':
			row[l.node.slot], i = r.value(s, i, depth+1)
		default:
			row[l.node.slot], i = r.scalar(s, i)
		}
	}
	return failed
}

// readLead reads a lead that was not foreseen, and learns that it follows last.
// It returns nil at the end of the object, and on failure.
func (r *jsonReader) readLead(s string, start int, node *jsonNode, last *lead) (*lead, int) {
	i, more := r.nextMember(s, start, last == &node.first, '}')
	if !more {
		return nil, i
	}
	name, i := r.fieldName(s, i)
	if i == failed {
		return nil, failed
	}
	text := s[start:i]
	l := node.leads[text]
	if l == nil {
		if len(node.leads) == maxLearntLeads || len(text) > maxLearntLeadBytes {
			node.unlearnt.node = node.children[name]
			return &node.unlearnt, i
		}
		l = newLead(text, node.children[name])
		if node.leads == nil {
			node.leads = map[string]*lead{}
		}
		node.leads[l.text] = l
	}
	last.next = l
	return l, i
}

// nested reads a value that the job reaches into.
func (r *jsonReader) nested(s string, start, depth int, node *jsonNode, row []record.Value) (end int) {
	// An earlier field of the same name must leave nothing behind.
	node.clearBelow(row)
	if byteAt(s, start) == '{' {
		end = r.object(s, start, depth, node, row)
	} else {
		end = r.skip(s, start, depth)
	}
	if end != failed && node.slot != record.NoSlot {
		row[node.slot], end = r.value(s, start, depth)
	}
	return end
}
