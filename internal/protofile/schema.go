package protofile

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/riffle/riffle/internal/protoschema"
)

// schemaBuilder numbers types in the order in which fields reach them.
type schemaBuilder struct {
	protoschema.Schema
	messages []protoreflect.MessageDescriptor
	index    map[protoreflect.FullName]int
}

func schemaOf(root protoreflect.MessageDescriptor) *protoschema.Schema {
	b := &schemaBuilder{index: map[protoreflect.FullName]int{}}
	b.messageIndex(root)
	for len(b.Messages) < len(b.messages) {
		m := b.messages[len(b.Messages)]
		message := protoschema.Message{Name: string(m.FullName()), Oneofs: m.Oneofs().Len()}
		for i := range m.Fields().Len() {
			message.Fields = append(message.Fields, b.field(m.Fields().Get(i)))
		}
		b.Messages = append(b.Messages, message)
	}
	return &b.Schema
}

func (b *schemaBuilder) messageIndex(m protoreflect.MessageDescriptor) int {
	if _, known := b.index[m.FullName()]; !known {
		b.index[m.FullName()], b.messages = len(b.messages), append(b.messages, m)
	}
	return b.index[m.FullName()]
}

func (b *schemaBuilder) enumIndex(e protoreflect.EnumDescriptor) int {
	if _, known := b.index[e.FullName()]; !known {
		enum, named := protoschema.Enum{Name: string(e.FullName())}, map[protoreflect.EnumNumber]bool{}
		for i := range e.Values().Len() {
			if v := e.Values().Get(i); !named[v.Number()] {
				named[v.Number()] = true
				enum.Values = append(enum.Values, protoschema.EnumValue{Name: string(v.Name()), Number: int32(v.Number())})
			}
		}
		b.index[e.FullName()], b.Enums = len(b.Enums), append(b.Enums, enum)
	}
	return b.index[e.FullName()]
}

func (b *schemaBuilder) field(f protoreflect.FieldDescriptor) protoschema.Field {
	field := protoschema.Field{Name: string(f.Name()), Number: int32(f.Number()), Kind: protoschema.Kind(f.Kind()), Label: labelOf(f)}
	if m := f.Message(); m != nil {
		field.Type = b.messageIndex(m)
	} else if e := f.Enum(); e != nil {
		field.Type = b.enumIndex(e)
	}
	if oneof := f.ContainingOneof(); oneof != nil {
		field.Oneof = oneof.Index() + 1
	} else if f.HasDefault() {
		field.Default = encodeDefault(f)
	}
	return field
}

func labelOf(f protoreflect.FieldDescriptor) protoschema.Label {
	switch {
	case f.IsMap():
		return protoschema.Map
	case f.IsList():
		return protoschema.Repeated
	case f.Cardinality() == protoreflect.Required:
		return protoschema.Required
	case f.HasPresence() && !f.ContainingMessage().IsMapEntry():
		return protoschema.Optional
	}
	return protoschema.Implicit
}

func encodeDefault(f protoreflect.FieldDescriptor) []byte {
	v := f.Default()
	switch f.Kind() {
	case protoreflect.BoolKind:
		return protowire.AppendVarint(nil, protowire.EncodeBool(v.Bool()))
	case protoreflect.EnumKind:
		return protowire.AppendVarint(nil, uint64(v.Enum()))
	case protoreflect.Int32Kind, protoreflect.Int64Kind:
		return protowire.AppendVarint(nil, uint64(v.Int()))
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		return protowire.AppendVarint(nil, protowire.EncodeZigZag(v.Int()))
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind:
		return protowire.AppendVarint(nil, v.Uint())
	case protoreflect.Sfixed32Kind:
		return protowire.AppendFixed32(nil, uint32(v.Int()))
	case protoreflect.Fixed32Kind:
		return protowire.AppendFixed32(nil, uint32(v.Uint()))
	case protoreflect.FloatKind:
		return protowire.AppendFixed32(nil, math.Float32bits(float32(v.Float())))
	case protoreflect.Sfixed64Kind:
		return protowire.AppendFixed64(nil, uint64(v.Int()))
	case protoreflect.Fixed64Kind:
		return protowire.AppendFixed64(nil, v.Uint())
	case protoreflect.DoubleKind:
		return protowire.AppendFixed64(nil, math.Float64bits(v.Float()))
	case protoreflect.StringKind:
		return protowire.AppendString(nil, v.String())
	default:
		return protowire.AppendBytes(nil, v.Bytes())
	}
}
