// Package protobuf is the format protobuf: one message of Protocol Buffers in each NATS message, or in a file each after its length.
//
// It reads the wire format by the job's schema, with no reflection, and builds only the fields that the job reads.
// No length that a source declares makes it allocate.
package protobuf

import (
	"errors"

	"github.com/riffle/riffle/internal/format"
)

var errNoSchema = errors.New("protobuf needs its definitions, as in `proto: {file: api.proto, message: api.Hit}` under `input`")

// Format describes protobuf.
func Format() format.Description {
	return format.Description{
		Name: format.Protobuf, Doc: "Protocol Buffers, as `proto` defines them: one a message, or in a file each after its length as a varint.",
		Binary:       true,
		Split:        split,
		JudgeMessage: func([]byte, *format.Options) (format.Name, bool) { return format.Protobuf, true },
		BareMessages: true,
		NewReader:    newReader,
	}
}

func split(s *format.Source) (format.Cutter, error) {
	if s.Options.Proto == nil {
		return nil, s.Unsettled(s.Line, errNoSchema)
	}
	return s.Document(&walker{}), nil
}
