package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxLabelBytes bounds a chunk's source and refusal, which its rejects repeat. No path is longer.
	maxLabelBytes = 4 << 10
	// maxFirstLine leaves room to count a chunk's lines.
	maxFirstLine = 1 << 62
)

// Check says why no Splitter can have cut c, or returns nil. A chunk from outside the process must
// pass it before a Decoder is given it.
func (c *Chunk) Check() error {
	switch {
	case len(c.Source) > maxLabelBytes || len(c.Refusal) > maxLabelBytes:
		return fmt.Errorf("its source or its refusal is longer than the limit of %s", describeBytes(maxLabelBytes))
	case c.Line < 0 || c.Line > maxFirstLine:
		return fmt.Errorf("it cannot start on line %d", c.Line)
	case len(c.Data) > MaxRecordBytes+len("\r\n"):
		return fmt.Errorf("it is larger than the limit of %s", describeBytes(MaxRecordBytes))
	}
	return c.Dialect.check()
}

func (d *Dialect) check() error {
	switch isTable := d.Format == CSV || d.Format == TSV; {
	case !slices.ContainsFunc(All(), func(known Description) bool { return known.Name == d.Format }):
		return fmt.Errorf("its format %.40q is unknown", d.Format)
	case !isEncoding(d.Encoding):
		return fmt.Errorf("its encoding %.40q is unknown", d.Encoding)
	case d.InArray && d.Format != JSON:
		return fmt.Errorf("it starts inside an array, and is %s", d.Format)
	case isTable:
		return d.checkTable()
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

func (d *Dialect) checkTable() error {
	switch {
	case len(d.Header) == 0 || len(d.Header) > maxColumns:
		return fmt.Errorf("its header has %d columns, and must have from 1 to %d", len(d.Header), maxColumns)
	case !utf8.ValidRune(d.Separator) || strings.ContainsRune("\"\r\n", d.Separator):
		return fmt.Errorf("%U cannot separate cells", d.Separator)
	case d.Decimal != 0 && d.Decimal != '.' && d.Decimal != ',':
		return fmt.Errorf("%q is no decimal mark", d.Decimal)
	}
	return nil
}
