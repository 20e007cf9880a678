package format

import (
	"encoding/xml"
	"errors"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// xmlTextField holds the text of an element that is an object: a record, or one with attributes or children.
const xmlTextField = "text"

// xmlReader reads one element as a record. Attributes and children are fields, by their names
// without a namespace, and a name that is repeated gives a list.
type xmlReader struct {
	projection *record.Projection
	types      *typeTree
	cells      cellReader
	built      builder
	source     strings.Reader
}

// xmlElement is an element, or an attribute, which has text only.
type xmlElement struct {
	name, text string
	fields     []*xmlElement
}

func newXMLReader(o *Options) *xmlReader {
	return &xmlReader{projection: o.projection(), types: newTypeTree(o.Types), cells: newCellReader(o)}
}

func (r *xmlReader) decode(s string, row []record.Value) error {
	r.source.Reset(s)
	tokens := xml.NewDecoder(&r.source)
	tokens.Entity = xml.HTMLEntity
	element, err := readRootElement(tokens)
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return errors.New("invalid XML: " + syntax.Msg)
	}
	if err != nil {
		return err
	}
	r.built.reset()
	if err := r.buildObject(element, r.types, 0); err != nil {
		return err
	}
	project(r.projection, r.built.since(0), row)
	return nil
}

func readRootElement(tokens *xml.Decoder) (*xmlElement, error) {
	token, err := tokens.Token()
	if err != nil {
		return nil, fmt.Errorf("invalid XML: %w", err)
	}
	start, ok := token.(xml.StartElement)
	if !ok {
		return nil, errors.New("invalid XML: a record must be an element")
	}
	return readElement(tokens, start, 0)
}

func readElement(tokens *xml.Decoder, start xml.StartElement, depth int) (*xmlElement, error) {
	e := &xmlElement{name: start.Name.Local}
	if depth > record.MaxDepth {
		return nil, errTooDeep
	}
	for _, a := range start.Attr {
		if isData(a.Name) {
			e.fields = append(e.fields, &xmlElement{name: a.Name.Local, text: a.Value})
		}
	}
	for text := []byte(nil); ; {
		token, err := tokens.Token()
		if err != nil {
			return nil, fmt.Errorf("invalid XML: %w", err)
		}
		switch token := token.(type) {
		case xml.CharData:
			text = append(text, token...)
		case xml.StartElement:
			child, err := readElement(tokens, token, depth+1)
			if err != nil {
				return nil, err
			}
			e.fields = append(e.fields, child)
		case xml.EndElement:
			e.text = strings.Trim(record.Borrow(text), " \t\r\n")
			return e, nil
		}
	}
}

// isData reports whether an attribute is neither a namespace nor xsi:nil, whose element is empty and so null.
// A prefix that the root declares stays as it is written, because a record is read without the root.
func isData(attribute xml.Name) bool {
	switch attribute.Space {
	case "":
		return attribute.Local != "xmlns"
	case "xsi", "http://www.w3.org/2001/XMLSchema-instance":
		return attribute.Local != "nil"
	}
	return attribute.Space != "xmlns"
}

// buildObject encodes an element that lies inside depth lists and objects.
func (r *xmlReader) buildObject(e *xmlElement, types *typeTree, depth int) error {
	if e.text != "" {
		e.fields = append(e.fields, &xmlElement{name: xmlTextField, text: e.text})
	}
	var order []string
	byName := make(map[string][]*xmlElement, min(len(e.fields), maxNames))
	for _, field := range e.fields {
		if depth == 0 && !readsField(r.projection, field.name) {
			continue
		}
		if byName[field.name] == nil {
			order = append(order, field.name)
		}
		byName[field.name] = append(byName[field.name], field)
	}
	object := r.built.beginObject()
	for _, name := range order {
		r.built.name(name)
		if err := r.buildField(byName[name], types.child(name), depth+1); err != nil {
			return err
		}
	}
	r.built.endObject(object)
	return nil
}

// buildField encodes the elements of one name.
func (r *xmlReader) buildField(elements []*xmlElement, types *typeTree, depth int) error {
	e := elements[0]
	switch {
	case len(elements) == 1 && e.fields == nil:
		v, err := r.cells.value(e.text, types.kindOrInferred())
		if err != nil {
			return fieldError(e.name, err)
		}
		r.built.add(v)
		return nil
	case depth >= record.MaxDepth:
		return errTooDeep
	case len(elements) == 1:
		return r.buildObject(e, types, depth)
	}
	r.built.beginList()
	for i := range elements {
		if err := r.buildField(elements[i:i+1], types, depth+1); err != nil {
			return err
		}
	}
	r.built.endList()
	return nil
}
