package output

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"strconv"
	"unicode/utf8"
)

// xmlEncoder writes an element for each row. Scalars are attributes, objects are child elements,
// and a list is one child element for each item.
type xmlEncoder struct {
	direct
	out             *bufio.Writer
	changed         *changes
	names           xmlNames
	rootTag, rowTag string
	started         bool

	// members is a stack, with those of each element that is open.
	members []member
	// attributes counts the uses of each name in the tag that is being written.
	attributes    map[string]int
	text, scratch []byte
}

func newXMLEncoder(out *bufio.Writer, o Options, changed *changes) *xmlEncoder {
	e := &xmlEncoder{out: out, changed: changed, names: xmlNames{}, attributes: map[string]int{}}
	e.rootTag = e.names.of(cmp.Or(o.Root, "results"))
	e.rowTag = e.names.of(cmp.Or(o.Row, "row"))
	return e
}

func (e *xmlEncoder) row(line string) (err error) {
	if e.members, err = scanRow(e.members[:0], line); err != nil {
		return err
	}
	e.start()
	e.object(e.rowTag, e.members, 1)
	_, err = e.out.Write(e.text)
	return err
}

func (e *xmlEncoder) finish() error {
	e.start()
	e.put("</", e.rootTag, ">\n")
	_, err := e.out.Write(e.text)
	return err
}

// start begins the next piece of text, with the document's opening if it is the first.
func (e *xmlEncoder) start() {
	e.text = e.text[:0]
	if !e.started {
		e.started = true
		e.put(xml.Header, "<", e.rootTag, ">\n")
	}
}

func (e *xmlEncoder) object(tag string, fields []member, depth int) {
	e.indent(depth)
	e.put("<", tag)
	clear(e.attributes)
	for _, field := range fields {
		if !field.value.isNull() && !field.value.isNested() {
			e.put(" ", e.attributeName(field.name), `="`)
			e.putEscaped(field.value)
			e.put(`"`)
		}
	}
	e.put(">\n")
	opened := len(e.text)
	for _, field := range fields {
		if field.value.isNested() {
			e.children(e.names.of(field.name.text(new([]byte))), field.value, depth+1)
		}
	}
	e.closeElement(tag, opened, depth)
}

// children writes an object as one element, or a list as one element for each item.
func (e *xmlEncoder) children(tag string, nested value, depth int) {
	base := len(e.members)
	e.members = nested.appendMembers(e.members)
	members := e.members[base:]
	if nested.json[0] == '{' {
		e.object(tag, members, depth)
	} else {
		for _, item := range members {
			e.item(tag, item.value, depth)
		}
	}
	e.members = e.members[:base]
}

func (e *xmlEncoder) item(tag string, item value, depth int) {
	switch {
	case item.isNull():
	case item.json[0] == '{':
		e.children(tag, item, depth)
	case item.json[0] == '[':
		e.indent(depth)
		e.put("<", tag, ">\n")
		opened := len(e.text)
		e.children(tag, item, depth+1)
		e.closeElement(tag, opened, depth)
	default:
		e.indent(depth)
		e.put("<", tag, ">")
		e.putEscaped(item)
		e.put("</", tag, ">\n")
	}
}

// closeElement ends the element whose opening line ended at opened.
func (e *xmlEncoder) closeElement(tag string, opened, depth int) {
	if len(e.text) == opened {
		e.text = append(e.text[:opened-len(">\n")], "/>\n"...)
		return
	}
	e.indent(depth)
	e.put("</", tag, ">\n")
}

// attributeName returns a name that the tag does not have yet. Only a row that holds one field
// twice needs a number for that.
func (e *xmlEncoder) attributeName(field value) string {
	base := e.names.of(field.text(new([]byte)))
	name := base
	for e.attributes[name] > 0 {
		e.attributes[base]++
		name = base + "_" + strconv.Itoa(e.attributes[base])
	}
	e.attributes[name] = 1
	return name
}

func (e *xmlEncoder) putEscaped(scalar value) {
	for _, r := range scalar.text(&e.scratch) {
		switch {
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
			e.changed.xmlCharacters++
			e.text = utf8.AppendRune(e.text, utf8.RuneError)
		default:
			e.text = utf8.AppendRune(e.text, r)
		}
	}
}

func (e *xmlEncoder) indent(depth int) {
	for range depth {
		e.put("  ")
	}
}

func (e *xmlEncoder) put(pieces ...string) {
	for _, piece := range pieces {
		e.text = append(e.text, piece...)
	}
}
