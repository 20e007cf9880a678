// Package formats lists every format.
package formats

import (
	"io"
	"iter"

	"github.com/riffle/riffle/internal/format"
)

// All describes every format.
func All() []format.Description { return format.All() }

// ParseName returns the format that s names.
func ParseName(s string) (format.Name, error) { return format.ParseName(s) }

// ByExtension returns the format that a file's name implies.
func ByExtension(path string) (format.Name, bool) { return format.ByExtension(path) }

// NewDecoder returns a decoder of any format's chunks.
func NewDecoder(o *format.Options) *format.Decoder { return format.NewDecoder(o) }

// NewSplitter returns a splitter of a source in the named format.
func NewSplitter(r io.Reader, source string, name format.Name, o *format.Options, l format.Limits) *format.Splitter {
	return format.NewSplitter(r, source, name, o, l)
}

// SplitMessage ranges over the chunks of one message.
func SplitMessage(data []byte, source string, name format.Name, o *format.Options) iter.Seq2[format.Chunk, error] {
	return format.SplitMessage(data, source, name, o)
}
