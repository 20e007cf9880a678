package protobuf

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// occurrence is one value on the wire.
type occurrence struct {
	// data is that of a value with a length, or of a group. bits is that of any other.
	data     []byte
	bits     uint64
	wireType protowire.Type
	// next is the same field's next occurrence, or none.
	next int32
}

const none = -1

// chain has the first and the last occurrence of one field, or of a oneof the field that is set.
type chain struct{ first, last int32 }

// scanner sorts the values of the messages that are open by their fields. It is a stack, and indexes into it stay valid.
type scanner struct {
	occurrences []occurrence
	chains      []chain
}

// frame is one open message.
type frame struct {
	*messageType
	occurrences, chains int
}

// open scans the messages that start at an occurrence, which together are one.
func (s *scanner) open(m *messageType, first int32) (frame, error) {
	f := frame{m, len(s.occurrences), len(s.chains)}
	for range len(m.fields) + m.Oneofs {
		s.chains = append(s.chains, chain{none, none})
	}
	for at := first; at != none; at = s.occurrences[at].next {
		if err := s.scan(f, s.occurrences[at].data); err != nil {
			return f, err
		}
	}
	for _, i := range m.required {
		if s.chainOf(f, i).first == none {
			return f, fmt.Errorf("the required field %q of %s is missing", m.fields[i].Name, m.Name)
		}
	}
	return f, nil
}

func (s *scanner) close(f frame) {
	s.occurrences, s.chains = s.occurrences[:f.occurrences], s.chains[:f.chains]
}

// push adds an occurrence that no other follows, and returns its index.
func (s *scanner) push(o occurrence) int32 {
	o.next = none
	s.occurrences = append(s.occurrences, o)
	return int32(len(s.occurrences) - 1)
}

func (s *scanner) chainOf(f frame, field int) *chain { return &s.chains[f.chains+field] }

func (s *scanner) scan(f frame, data []byte) error {
	for len(data) > 0 {
		number, wireType, tagBytes := protowire.ConsumeTag(data)
		if tagBytes < 0 || number > protowire.MaxValidNumber {
			return errMalformed(f.messageType)
		}
		o, valueBytes := consume(number, wireType, data[tagBytes:])
		if valueBytes < 0 {
			return errMalformed(f.messageType)
		}
		data = data[tagBytes+valueBytes:]
		i := f.indexOf(number)
		if i < 0 {
			continue
		}
		// Libraries pass over such a value, so that a message of another type reads as one of zeros.
		if field := &f.fields[i]; !field.accepts(wireType) {
			return fmt.Errorf("it is no %s: its field %d has another type than %q", f.Name, number, field.Name)
		}
		s.note(f, i, o)
	}
	return nil
}

func errMalformed(m *messageType) error {
	return fmt.Errorf("it is no %s: the bytes are not protobuf, or are cut off", m.Name)
}

// consume returns a negative size if the value is malformed.
func consume(number protowire.Number, wireType protowire.Type, data []byte) (o occurrence, size int) {
	o.wireType = wireType
	switch wireType {
	case protowire.VarintType:
		o.bits, size = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		o.bits, size = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(data)
		o.bits = uint64(bits)
	case protowire.BytesType:
		o.data, size = protowire.ConsumeBytes(data)
	case protowire.StartGroupType:
		o.data, size = protowire.ConsumeGroup(number, data)
	default:
		size = -1
	}
	return o, size
}

func (s *scanner) note(f frame, field int, o occurrence) {
	if oneof := f.fields[field].Oneof; oneof > 0 {
		set := s.chainOf(f, len(f.fields)+oneof-1)
		if set.first != none && int(set.first) != field {
			*s.chainOf(f, int(set.first)) = chain{none, none}
		}
		set.first = int32(field)
	}
	c, at := s.chainOf(f, field), s.push(o)
	if c.first == none {
		c.first = at
	} else {
		s.occurrences[c.last].next = at
	}
	c.last = at
}
