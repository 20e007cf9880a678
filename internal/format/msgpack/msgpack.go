// Package msgpack is the format msgpack. No length that a source declares makes it allocate.
package msgpack

import "github.com/riffle/riffle/internal/format"

// Format describes msgpack.
func Format() format.Description {
	return format.Description{
		Name: format.Msgpack, Doc: "MessagePack maps, in a row or in arrays.",
		Extensions: []string{".msgpack", ".mpk"},
		Binary:     true,
		Split:      func(s *format.Source) (format.Cutter, error) { return s.Document(&walker{}), nil },
		NewReader:  newReader,
	}
}
