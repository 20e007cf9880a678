package format

import (
	"fmt"
)

const (
	// maxLabelBytes bounds a chunk's source and refusal, which its rejects repeat. No path is longer.
	maxLabelBytes = 4 << 10
	// maxFirstLine leaves room to count a chunk's lines.
	maxFirstLine = 1 << 62
)

// Check says why no Splitter can have cut c, or returns nil. A chunk from outside the process must
// pass it before a Decoder is given it.
func (r Registry) Check(c *Chunk) error {
	switch {
	case len(c.Source) > maxLabelBytes || len(c.Refusal) > maxLabelBytes:
		return fmt.Errorf("its source or its refusal is longer than the limit of %s", DescribeBytes(maxLabelBytes))
	case c.Line < 0 || c.Line > maxFirstLine:
		return fmt.Errorf("it cannot start on line %d", c.Line)
	case len(c.Data) > MaxRecordBytes+len("\r\n"):
		return fmt.Errorf("it is larger than the limit of %s", DescribeBytes(MaxRecordBytes))
	}
	return r.checkDialect(&c.Dialect)
}

func (r Registry) checkDialect(d *Dialect) error {
	switch known := r.readable(d.Format); {
	case known == nil:
		return fmt.Errorf("its format %.40q is unknown", d.Format)
	case !isEncoding(d.Encoding):
		return fmt.Errorf("its encoding %.40q is unknown", d.Encoding)
	case d.InArray && !known.InArrays:
		return fmt.Errorf("it starts inside an array, and is %s", d.Format)
	case known.CheckTable != nil:
		return known.CheckTable(*d)
	case len(d.Header) > 0 || d.Separator != 0 || d.Decimal != 0 || d.MixedMarks:
		return fmt.Errorf("it describes a table, and is %s", d.Format)
	}
	return nil
}

// isEncoding also bounds the name, since the library ignores any amount of space around it.
func isEncoding(name string) bool {
	const maxNameBytes = 64
	if len(name) > maxNameBytes {
		return false
	}
	_, err := encodingNamed(name)
	return err == nil
}
