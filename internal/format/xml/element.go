package xml

import (
	"strconv"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// rowEncoder makes an element of a row. Scalars are attributes, objects are child elements, and a
// list is one child element for each item.
type rowEncoder struct {
	names nameSpeller
	// nested is a stack, with the lists and objects in each element that is open.
	nested []field
	// attributes counts the uses of each name in the tag that is being written.
	attributes map[string]int
	text       []byte
	// forbidden is one more than a character of the row that XML cannot hold, or 0.
	forbidden int
}

type field struct {
	name  string
	value record.Value
}

// appendRow writes an encoded row that has forbidden in place of a count.
func (e *rowEncoder) appendRow(dst []byte, tag string, row record.Row) []byte {
	dst, opened := format.BeginEncoded(dst)
	e.text, e.forbidden = dst, 0
	e.openTag(tag, 1)
	row.Each(e.addField)
	e.endObject(tag, 0, 1)
	dst, e.text = e.text, nil
	return format.EndEncoded(dst, opened, e.forbidden)
}

func (e *rowEncoder) openTag(tag string, depth int) {
	e.indent(depth)
	e.put("<", tag)
	clear(e.attributes)
}

// addField writes an attribute, or keeps a list or an object until the tag is closed.
func (e *rowEncoder) addField(name string, v record.Value) {
	switch v.Kind() {
	case record.Null:
	case record.List, record.Object:
		e.nested = append(e.nested, field{name, v})
	default:
		e.put(" ", e.attributeName(name), `="`)
		e.putEscaped(v)
		e.put(`"`)
	}
}

// endObject writes the children, which are on the stack from base on, and ends the element.
func (e *rowEncoder) endObject(tag string, base, depth int) {
	e.put(">\n")
	opened := len(e.text)
	for _, child := range e.nested[base:] {
		name := e.names.of(child.name)
		if child.value.Kind() == record.List {
			e.items(name, child.value, depth+1)
		} else {
			e.item(name, child.value, depth+1)
		}
	}
	e.nested = e.nested[:base]
	e.closeElement(tag, opened, depth)
}

func (e *rowEncoder) items(tag string, list record.Value, depth int) {
	for item := range list.Elements() {
		e.item(tag, item, depth)
	}
}

// item writes a value as one element.
func (e *rowEncoder) item(tag string, v record.Value, depth int) {
	switch v.Kind() {
	case record.Null:
	case record.Object:
		base := len(e.nested)
		e.openTag(tag, depth)
		for name, member := range v.Fields() {
			e.addField(name, member)
		}
		e.endObject(tag, base, depth)
	case record.List:
		e.indent(depth)
		e.put("<", tag, ">\n")
		opened := len(e.text)
		e.items(tag, v, depth+1)
		e.closeElement(tag, opened, depth)
	default:
		e.indent(depth)
		e.put("<", tag, ">")
		e.putEscaped(v)
		e.put("</", tag, ">\n")
	}
}

// closeElement ends the element whose opening line ended at opened.
func (e *rowEncoder) closeElement(tag string, opened, depth int) {
	if len(e.text) == opened {
		e.text = append(e.text[:opened-len(">\n")], "/>\n"...)
		return
	}
	e.indent(depth)
	e.put("</", tag, ">\n")
}

// attributeName returns a name that the tag does not have yet. Only a row that holds one field
// twice needs a number for that.
func (e *rowEncoder) attributeName(field string) string {
	base := e.names.of(field)
	name := base
	for e.attributes[name] > 0 {
		e.attributes[base]++
		name = base + "_" + strconv.Itoa(e.attributes[base])
	}
	e.attributes[name] = 1
	return name
}

func (e *rowEncoder) putEscaped(scalar record.Value) {
	if scalar.Kind() != record.Text {
		e.text = record.AppendText(e.text, scalar)
		return
	}
	for _, r := range scalar.Str() {
		switch {
		case r > '&' && r < 0x7F && r != '<' && r != '>':
			e.text = append(e.text, byte(r))
		case r == '&':
			e.put("&amp;")
		case r == '<':
			e.put("&lt;")
		case r == '>':
			e.put("&gt;")
		case r == '"':
			e.put("&quot;")
		case r == '\t' || r == '\n' || r == '\r' || r >= 0x7F && r <= 0x9F:
			// A parser would turn the first three into spaces, and a terminal would obey the rest.
			e.put("&#", strconv.Itoa(int(r)), ";")
		case r < ' ' || r == 0xFFFE || r == 0xFFFF:
			e.forbidden = int(r) + 1
		default:
			e.text = utf8.AppendRune(e.text, r)
		}
	}
}

func (e *rowEncoder) indent(depth int) {
	for range depth {
		e.put("  ")
	}
}

func (e *rowEncoder) put(pieces ...string) {
	for _, piece := range pieces {
		e.text = append(e.text, piece...)
	}
}
