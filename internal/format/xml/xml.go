// Package xml is the format xml. It fetches nothing from outside a source, and expands no entity
// that a source declares. What it writes is well-formed, whatever the rows hold.
package xml

import "github.com/riffle/riffle/internal/format"

// Format describes xml.
func Format() format.Description {
	return format.Description{
		Name: format.XML, Doc: "Each child of the root is a record. Its attributes and child elements are fields.",
		Extensions: []string{".xml"},
		Split:      func(s *format.Source) (format.Cutter, error) { return s.Document(&walker{}), nil },
		NewReader:  newReader,
		NewEncoder: newEncoder,
	}
}
