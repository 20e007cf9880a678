// Package protoschema has the definitions of Protocol Buffers as a job stores them: one message, and the types that it reaches.
//
// A schema has nothing that does not change a record, so it stays the same through comments, options and other messages in its files.
package protoschema

import "strings"

// Schema is stored with a job's program.
type Schema struct {
	// Messages starts with that of the records.
	Messages []Message `msgpack:"messages"`
	Enums    []Enum    `msgpack:"enums"`
}

// Message is one type of message.
type Message struct {
	// Name has its package.
	Name   string  `msgpack:"name"`
	Fields []Field `msgpack:"fields"`
	// Oneofs counts its oneofs.
	Oneofs int `msgpack:"oneofs"`
}

// Field is one field of a message.
type Field struct {
	Name   string `msgpack:"name"`
	Number int32  `msgpack:"number"`
	Kind   Kind   `msgpack:"kind"`
	Label  Label  `msgpack:"label"`
	// Type is an index into the schema's Messages or Enums, if the kind has such a type.
	Type int `msgpack:"type"`
	// Oneof counts from 1, and is 0 for a field that is in none.
	Oneof int `msgpack:"oneof"`
	// Default is nil unless the definition gives one. It is the field's value as a message would have it, after the tag.
	Default []byte `msgpack:"default"`
}

// Label says how many values a field has. Its values are stored.
type Label uint8

// The labels.
const (
	// Implicit is a field that is zero where a message leaves it out, and Optional one that is then absent.
	Implicit Label = iota
	Optional
	Required
	Repeated
	// Map is a repeated message whose first field is a key, and whose second is a value.
	Map
)

// Kind is a field's type. Its values are those of descriptor.proto.
type Kind uint8

// The kinds.
const (
	Double Kind = iota + 1
	Float
	Int64
	Uint64
	Int32
	Fixed64
	Fixed32
	Bool
	String
	Group
	Nested
	Bytes
	Uint32
	Enumerated
	Sfixed32
	Sfixed64
	Sint32
	Sint64
)

// Enum is one type of enum.
type Enum struct {
	Name string `msgpack:"name"`
	// Values has the first name of each number, in the order of the definition.
	Values []EnumValue `msgpack:"values"`
}

// EnumValue is one value of an enum.
type EnumValue struct {
	Name   string `msgpack:"name"`
	Number int32  `msgpack:"number"`
}

// Form is what kind of value a message stands for.
type Form uint8

// The forms. All but Object are those of well-known types.
const (
	Object Form = iota
	Timestamp
	Duration
	// Wrapper stands for its only field, as do StringValue, Struct and ListValue.
	Wrapper
	// Choice stands for the field that is set, as Value does.
	Choice
)

// Form returns the message's.
func (m *Message) Form() Form {
	// A file may give one of these names to a message of its own.
	switch name, isWellKnown := strings.CutPrefix(m.Name, "google.protobuf."); {
	case !isWellKnown:
	case name == "Timestamp" && len(m.Fields) == 2:
		return Timestamp
	case name == "Duration" && len(m.Fields) == 2:
		return Duration
	case name == "Value":
		return Choice
	case len(m.Fields) == 1 && (m.IsOpen() || strings.HasSuffix(name, "Value")):
		return Wrapper
	}
	return Object
}

// IsOpen reports whether the message is a Struct, whose fields are whatever it holds.
func (m *Message) IsOpen() bool {
	return m.Name == "google.protobuf.Struct" && len(m.Fields) == 1 && m.Fields[0].Label == Map
}

// IsNull reports whether the enum's only value stands for null.
func (e *Enum) IsNull() bool { return e.Name == "google.protobuf.NullValue" }

// Names returns those of the message's fields.
func (m *Message) Names() (names []string) {
	for _, f := range m.Fields {
		names = append(names, f.Name)
	}
	return names
}

// Lacks returns the first part of a path that no record can have, with the message that has no such field. That is nil if the path may lead somewhere.
func (s *Schema) Lacks(path []string) (part string, in *Message) {
	in = &s.Messages[0]
	for _, part := range path {
		f := in.field(part)
		switch {
		case in.IsOpen():
			return "", nil
		case f == nil:
			return part, in
		case f.Kind != Nested && f.Kind != Group || f.Label >= Repeated || s.Messages[f.Type].Form() != Object:
			return "", nil
		}
		in = &s.Messages[f.Type]
	}
	return "", nil
}

func (m *Message) field(name string) *Field {
	for i := range m.Fields {
		if m.Fields[i].Name == name {
			return &m.Fields[i]
		}
	}
	return nil
}
