package xml

import (
	"encoding/xml"
	"errors"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// textField holds the text of an element that is an object: a record, or one with attributes or children.
const textField = "text"

// reader reads one element as a record. Attributes and children are fields, by their names
// without a namespace, and a name that is repeated gives a list.
type reader struct {
	format.DocumentScanner
	projection *record.Projection
	types      *format.TypeTree
	cells      format.CellReader
	built      format.Builder
	source     strings.Reader
}

// element is an element, or an attribute, which has text only.
type element struct {
	name, text string
	fields     []*element
}

func newReader(o *format.Options) format.Reader {
	return &reader{DocumentScanner: format.DocumentScanner{Walker: &walker{}},
		projection: o.Projected(), types: format.NewTypeTree(o.Types), cells: format.NewCellReader(o)}
}

func (r *reader) Decode(s string, row []record.Value) error {
	r.source.Reset(s)
	tokens := xml.NewDecoder(&r.source)
	tokens.Entity = xml.HTMLEntity
	root, err := readRootElement(tokens)
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return errors.New("invalid XML: " + syntax.Msg)
	}
	if err != nil {
		return err
	}
	r.built.Reset()
	if err := r.buildObject(root, r.types, 0); err != nil {
		return err
	}
	format.Project(r.projection, r.built.Since(0), row)
	return nil
}

// Names returns nil, since each record names its own fields.
func (*reader) Names() []string { return nil }

func readRootElement(tokens *xml.Decoder) (*element, error) {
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

func readElement(tokens *xml.Decoder, start xml.StartElement, depth int) (*element, error) {
	e := &element{name: start.Name.Local}
	if depth > record.MaxDepth {
		return nil, format.ErrTooDeep
	}
	for _, a := range start.Attr {
		if isData(a.Name) {
			e.fields = append(e.fields, &element{name: a.Name.Local, text: a.Value})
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
func (r *reader) buildObject(e *element, types *format.TypeTree, depth int) error {
	if e.text != "" {
		e.fields = append(e.fields, &element{name: textField, text: e.text})
	}
	var order []string
	byName := make(map[string][]*element, min(len(e.fields), format.MaxNames))
	for _, field := range e.fields {
		if depth == 0 && !format.ReadsField(r.projection, field.name) {
			continue
		}
		if byName[field.name] == nil {
			order = append(order, field.name)
		}
		byName[field.name] = append(byName[field.name], field)
	}
	object := r.built.BeginObject()
	for _, name := range order {
		r.built.Name(name)
		if err := r.buildField(byName[name], types.Child(name), depth+1); err != nil {
			return err
		}
	}
	r.built.EndObject(object)
	return nil
}

// buildField encodes the elements of one name.
func (r *reader) buildField(elements []*element, types *format.TypeTree, depth int) error {
	e := elements[0]
	switch {
	case len(elements) == 1 && e.fields == nil:
		v, err := r.cells.Value(e.text, types.KindOrInferred())
		if err != nil {
			return format.FieldError(e.name, err)
		}
		r.built.Add(v)
		return nil
	case depth >= record.MaxDepth:
		return format.ErrTooDeep
	case len(elements) == 1:
		return r.buildObject(e, types, depth)
	}
	r.built.BeginList()
	for i := range elements {
		if err := r.buildField(elements[i:i+1], types, depth+1); err != nil {
			return err
		}
	}
	r.built.EndList()
	return nil
}
