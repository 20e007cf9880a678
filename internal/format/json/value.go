package json

import (
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// ValueReader reads JSON that a field holds as text. The zero ValueReader is ready, for one goroutine.
type ValueReader struct{ parser parser }

// Read returns the one value in s, which must be valid UTF-8. It borrows from s, and from the reader until the next Read.
func (r *ValueReader) Read(s string) (record.Value, error) {
	// The buffers of a large text are left to the collector.
	const maxReusedBytes = 1 << 20
	p := &r.parser
	if len(s) > maxReusedBytes {
		p = &parser{}
	}
	p.reset()
	// The value will lie inside a record.
	v, end := p.value(s, format.SkipSpace(s, 0), 1)
	if end != failed {
		if end = format.SkipSpace(s, end); end < len(s) {
			end = p.expected("nothing after the value", s, end)
		}
	}
	if end == failed {
		return record.Value{}, p.err
	}
	return v, nil
}
