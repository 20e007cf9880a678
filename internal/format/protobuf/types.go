package protobuf

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/riffle/riffle/internal/protoschema"
	"github.com/riffle/riffle/internal/record"
)

// messageType is a protoschema.Message with its references resolved.
type messageType struct {
	*protoschema.Message
	form   protoschema.Form
	fields []field
	// near has for each small number the index of its field, plus 1, and far has the others' indexes.
	near []int32
	far  map[protowire.Number]int32
	// required has the indexes of such fields.
	required []int
}

type field struct {
	*protoschema.Field
	wireType protowire.Type
	message  *messageType
	enum     *enumType
}

type enumType struct {
	*protoschema.Enum
	values map[int32]record.Value
}

// link returns the type of a schema's records.
func link(schema *protoschema.Schema) *messageType {
	messages, enums := make([]messageType, len(schema.Messages)), make([]enumType, len(schema.Enums))
	for i := range enums {
		e := enumType{&schema.Enums[i], map[int32]record.Value{}}
		for _, v := range e.Values {
			e.values[v.Number] = record.TextOf(v.Name)
			if e.IsNull() {
				e.values[v.Number] = record.NullValue()
			}
		}
		enums[i] = e
	}
	for i := range messages {
		m := &messages[i]
		m.Message = &schema.Messages[i]
		m.form = m.Form()
		for k := range m.Fields {
			f := field{Field: &m.Fields[k], wireType: wireTypeOf(m.Fields[k].Kind)}
			switch f.Kind {
			case protoschema.Nested, protoschema.Group:
				f.message = &messages[f.Type]
			case protoschema.Enumerated:
				f.enum = &enums[f.Type]
			}
			m.add(f)
		}
	}
	return &messages[0]
}

func (m *messageType) add(f field) {
	const maxNear = 256
	index := len(m.fields)
	m.fields = append(m.fields, f)
	if f.Label == protoschema.Required {
		m.required = append(m.required, index)
	}
	if f.Number >= maxNear {
		if m.far == nil {
			m.far = map[protowire.Number]int32{}
		}
		m.far[protowire.Number(f.Number)] = int32(index) + 1
		return
	}
	m.near = append(m.near, make([]int32, max(int(f.Number)+1-len(m.near), 0))...)
	m.near[f.Number] = int32(index) + 1
}

// indexOf returns that of the field with a number, or -1.
func (m *messageType) indexOf(number protowire.Number) int {
	if int(number) < len(m.near) {
		return int(m.near[number]) - 1
	}
	return int(m.far[number]) - 1
}

func wireTypeOf(kind protoschema.Kind) protowire.Type {
	switch kind {
	case protoschema.Double, protoschema.Fixed64, protoschema.Sfixed64:
		return protowire.Fixed64Type
	case protoschema.Float, protoschema.Fixed32, protoschema.Sfixed32:
		return protowire.Fixed32Type
	case protoschema.String, protoschema.Bytes, protoschema.Nested:
		return protowire.BytesType
	case protoschema.Group:
		return protowire.StartGroupType
	}
	return protowire.VarintType
}

// accepts reports whether a value of the field can come so. Numbers of a list may be packed, whatever its definition says.
func (f *field) accepts(t protowire.Type) bool {
	return t == f.wireType || t == protowire.BytesType && f.Label == protoschema.Repeated && f.wireType != protowire.StartGroupType
}
